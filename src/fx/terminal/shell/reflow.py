"""After a resize, finds which printed lines are still on the screen, so that they can be printed again.

The next resize can come at any moment, and change what a count of rows means. So the write that erases rows also asks
the terminal's size, and what they held is worked out from that answer, afterwards.
"""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from fx.terminal.cells import cells, fold, unstyled, width

KEPT_LINES = 1000
WHERE = "\x1b[6n\x1b7\x1b[9999;9999H\x1b[6n\x1b8"
"""The terminal answers with the cursor's place, and then with its last cell's, which tells its size."""
_REWRAPPING = "TERM_PROGRAM", "LC_TERMINAL", "VTE_VERSION", "KONSOLE_VERSION", "WT_SESSION", "TERMINAL_EMULATOR"


def rewraps(environment: Mapping[str, str]) -> bool | None:
    """Whether the terminal wraps its lines again when it is resized, or cuts them. No query tells. None if unknown."""
    name = environment.get("TERM", "").removeprefix("xterm-").partition("-")[0]
    if name in ("tmux", "screen", "kitty", "ghostty", "alacritty", "foot", "wezterm"):
        return True
    if name in ("linux", "st", "putty") or environment.get("XTERM_VERSION"):
        return False
    return any(map(environment.get, _REWRAPPING)) or None


class Place(NamedTuple):
    """The answer to `WHERE`. The row and the column count from 0."""

    row: int
    column: int
    columns: int
    rows: int

    @classmethod
    def read(cls, cursor: str, last_cell: str) -> Self:
        row, column, rows, columns = (max(int(number), 1) for number in f"{cursor};{last_cell}".split(";"))
        return cls(row - 1, column - 1, columns, rows)


class Scrap(str):
    """A row of an old frame. It is erased like a printed line, but not printed again."""

    __slots__ = ()


class Printed:
    """The latest lines above the frame, each with the width that the terminal had then."""

    def __init__(self, rewraps: bool | None) -> None:
        self._rewraps = rewraps
        self._lines: deque[tuple[str, int]] = deque(maxlen=KEPT_LINES)

    def add(self, lines: Iterable[str], columns: int) -> None:
        self._lines.extend((line, columns) for line in lines)

    def clear(self) -> None:
        self._lines.clear()

    def reach(self, place: Place, *, only_scraps: bool) -> int:
        """How many rows above the cursor to erase: those of scraps, and of whole lines whose height is certain."""
        # A line fills at least a row, so however wide the terminal has become, this many rows hold only known lines.
        room = min(place.row, len(self._lines))
        used = 0
        is_sure = True
        for line, before in reversed(self._lines):
            least, most = self._heights(line, before, place.columns)
            is_sure = is_sure and least == most
            if not isinstance(line, Scrap) and (only_scraps or not is_sure or used + least > room):
                break
            used += least
        return min(used, room)

    def take(self, rows: int, columns: int) -> list[str]:
        """What was in the last `rows` rows. In doubt it gives too much, since a repeat is better than a loss."""
        lines: list[str] = []
        is_sure = True
        while rows > 0 and self._lines:
            line, before = self._lines.pop()
            least, most = self._heights(line, before, columns)
            left = max(least - rows, 0) if self._rewraps else 0
            parts = fold(line, columns)
            rows = rows - least
            is_sure = is_sure and least == most
            if not isinstance(line, Scrap):
                lines.append("".join(parts[left:]) if left else line)
                is_sure = is_sure and rows >= 0
            elif left:
                self.add([Scrap("".join(parts[:left]))], before)
        if not is_sure:
            self.clear()
        return lines[::-1]

    def _heights(self, line: str, before: int, columns: int) -> tuple[int, int]:
        """The fewest and the most rows that a line may fill, if it was written when there were `before` columns."""
        widths = {True: [columns], False: [before], None: [before, columns]}[self._rewraps]
        counts = [count for each in widths for count in _rows_filled(line, each)]
        return min(counts), max(counts)


def _rows_filled(line: str, columns: int) -> tuple[int, int]:
    """Terminals differ on how wide an emoji is, and on what becomes of the gap when a wide letter misses a row."""
    text, least = unstyled(line), width(line)
    doubt = 2 * sum(map(_may_be_emoji, text))
    most = least + doubt
    if any(cells(char) == 2 for char in text):
        most += len(fold(line, columns)) - 1
    return max(math.ceil((least - doubt) / columns), 1), max(math.ceil(most / columns), 1)


def _may_be_emoji(char: str) -> bool:
    return char >= "\U0001f000" or char == "\ufe0f" or (char < "\u2e80" and cells(char) == 2)
