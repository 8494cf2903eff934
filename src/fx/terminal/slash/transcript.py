"""The full transcript: the whole session, with what its tools printed."""

import libfx
from fx.terminal.shell.keys import Key
from fx.terminal.shell.panel import Panel
from fx.terminal.shell.screen import Frame
from fx.terminal.shell.shell import Shell
from fx.terminal.slash.page import MARGIN_ROWS, page
from fx.terminal.views.conversation import transcript_lines
from fx.terminal.views.theme import Theme

_KEYS = ("↑↓ PgUp PgDn scroll", "←→ turn", "Home End", "Esc close")


async def transcript(shell: Shell, words: str) -> None:
    info, events = await shell.chat.describe(), await shell.chat.events()
    if info and (turns := by_turn(events)):
        await shell.show(Transcript(f"{info.title} · {info.id}", turns, shell.theme, shell.terminal.size))
    else:
        shell.say("Nothing has been said in this session yet.")


def by_turn(events: list[libfx.Event]) -> list[list[libfx.Event]]:
    turns: list[list[libfx.Event]] = []
    for event in events:
        if isinstance(event, libfx.TurnStart) or not turns:
            turns.append([])
        turns[-1].append(event)
    return turns


class Transcript(Panel[None]):
    """Opens at the end.

    A turn is drawn only once it comes into view, so a long session opens as fast as a short one.
    """

    fullscreen = True

    def __init__(self, title: str, turns: list[list[libfx.Event]], theme: Theme, size: tuple[int, int]) -> None:
        super().__init__()
        self._title = title
        self._turns = turns
        self._drawn: dict[int, list[str]] = {}
        self._theme = theme
        self._columns = size[0]
        self._room = max(size[1] - MARGIN_ROWS, 1)
        self._top = self._end()
        """The turn and the line of it that the page starts with."""
        self._aim: int | None = len(turns) - 1
        """The turn that was asked for. Near the end, the page cannot start with it."""

    def press(self, key: Key) -> None:
        name = key.text if key.name == "text" else key.name
        screenful = max(self._room - 1, 1)
        steps = {"up": -1, "k": -1, "down": 1, "j": 1, "pageup": -screenful, "b": -screenful}
        turn, line = self._top
        if name in ("ctrl+o", "q"):
            self.close(None)
        elif step := (steps | dict.fromkeys(("pagedown", " "), screenful)).get(name):
            self._top = self._moved(turn, line + step)
            self._aim = None
        elif name == "left":
            self._go(turn if line else max(turn - 1, 0))
        elif name == "right":
            self._go(min(turn + 1, len(self._turns) - 1))
        elif name in ("home", "g"):
            self._go(0)
        elif name in ("end", "G"):
            self._go_to_end()
        self._top = min(self._top, self._end())

    def draw(self, theme: Theme, columns: int, rows: int) -> Frame:
        if (theme, columns) != (self._theme, self._columns):
            self._drawn.clear()
        self._theme = theme
        self._columns = columns
        self._room = max(rows - MARGIN_ROWS, 1)
        self._top = turn, line = min(self._moved(*self._top), self._end())
        body = self._lines(turn)[line : line + self._room]
        for later in range(turn + 1, len(self._turns)):
            if len(body) >= self._room:
                break
            body += self._lines(later)[: self._room]
        place = f"turn {(turn if self._aim is None else self._aim) + 1}/{len(self._turns)}"
        return Frame(page(self._title, place, body, _KEYS, theme, (columns, rows)))

    def _go(self, turn: int) -> None:
        self._top = (turn, 0)
        self._aim = turn

    def _go_to_end(self) -> None:
        self._top = self._end()
        self._aim = len(self._turns) - 1

    def _end(self) -> tuple[int, int]:
        last = len(self._turns) - 1
        return self._moved(last, len(self._lines(last)) - self._room)

    def _moved(self, turn: int, line: int) -> tuple[int, int]:
        """The turn and line that an offset from a turn's start comes to, when it may lie outside that turn."""
        while line < 0 < turn:
            turn -= 1
            line += len(self._lines(turn))
        while turn < len(self._turns) - 1 and line >= len(self._lines(turn)):
            line -= len(self._lines(turn))
            turn += 1
        return turn, max(line, 0)

    def _lines(self, turn: int) -> list[str]:
        if turn not in self._drawn:
            self._drawn[turn] = transcript_lines(self._turns[turn], self._theme, self._columns)
        return self._drawn[turn]
