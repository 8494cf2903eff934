"""A text that is being typed, and the keys that edit it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from fx.terminal.cells import graphemes, width
from fx.terminal.shell.keys import Key
from fx.terminal.shell.screen import Frame
from fx.terminal.streams import inert

UNDO_DEPTH = 200
CHIP = re.compile(r"\[Pasted text #\d+, \d+ lines?\]")
_NEAR = 64
"""No grapheme or chip that matters is longer, so a step need not read the whole text."""


class _Range(NamedTuple):
    start: int
    end: int


class Editor:
    """The chip that stands for a long paste is passed over and deleted as one character."""

    def __init__(self, text: str = "") -> None:
        self.text = text
        self.cursor = len(text)
        self._columns = 80
        self._goal: int | None = None
        """The column that Up and Down aim for."""
        self._killed = ""
        self._last = ""
        """The kind of the last change. A run of typing is undone, and a run of kills is yanked, as one."""
        self._wrapped: tuple[str, int, list[_Range]] = "", 0, []
        self._undo: list[tuple[str, int]] = []

    def press(self, key: Key) -> bool:
        """Whether the key meant anything here. Up on the first row and Down on the last do not."""
        if key.name in ("up", "down"):
            return self._move_by_row(-1 if key.name == "up" else 1)
        if key.name in ("text", "paste"):
            self.replace(self.cursor, self.cursor, key.text, "typing" if key.name == "text" else "")
        elif key.name in _MOVES:
            self.cursor = _MOVES[key.name](self)
            self._last = ""
            self._goal = None
        elif key.name in _DELETES:
            start, end = sorted((self.cursor, _DELETES[key.name](self)))
            self.replace(start, end, "", "deleting")
        elif key.name in _KILLS:
            self._kill(_KILLS[key.name](self))
        elif key.name == "ctrl+y":
            self.insert(self._killed)
        elif key.name in ("ctrl+_", "ctrl+-", "ctrl+/", "ctrl+shift+-"):
            self.text, self.cursor = self._undo.pop() if self._undo else (self.text, self.cursor)
            self._last = ""
        else:
            return False
        return True

    def insert(self, text: str) -> None:
        self.replace(self.cursor, self.cursor, text)

    def set(self, text: str) -> None:
        self.replace(0, len(self.text), text)

    def replace(self, start: int, end: int, text: str, kind: str = "") -> None:
        if (start != end or text) and (not kind or kind != self._last or text == " "):
            self._undo = [*self._undo[-UNDO_DEPTH:], (self.text, self.cursor)]
        self.text = self.text[:start] + text + self.text[end:]
        self.cursor = start + len(text)
        self._last = kind
        self._goal = None

    def draw(self, prefix: str, columns: int, rows: int = 1) -> Frame:
        """At most `rows` rows, those around the cursor, each after the styled `prefix`."""
        self._columns = max(columns - width(prefix) - 1, 2)
        all_rows = self._rows()
        index, column = self._place(all_rows)
        first = max(0, min(index - rows // 2, len(all_rows) - rows))
        lines = [prefix + _shown(self.text[start:end]) for start, end in all_rows[first : first + rows]]
        return Frame(lines, (index - first, width(prefix) + min(column, self._columns)))

    def _rows(self) -> list[_Range]:
        if self._wrapped[:2] != (self.text, self._columns):
            self._wrapped = self.text, self._columns, self._wrap()
        return self._wrapped[2]

    def _wrap(self) -> list[_Range]:
        """Lines break between words where they can."""
        rows = []
        start = 0
        at = 0
        used = 0
        word_start = 0
        for grapheme in graphemes(self.text):
            if grapheme == "\n":
                rows.append(_Range(start, at))
                start = at + 1
                used = 0
            else:
                size = 1 if grapheme.isascii() and grapheme != "\t" else width(_shown(grapheme))
                limit = self._columns + 1 if grapheme == " " else self._columns  # A space may hang past the edge.
                while at > start and used + size > limit:
                    rows.append(_Range(start, word_start if word_start > start else at))
                    start = rows[-1].end
                    used = width(_shown(self.text[start:at]))
                used = used + size
                if grapheme == " ":
                    word_start = at + 1
            at += len(grapheme)
        return [*rows, _Range(start, at)]

    def _place(self, rows: list[_Range]) -> tuple[int, int]:
        index = max(index for index, row in enumerate(rows) if row.start <= self.cursor)
        return index, width(_shown(self.text[rows[index].start : self.cursor]))

    def _move_by_row(self, step: int) -> bool:
        rows = self._rows()
        index, column = self._place(rows)
        index = index + step
        if not 0 <= index < len(rows):
            return False
        self._goal = goal = column if self._goal is None else self._goal
        start, end = rows[index]
        is_wrapped = index + 1 < len(rows) and rows[index + 1].start == end  # Its end is the next row's start.
        last = end - 1 if is_wrapped else end
        self.cursor = start
        while self.cursor < end and (after := self._right()) <= last:
            if width(_shown(self.text[start:after])) > goal:
                break
            self.cursor = after
        return True

    def _kill(self, to: int) -> None:
        start, end = sorted((self.cursor, to))
        if text := self.text[start:end]:
            earlier = self._killed if self._last == "killing" else ""
            self._killed = text + earlier if to < self.cursor else earlier + text
            self.replace(start, end, "", "killing")

    def _left(self) -> int:
        before = self.text[max(self.cursor - _NEAR, 0) : self.cursor]
        return self._past_chip(self.cursor - len(["", *graphemes(before)][-1]))

    def _right(self) -> int:
        return self._past_chip(self.cursor + len(next(graphemes(self.text[self.cursor : self.cursor + _NEAR]), "")))

    def _word_left(self, is_word: Callable[[str], bool] = lambda grapheme: grapheme[0].isalnum()) -> int:
        return self._past_chip(self.cursor - _word(list(graphemes(self.text[: self.cursor]))[::-1], is_word))

    def _word_right(self) -> int:
        rest = list(graphemes(self.text[self.cursor :]))
        return self._past_chip(self.cursor + _word(rest, lambda grapheme: grapheme[0].isalnum()))

    def _line_start(self) -> int:
        return self.text.rfind("\n", 0, self.cursor) + 1

    def _line_end(self) -> int:
        return (self.text + "\n").index("\n", self.cursor)

    def _past_chip(self, to: int) -> int:
        for chip in CHIP.finditer(self.text, max(to - _NEAR, 0), to + _NEAR):
            if chip.start() < to < chip.end():
                return chip.start() if to < self.cursor else chip.end()
        return to


def _word(ahead: list[str], is_word: Callable[[str], bool]) -> int:
    """The length of what lies before the far end of the next word."""
    length = 0
    is_inside = False
    for grapheme in ahead:
        if is_inside and not is_word(grapheme):
            break
        length = length + len(grapheme)
        is_inside = is_word(grapheme)
    return length


def _shown(text: str) -> str:
    return inert(text).replace("\t", "    ")


_Reach = dict[str, Callable[[Editor], int]]
_MOVES: _Reach = {
    **dict.fromkeys(("left", "ctrl+b"), Editor._left),
    **dict.fromkeys(("right", "ctrl+f"), Editor._right),
    **dict.fromkeys(("alt+left", "ctrl+left", "alt+b"), Editor._word_left),
    **dict.fromkeys(("alt+right", "ctrl+right", "alt+f"), Editor._word_right),
    **dict.fromkeys(("home", "ctrl+a"), Editor._line_start),
    **dict.fromkeys(("end", "ctrl+e"), Editor._line_end),
}
_DELETES: _Reach = {
    **dict.fromkeys(("backspace", "shift+backspace", "ctrl+h"), Editor._left),
    **dict.fromkeys(("delete", "ctrl+d"), Editor._right),
}
_KILLS: _Reach = {
    "ctrl+k": lambda editor: max(editor._line_end(), editor._right()),
    "ctrl+u": lambda editor: min(editor._line_start(), editor._left()),
    "ctrl+w": lambda editor: editor._word_left(lambda grapheme: not grapheme.isspace()),
    **dict.fromkeys(("alt+backspace", "ctrl+backspace"), Editor._word_left),
    "alt+d": Editor._word_right,
}
