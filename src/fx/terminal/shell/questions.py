"""The panels behind `ask` and `choose`."""

from collections.abc import Mapping

from fx.terminal.cells import fold
from fx.terminal.shell.editor import Editor
from fx.terminal.shell.keys import Key
from fx.terminal.shell.panel import Panel
from fx.terminal.shell.screen import Frame
from fx.terminal.streams import inert
from fx.terminal.views.theme import Theme

SHOWN = 8


def heading(text: str, theme: Theme, columns: int) -> list[str]:
    return [row for line in inert(text).split("\n") for row in fold(theme.paint("bold", line), columns)]


class Ask(Panel[str]):
    def __init__(self, question: str, *, secret: bool = False) -> None:
        super().__init__()
        self._question = question
        self._secret = secret
        self._editor = Editor()

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        editor = Editor("•" * len(self._editor.text)) if self._secret else self._editor
        return editor.draw(theme.paint("accent", "> "), columns, 3).under(heading(self._question, theme, columns))

    def press(self, key: Key) -> None:
        if key.name == "enter":
            self.close(self._editor.text.strip())
        else:
            self._editor.press(key)


class Choose(Panel[str]):
    """Typing narrows the list."""

    def __init__(self, question: str, options: Mapping[str, str], default: str | None = None) -> None:
        super().__init__()
        self._question = question
        self._options = options
        self._editor = Editor()
        self._matches = list(options)
        self._index = self._matches.index(default) if default and default in options else 0

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        first = max(0, min(self._index - SHOWN // 2, len(self._matches) - SHOWN))
        lines = []
        for index, key in list(enumerate(self._matches))[first : first + SHOWN]:
            lines.append(f"{'>' if index == self._index else ' '} {inert(key)}  {inert(self._options[key])}")
        frame = self._editor.draw("> ", columns).under(heading(self._question, theme, columns))
        return Frame([*frame.lines, *lines], frame.caret)

    def press(self, key: Key) -> None:
        if key.name == "enter" and self._matches:
            self.close(self._matches[self._index])
        elif key.name in ("up", "down") and self._matches:
            self._index = (self._index + (1 if key.name == "down" else -1)) % len(self._matches)
        elif self._editor.press(key):
            self._matches, self._index = [key for key in self._options if self._editor.text.lower() in key.lower()], 0
