"""The draft: its text, its long pastes and images, and the earlier prompts that can take its place."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from fx.terminal.shell.completion import Completion, Source
from fx.terminal.shell.editor import CHIP, Editor
from fx.terminal.shell.history import History
from fx.terminal.shell.keys import Key
from fx.terminal.shell.opening import RAIL
from fx.terminal.shell.screen import Frame
from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import shown

COLLAPSED_CHARS = 1000
_NEW_LINE = ("shift+enter", "alt+enter", "ctrl+enter", "ctrl+j")


class Image(NamedTuple):
    name: str
    block: dict[str, Any]


class Composer:
    def __init__(self, history: History, sources: Sequence[Source], on_change: Callable[[], None]) -> None:
        self.editor = Editor()
        self.history = history
        self.completion = Completion(self.editor, sources, on_change)
        self.images: list[Image] = []
        """They go with the next prompt."""
        self._pastes: dict[str, str] = {}
        self._recalled: list[str] = []
        """While Up and Down go through the history: the draft, and then the entries."""
        self._depth = 0

    @property
    def text(self) -> str:
        """With each paste in its chip's place."""
        return self._expanded(self.editor.text)

    async def press(self, key: Key) -> bool:
        """Whether the key asks for the draft to be sent."""
        editor, completion = self.editor, self.completion
        if key.name in ("enter", "tab", "up", "down"):
            await completion.settle()
        if key.name in ("enter", "tab") and completion.menu.chosen:
            if completion.accept() and key.name == "enter":
                editor.set(editor.text.rstrip(" "))
                return True
        elif completion.menu.press(key):
            return False
        elif key.name == "enter" and editor.text.endswith("\\", 0, editor.cursor):
            editor.replace(editor.cursor - 1, editor.cursor, "\n")
        elif key.name == "enter":
            return True
        elif key.name in _NEW_LINE:
            editor.insert("\n")
        elif key.name == "paste":
            editor.insert(self._collapsed(key.text))
            completion.close()
            return False
        elif key.name == "backspace" and not editor.text and self.images:
            self.images.pop()
        elif key.name in ("up", "down"):
            if not editor.press(key):
                self._recall(1 if key.name == "up" else -1)
            return False
        elif not editor.press(key):
            return False
        completion.update()
        return False

    def take(self) -> str:
        """Empty it. Its text joins the history, after any draft that Up has put aside."""
        if self._depth:
            self._keep(self._recalled[0])
        self._keep(self.editor.text)
        text = self.text
        self.set("")
        return text

    def set(self, text: str) -> None:
        self.editor.set(text)
        self.completion.close()
        self._depth = 0

    def recall(self, text: str) -> None:
        self.take()
        self.set(self._collapsed(text))

    def put_back(self, text: str) -> None:
        """Text that could not be sent goes before whatever has been typed since."""
        self.set("\n".join(filter(None, [self._collapsed(text), self.editor.text])))

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        images = [theme.paint("dim", f"[Image #{n}] {shown(image.name)}") for n, image in enumerate(self.images, 1)]
        role = "warning" if self.editor.text.startswith("!") else "accent"
        frame = self.editor.draw(theme.paint(role, RAIL), columns, max(rows // 2, 1)).with_above(images)
        return frame.with_below(self.completion.menu.draw(theme, columns, rows - len(frame.lines) - 2))

    def _keep(self, draft: str) -> None:
        text = self._expanded(draft)
        if text.strip():
            self.history.add(text)

    def _expanded(self, text: str) -> str:
        return CHIP.sub(lambda chip: self._pastes.get(chip[0], chip[0]), text)

    def _collapsed(self, text: str) -> str:
        if len(text) <= COLLAPSED_CHARS and not CHIP.search(text):
            return text
        lines = text.count("\n", 0, -1) + 1
        chip = f"[Pasted text #{len(self._pastes) + 1}, {lines} line{'s' if lines > 1 else ''}]"
        chip = next((known for known, pasted in self._pastes.items() if pasted == text), chip)
        self._pastes[chip] = text
        return chip

    def _recall(self, step: int) -> None:
        if not self._depth:
            self._recalled = [self.editor.text, *self.history.entries()]
        depth = self._depth + step
        if 0 <= depth < len(self._recalled):
            self._recalled[self._depth] = self.text if self._depth else self.editor.text  # An edit is kept.
            self.set(self._collapsed(self._recalled[depth]) if depth else self._recalled[0])
            self._depth = depth
