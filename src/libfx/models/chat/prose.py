"""Sorts a reply's content into text and reasoning, across the chunk borders that cut through it."""

from collections.abc import Callable

from libfx.models.reader import Channel

_OPEN, _CLOSE = "<think>", "</think>"
_State = Callable[["Prose", str], None]


class Prose:
    """A `<think>` block at the very start of the content is reasoning."""

    def __init__(self, text: Channel, reasoning: Channel) -> None:
        self.text = text
        self.reasoning = reasoning
        self._state: _State = Prose._at_start  # Unbound, so that a reply leaves no cycle to collect.
        self._held = ""

    def content(self, piece: str) -> None:
        self._state(self, piece)

    def finish(self) -> None:
        channel = self.reasoning if self._state is Prose._thinking else self.text
        channel.write(self._held)

    def _at_start(self, piece: str) -> None:
        self._held += piece
        start = self._held.lstrip()
        if start.startswith(_OPEN):
            self._go_on(Prose._thinking, start.removeprefix(_OPEN))
        elif not _OPEN.startswith(start):
            self._go_on(Prose._speaking, self._held)

    def _thinking(self, piece: str) -> None:
        thought, closed, rest = (self._held + piece).partition(_CLOSE)
        if closed:
            self.reasoning.write(thought)
            self._go_on(Prose._after_thinking, rest)
        else:
            tag = thought.rfind("<")
            self._held = thought[tag:] if tag >= 0 and _CLOSE.startswith(thought[tag:]) else ""
            self.reasoning.write(thought.removesuffix(self._held))

    def _after_thinking(self, piece: str) -> None:
        if piece.strip():
            self._go_on(Prose._speaking, piece.lstrip())

    def _speaking(self, piece: str) -> None:
        self.text.write(piece)

    def _go_on(self, state: _State, piece: str) -> None:
        self._state = state
        self._held = ""
        state(self, piece)
