"""Draws on a terminal: lines that join its scrollback for good, and under them a frame that keeps changing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fx.terminal.cells import clip, fold, reverse_at, unstyled, width
from fx.terminal.shell.reflow import WHERE, Place, Printed, Scrap
from fx.terminal.shell.sequences import ERASE_DOWN, HIDE_CURSOR, MODES_OFF, MODES_ON, SHOW_CURSOR

Size = tuple[int, int]
_NARROWEST = 20
_LONG_WRITE = 512
_SWITCH_SCREEN = {True: "\x1b[?1049h\x1b[?1007h\x1b[H", False: "\x1b[?1007l\x1b[?1049l"}
"""To the alternate screen, where the wheel sends arrow keys, or back from it."""
_BEGIN_UPDATE, _END_UPDATE = "\x1b[?2026h", "\x1b[?2026l"
"""What comes between them is shown all at once, where the terminal can."""
_WRAP_OFF, _WRAP_ON = "\x1b[?7l", "\x1b[?7h"
_PUSH_TITLE, _POP_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_HOME = "\x1b[H"
_ERASE_ROW = "\x1b[2K"


class Frame(NamedTuple):
    lines: Sequence[str]
    """Styled text, a row each. What is too wide is cut."""
    caret: tuple[int, int] | None = None
    """The row and column where typing goes."""

    def with_above(self, lines: Sequence[str]) -> "Frame":
        return Frame([*lines, *self.lines], self.caret and (self.caret[0] + len(lines), self.caret[1]))

    def with_below(self, lines: Sequence[str]) -> "Frame":
        return Frame([*self.lines, *lines], self.caret)

    def fitted(self, columns: int, rows: int) -> "Frame":
        """Cut to this size. Rows are dropped from the top, but never the caret's."""
        first = max(min(len(self.lines) - rows, self.caret[0] if self.caret else len(self.lines)), 0)
        lines = [clip(line, columns) for line in self.lines[first : first + rows]]
        return Frame(lines or [""], self.caret and (self.caret[0] - first, min(self.caret[1], columns - 1)))

    def with_painted_caret(self) -> "Frame":
        """With a block painted in the caret's place.

        The cursor then rests at the frame's top, where no resize loses it.
        """
        if self.caret is None:
            return self
        row, column = self.caret
        return Frame([reverse_at(line, column) if index == row else line for index, line in enumerate(self.lines)])


