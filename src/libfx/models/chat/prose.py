"""Sorts a reply's content into text and reasoning, across the chunk borders that cut through it."""

from collections.abc import Callable

from libfx.core.text import well_formed
from libfx.models.base import Listener

_OPEN, _CLOSE = "<think>", "</think>"


class _Channel:
    """Passes on well-formed text, holding back half a surrogate pair until the other half comes."""

    def __init__(self, emit: Callable[[str], None]) -> None:
        self.length = 0
        self._emit = emit
        self._half = ""

    def write(self, text: str, *, last: bool = False) -> None:
        text, self._half = self._half + text, ""
        if not last and "\ud800" <= text[-1:] <= "\udbff":
            text, self._half = text[:-1], text[-1]
        if text:
            self.length += len(text)
            self._emit(well_formed(text))


class Prose:
    """A `<think>` block at the very start of the content is reasoning."""

    def __init__(self, listener: Listener) -> None:
        self.text = _Channel(listener.text)
        self.reasoning = _Channel(listener.reasoning)
        self.content: Callable[[str], None] = self._at_start
        """Takes the next piece of content."""
        self._held = ""

    def finish(self) -> None:
        (self.reasoning if self.content == self._thinking else self.text).write(self._held)
        self.text.write("", last=True)
        self.reasoning.write("", last=True)

    def _at_start(self, piece: str) -> None:
        self._held += piece
        start = self._held.lstrip()
        if start.startswith(_OPEN):
            self._go_on(self._thinking, start.removeprefix(_OPEN))
        elif not _OPEN.startswith(start):
            self._go_on(self.text.write, self._held)

    def _thinking(self, piece: str) -> None:
        thought, closed, rest = (self._held + piece).partition(_CLOSE)
        if closed:
            self.reasoning.write(thought)
            self._go_on(self._after_thinking, rest)
        else:
            tag = thought.rfind("<")
            self._held = thought[tag:] if tag >= 0 and _CLOSE.startswith(thought[tag:]) else ""
            self.reasoning.write(thought.removesuffix(self._held))

    def _after_thinking(self, piece: str) -> None:
        if piece.strip():
            self._go_on(self.text.write, piece.lstrip())

    def _go_on(self, state: Callable[[str], None], piece: str) -> None:
        self.content, self._held = state, ""
        state(piece)
