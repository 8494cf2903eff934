"""Draws on a terminal: lines that join its scrollback for good, and under them a frame that keeps changing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fx.terminal.cells import clip


class Frame(NamedTuple):
    lines: Sequence[str]
    """Styled text, a row each. What is too wide is cut."""
    caret: tuple[int, int] | None = None
    """The row and column where typing goes."""

    def under(self, lines: Sequence[str]) -> "Frame":
        return Frame([*lines, *self.lines], self.caret and (self.caret[0] + len(lines), self.caret[1]))

    def over(self, lines: Sequence[str]) -> "Frame":
        return Frame([*self.lines, *lines], self.caret)


class Screen:
    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._row = 0

    def draw(self, final: Sequence[str], frame: Frame, size: tuple[int, int], *, fullscreen: bool = False) -> None:
        out = "\r" + f"\x1b[{self._row}A" * bool(self._row) + "\x1b[J" + "".join(f"{line}\r\n" for line in final)
        lines = [clip(line, size[0]) for line in frame.lines][-size[1] :] or [""]
        self._row, column = frame.caret or (len(lines) - 1, 0)
        up = len(lines) - 1 - self._row
        self._write(out + "\r\n".join(lines) + f"\x1b[{up}A" * (up > 0) + f"\x1b[{column + 1}G")
