"""The list that every picker is: type to narrow it, move, and choose."""

from collections.abc import Sequence
from typing import NamedTuple

from fx.terminal.cells import width
from fx.terminal.shell.editor import Editor
from fx.terminal.shell.keys import Key
from fx.terminal.shell.menu import POINTER, narrowed
from fx.terminal.shell.panel import Panel
from fx.terminal.shell.screen import Frame
from fx.terminal.slash.page import MARGIN_ROWS, fit, one_row, page
from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import wrapped

_NOTE_ROWS = 2
_LEAST_DETAIL = 16


class Row(NamedTuple):
    key: str
    """What choosing it gives."""
    label: str
    detail: str = ""
    """It is left out on a narrow screen."""
    aside: str = ""
    """A word or two at the right edge."""
    note: str = ""
    """It is shown under the list while the row is selected."""


class Picker(Panel[str]):
    fullscreen = True
    keys: Sequence[str] = ("↑↓ move", "Enter choose", "Esc close")

    def __init__(self, title: str, rows: Sequence[Row] = (), *, at: str | None = None, query: str = "") -> None:
        super().__init__()
        self.title = title
        self.rows = rows
        self.empty = "Nothing matches."
        """Shown in place of an empty list."""
        self.warning = ""
        """Shown in place of the note, until the next key."""
        self.is_loading = False
        """More rows may come, so an Enter that finds none waits for them."""
        self._has_pending_enter = False
        self._editor = Editor(query)
        self._shown: Sequence[Row] = []
        self._index = 0
        self._room = 1
        self.update(at)

    @property
    def query(self) -> str:
        return self._editor.text.strip()

    @property
    def selected(self) -> Row | None:
        return self._shown[self._index] if self._shown else None

    def matches(self) -> Sequence[Row]:
        return narrowed(self.rows, self.query, lambda row: (row.label, row.detail, row.note))

    def update(self, at: str | None = None) -> None:
        """Match again, and select the row with this key, or else the first."""
        self._shown = self.matches()
        self._index = next((index for index, row in enumerate(self._shown) if row.key == at), 0)
        self._act_on_enter()

    def on_query(self) -> None:
        self.update()

    def on_choice(self, row: Row) -> None:
        self.close(row.key)

    def press(self, key: Key) -> None:
        self.warning = ""
        before = self.query
        count = max(len(self._shown), 1)
        self._has_pending_enter = key.name == "enter"
        if key.name == "enter":
            self._act_on_enter()
        elif step := {"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1}.get(key.name):
            self._index = (self._index + step) % count
        elif step := {"pageup": -self._room, "pagedown": self._room}.get(key.name):
            self._index = max(0, min(self._index + step, count - 1))
        elif self._editor.press(key._replace(text=one_row(key.text)[:200])) and self.query != before:
            self.on_query()

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        field = self._editor.draw(theme.paint("accent", "/ "), columns)
        search = field.lines[0] + theme.paint("dim", "" if self._editor.text else "Type to search")
        note = self.warning or (self.selected.note if self.selected else "")
        role = "warning" if self.warning else "dim"
        note_rows = _NOTE_ROWS if rows >= 14 or self.warning else 0
        below = [*wrapped(note, theme, columns, role), *[""] * _NOTE_ROWS][:note_rows]
        taken = MARGIN_ROWS + 2 + (len(below) + 1 if below else 0)
        self._room = max(rows - taken, 1)
        listed = [*self._list(theme, columns), *[""] * self._room][: self._room]
        place = f"{self._index + 1}/{'…' if self.is_loading else len(self._shown)}" if self._shown else ""
        lines = page(self.title, place, [search, "", *listed, "", *below], self.keys, theme, (columns, rows))
        return Frame(lines, field.caret and (2, field.caret[1]))

    def _act_on_enter(self) -> None:
        """An Enter picks the selected row. If there is none yet, it waits for as long as rows are loading."""
        if self._has_pending_enter and self.selected and not self.result.done():
            self._has_pending_enter = False
            self.on_choice(self.selected)
        elif not self.is_loading:
            self._has_pending_enter = False

    def _list(self, theme: Theme, columns: int) -> list[str]:
        if not self._shown:
            return wrapped("Looking..." if self.is_loading else self.empty, theme, columns, "dim")
        first = max(0, min(self._index - self._room // 2, len(self._shown) - self._room))
        # Measuring the rows nearby keeps the columns steady, without reading a long list at every key.
        near = self._shown[max(first - 100, 0) : first + self._room + 100]
        aside = min(max(width(one_row(row.aside)) for row in near), columns // 3)
        room = columns - 2 - (aside and aside + 2)
        label = max(width(one_row(row.label)) for row in near)
        if any(row.detail for row in near) and room - min(label, room // 2) - 2 >= _LEAST_DETAIL:
            label = min(label, room // 2)
        else:
            label = room
        lines = []
        for index, row in enumerate(self._shown[first : first + self._room], first):
            name = fit(one_row(row.label), label)
            word = fit(one_row(row.aside), aside).rstrip()
            rest = fit(f"  {one_row(row.detail)}", room - label) + " " * (columns - 2 - room - width(word)) + word
            if index == self._index:
                lines.append(theme.paint("accent", f"{POINTER} {name}") + rest)
            else:
                lines.append(f"  {name}{theme.paint('dim', rest)}")
        return lines