class Screen:
    """Only the frame, and lines that were taken back, are ever erased.

    So the scrollback is never cleared or repeated.
    """

    def __init__(self, write: Callable[[str], None], *, rewraps: bool | None = None) -> None:
        self.printed = Printed(rewraps)
        self._write = write
        self._rewraps = rewraps
        self._shown = Frame([])
        self._size = (0, 0)
        self._erased = 0
        self._title = ""
        self.is_alternate = False

    def enter(self) -> None:
        self._write(MODES_ON + _PUSH_TITLE)

    def leave(self) -> None:
        back = _SWITCH_SCREEN[False] if self.is_alternate else self._to_top()
        self._write(f"{back}{ERASE_DOWN}{MODES_OFF}{_POP_TITLE}{SHOW_CURSOR}")
        self._shown = Frame([])
        self._title = ""
        self.is_alternate = False
        self.printed.clear()

    def control(self, sequence: str) -> None:
        """Send a sequence that moves no cursor. Before the first frame, it may."""
        self._write(sequence)

    def set_title(self, title: str) -> None:
        if title != self._title:
            self._title = title
            self.control(f"\x1b]2;{title}\x07")

    def forget(self) -> None:
        """Have the next frame drawn whole."""
        self._size = (self._size[0], 0)

    @property
    def is_fragile(self) -> bool:
        """Whether a frame that is drawn at a new size, before the terminal is asked about it, could leave a mark."""
        if self._rewraps is False:  # It could scroll away rows that the terminal has cut.
            return True
        row, column = self._shown.caret or (0, 0)
        return max([column + 1, *map(width, self._shown.lines[:row])]) > _NARROWEST

    def erase_back(self, place: Place, *, only_frame: bool) -> bool:
        """Erase upwards as far as is safe, unless nothing is left to erase. Then `take_back` must come next."""
        self._erased = 0 if self._shown.caret else self.printed.reach(place, only_scraps=only_frame)
        if is_needed := bool(self._erased or self._shown.caret):
            self._write(f"{HIDE_CURSOR}{WHERE}\r{_up(self._erased)}{ERASE_DOWN}")
        return is_needed

    def take_back(self, place: Place) -> tuple[list[str], Place]:
        """The printed lines that `erase_back` erased, and where it left the cursor, given the answer to it."""
        self._scrap_frame(place)
        moved = min(self._erased, place.row)
        return self.printed.take(moved, place.columns), place._replace(row=place.row - moved, column=0)

    def draw(self, final: Sequence[str], frame: Frame, size: Size, *, fullscreen: bool = False) -> None:
        """Print the `final` lines, and the frame under them. There can be no such lines while it is `fullscreen`."""
        frame = frame.fitted(*size)
        old = self._shown.lines
        is_whole = bool(final) or size != self._size or fullscreen != self.is_alternate
        if not is_whole and frame == self._shown:
            return
        out = _BEGIN_UPDATE + HIDE_CURSOR + (_HOME if self.is_alternate else self._to_top())
        if is_whole:
            if not self.is_alternate and sum(len(fold(line, size[0])) for line in old) > size[1]:
                self.printed.clear()  # The top of the frame may have gone into the scrollback, after them.
            self.printed.add(final, size[0])
            out += ERASE_DOWN
            if fullscreen != self.is_alternate:
                out += _SWITCH_SCREEN[fullscreen]
            out += "".join(f"{line}\r\n" for line in final)
            old = []
            if len(out) > _LONG_WRITE:  # It may arrive in pieces, and a resize inside the frame would leave a copy.
                self._write(out)
                out = ""
        # After a resize the terminal may be narrower still. If it wraps old rows, a reflow expects these to wrap too.
        may_wrap = size != self._size and self._rewraps is not False
        self._write(out + _repainted(old, frame, wraps_above_caret=may_wrap) + _END_UPDATE)
        self._shown = frame
        self._size = size
        self.is_alternate = fullscreen

    def _to_top(self) -> str:
        """What moves the cursor to the frame's top. It never goes too far, but falls short if the frame has wrapped."""
        row, _ = self._shown.caret or (0, 0)
        return "\r" + _up(row)

    def _scrap_frame(self, place: Place) -> None:
        """The frame has been erased from the cursor's row down. Record its other rows as scraps, to be erased later."""
        row, column = self._shown.caret or (0, 0)
        scraps = list(self._shown.lines[:row])
        edge = place.columns - 1
        wraps, wrapped_column = divmod(column, place.columns)
        # Some terminals wrap every line but the cursor's, and leave the cursor at the edge.
        if wraps and self._rewraps is not False and not 0 < wrapped_column < place.column == edge:
            if place.column == wrapped_column < edge:
                scraps.append("".join(fold(self._shown.lines[row], place.columns)[:wraps]))
            else:
                self.printed.clear()
        self.printed.add(map(Scrap, scraps), self._size[0])
        self._shown = Frame([])
        self.forget()


class DumbScreen(Screen):
    """For a terminal that has only the carriage return. The caret's row is redrawn; the others are printed."""

    def enter(self) -> None:
        self._typed = ""

    def leave(self) -> None:
        self._write(f"\r{' ' * width(self._typed)}\r")

    def control(self, sequence: str) -> None:
        pass

    def draw(self, final: Sequence[str], frame: Frame, size: Size, *, fullscreen: bool = False) -> None:
        frame = frame.fitted(size[0] - 1, size[1])
        lines = [unstyled(line) for line in frame.lines]
        typed = lines.pop(frame.caret[0]) if frame.caret else ""
        printed = [*map(unstyled, final), *(lines if lines != self._shown.lines else ())]
        if printed or typed != self._typed or frame.caret != self._shown.caret:
            self.leave()
            before = fold(typed, frame.caret[1])[0] if frame.caret else ""
            self._write("".join(f"{line}\r\n" for line in printed) + typed + (f"\r{before}" if before != typed else ""))
        self._shown = Frame(lines, frame.caret)
        self._typed = typed


def _repainted(old: Sequence[str], frame: Frame, *, wraps_above_caret: bool) -> str:
    """What turns the `old` rows into the frame. It starts at their top, and ends at the caret."""
    rows = ["" if old[row : row + 1] == [line] else _ERASE_ROW + line for row, line in enumerate(frame.lines)]
    row, column = frame.caret or (0, 0)
    # Wrapping is off, so that a terminal which gives an emoji another width cannot add a row.
    first_unwrapped = row if wraps_above_caret else 0
    rows[first_unwrapped] = _WRAP_OFF + rows[first_unwrapped]
    out = "\r\n".join(rows) + _WRAP_ON
    if len(old) > len(frame.lines):
        out += f"\r\n{ERASE_DOWN}\x1b[A"
    out += _up(len(frame.lines) - 1 - row) + f"\x1b[{column + 1}G"
    return out + SHOW_CURSOR if frame.caret else out


def _up(rows: int) -> str:
    return f"\x1b[{rows}A" if rows > 0 else ""
