"""The manager's two screens: the tree of subagents with the running commands, and one subagent's chat."""

import asyncio
from collections.abc import Sequence

import libfx
from fx.terminal.shell.keys import Key
from fx.terminal.shell.screen import Frame
from fx.terminal.slash.page import fit, hints_line
from fx.terminal.slash.picker import Picker, Row
from fx.terminal.slash.transcript import Transcript
from fx.terminal.views.theme import Theme

_USUAL = {"m": "message", "c": "create", "x": "stop", "u": "resume"}
_RARE = {"s": "settings", "a": "archive", "r": "archives", "t": "attach", "d": "detach"}
_MOVES = ("up", "down", "pageup", "pagedown", "ctrl+p", "ctrl+n", "enter")
_DIALOGS = ("open", "message", "create", "settings", "attach")


class Manager(Picker):
    """The tree of subagents.

    It stays open while its `orders` are carried out. Letters give those, so it has no search.
    """

    keys = ("Enter open", *(f"{key} {action}" for key, action in _USUAL.items()), "Esc close")

    def __init__(self) -> None:
        super().__init__("")
        self.headline = ""
        self.orders: asyncio.Queue[tuple[str, str | None]] = asyncio.Queue()
        """Each is an action, and the key of the row that was selected."""
        self.awaits_dialog = False
        """Meanwhile what is typed was meant for the dialog, and must not be taken for orders."""

    def matches(self) -> Sequence[Row]:
        return self.rows

    def show(self, rows: Sequence[Row], at: str | None = None) -> None:
        at = at or (self.selected.key if self.selected else None)
        self.rows = rows
        self.update(at)

    def on_choice(self, row: Row) -> None:
        self._order("open")

    def press(self, key: Key) -> None:
        if key.name == "ctrl+x":
            self.abandon()
        elif key.name == "text" and (action := (_USUAL | _RARE).get(key.text)):
            self._order(action)
        elif key.name in _MOVES:
            super().press(key)

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        lines = list(super().draw(theme, columns, rows).lines)
        lines[2] = fit(self.headline, columns).rstrip()
        lines[-2:-1] = [hints_line([f"{key} {action}" for key, action in _RARE.items()], theme, columns)]
        return Frame(lines)

    def _order(self, action: str) -> None:
        if not self.awaits_dialog:
            self.warning = ""
            self.awaits_dialog = action in _DIALOGS
            self.orders.put_nowait((action, self.selected.key if self.selected else None))


class ChildChat(Transcript):
    """A subagent's transcript, which follows its work for as long as the page is at its end."""

    wants_to_write = False

    def show(self, turns: list[list[libfx.Event]]) -> None:
        was_at_end = self._top >= self._end()
        self._drawn.pop(len(self._turns) - 1, None)
        self._turns = turns
        if was_at_end:
            self._go_to_end()

    def press(self, key: Key) -> None:
        self.wants_to_write = key.name == "enter" or (key.name, key.text) == ("text", "m")
        if self.wants_to_write:
            self.close(None)
        else:
            super().press(key)

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        keys = hints_line(("m message", "↑↓ PgUp PgDn scroll", "←→ turn", "Esc back"), theme, columns)
        return Frame([*super().draw(theme, columns, rows).lines[:-1], keys])
