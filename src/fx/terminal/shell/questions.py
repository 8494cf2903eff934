"""The panels by which a command asks the user: for a line of text, or for one of a list."""

from collections.abc import Mapping, Sequence

from fx.terminal.cells import fold
from fx.terminal.shell.editor import Editor
from fx.terminal.shell.keys import Key
from fx.terminal.shell.menu import SHOWN, Item, Menu, narrowed
from fx.terminal.shell.panel import Panel
from fx.terminal.shell.screen import Frame
from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import wrapped

FIELD = "> "


def key_hints(hints: Sequence[str], theme: Theme, columns: int) -> list[str]:
    """As many to a row as fit."""
    lines: list[str] = []
    for hint in hints:
        if lines and len(f"{lines[-1]} · {hint}") <= columns:
            lines[-1] += f" · {hint}"
        else:
            lines.append(hint)
    return [row for line in lines for row in fold(theme.paint("dim", line), columns)]


class Ask(Panel[str]):
    def __init__(self, question: str, *, secret: bool = False) -> None:
        super().__init__()
        self._question = question
        self._secret = secret
        self._editor = Editor()

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        editor = Editor("•" * len(self._editor.text)) if self._secret else self._editor
        field = editor.draw(theme.paint("accent", FIELD), columns, 3)
        return field.with_above(wrapped(self._question, theme, columns, "bold"))

    def press(self, key: Key) -> None:
        if key.name == "enter":
            self.close(self._editor.text.strip())
        else:
            self._editor.press(key)


class Search(Panel[str]):
    """Typing narrows the list."""

    def __init__(self, items: Sequence[Item], index: int = 0) -> None:
        super().__init__()
        self._items = items
        self._editor = Editor()
        self._menu = Menu(items, index)

    def press(self, key: Key) -> None:
        if key.name == "enter" and self._menu.chosen:
            self.close(self._menu.chosen.value)
        elif not self._menu.press(key) and self._editor.press(key):
            self._menu = Menu(narrowed(self._items, self._editor.text, lambda item: (item.label, item.note)))

    def _field_and_list(self, label: str, theme: Theme, columns: int, rows: int) -> Frame:
        items = self._menu.draw(theme, columns, rows) or [theme.paint("dim", "  Nothing matches.")]
        return self._editor.draw(theme.paint("accent", label), columns).with_below(items)


class Choose(Search):
    def __init__(self, question: str, options: Mapping[str, str], default: str | None = None) -> None:
        index = next((index for index, key in enumerate(options) if key == default), 0)
        super().__init__([Item(key, key, note) for key, note in options.items()], index)
        self._question = question

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        heading = wrapped(self._question, theme, columns, "bold")
        keys = ["↑↓", "Enter", "Esc"]
        hints = key_hints(["Type to search", *keys] if len(self._items) > SHOWN else keys, theme, columns)
        return (
            self._field_and_list(FIELD, theme, columns, rows - len(heading) - 3).with_above(heading).with_below(hints)
        )


class HistorySearch(Search):
    def __init__(self, entries: Sequence[str]) -> None:
        super().__init__([Item(entry, entry) for entry in entries])

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        return self._field_and_list("Search history: ", theme, columns, rows - 2)

    def press(self, key: Key) -> None:
        super().press({"tab": Key("enter"), "ctrl+r": Key("down")}.get(key.name, key))
