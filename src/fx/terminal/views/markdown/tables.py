"""Tables. The first rows are held back to settle the columns' widths, and the rest follow as they come."""

import re
from itertools import zip_longest
from typing import Self

from fx.terminal import cells
from fx.terminal.views.look import Look
from fx.terminal.views.markdown.inline import spans
from fx.terminal.views.wrap import Span, plain, wrap

_CELL = re.compile(r"(?:\\\||`(?! +\|)[^`]*`(?!\w)|[^|])*")
_RULE = re.compile(r":?-+:?")
_GUTTER = 2
_NARROWEST = 10
"""Text wraps too badly in a narrower column. Such a table is shown as a list of records."""
Row = list[list[Span]]


class Table:
    """A table that is being drawn. No field is changed in place, so a shallow copy is independent."""

    def __init__(self, header: str, rules: list[str], look: Look, width: int, role: str) -> None:
        self._rules = rules
        self._look = look
        self._room = width - _GUTTER * (len(rules) - 1)
        self._width = width
        self._role = role
        self._header = self._parse(header, f"bold {role}")
        self._held: tuple[Row, ...] = ()
        self._widths: list[int] | None = None
        """Empty if the columns don't fit."""
        self._spaced = self._has_rows = False

    @classmethod
    def headed_by(cls, header: str, line: str, look: Look, width: int, role: str) -> Self | None:
        rules = _split(line)
        if "|" in line and all(map(_RULE.fullmatch, rules)) and len(rules) == len(_split(header)):
            return cls(header, rules, look, width, role)
        return None

    def add(self, line: str) -> list[list[Span]]:
        self._held += (self._parse(line, self._role),)
        is_settled = self._widths is not None or len(self._held) >= min(max(self._look.live_rows - 2, 8), 24)
        return self.flush(slack=2) if is_settled else []

    def flush(self, slack: int = 0) -> list[list[Span]]:
        """`slack` is room in each column for longer cells to come."""
        rows, self._held = self._held, ()
        needed = [
            max(1, *(cells.width(plain(cell)) for cell in column)) for column in zip(self._header, *rows, strict=True)
        ]
        lines = []
        if self._widths is None:
            if sum(needed) + slack * len(needed) > self._room:
                slack = 0
            words = [_longest_word(column) for column in zip(self._header, *rows, strict=True)]
            self._widths = _share([width + slack for width in needed], words, self._room)
            self._spaced = sum(needed) > self._room
            if self._widths:
                rule = (" " * _GUTTER).join("─" * width for width in self._widths)
                lines += [*self._columns(self._header), [(rule, "dim")]]
            elif not rows:
                lines += self._record([[] for _ in self._header])
        elif self._widths and sum(wider := list(map(max, self._widths, needed))) <= self._room:
            self._widths = wider  # A step in a column reads better than a number that is cut in two.
        for row in rows:
            if self._spaced and self._has_rows:
                lines.append([])
            lines += self._columns(row) if self._widths else self._record(row)
            self._has_rows = True
        return lines

    def _parse(self, line: str, role: str) -> Row:
        """Cells beyond the last column join it."""
        texts = _split(line)
        last = len(self._rules) - 1
        texts = [*texts[:last], *[""] * (last - len(texts)), " | ".join(texts[last:])]
        return [spans(text, self._look.theme, role) for text in texts]

    def _columns(self, row: Row) -> list[list[Span]]:
        widths = self._widths or []
        lines = []
        for parts in zip_longest(*map(wrap, row, widths), fillvalue=list[Span]()):
            line: list[Span] = []
            for part, width, rule in zip(parts, widths, self._rules, strict=True):
                spare = width - cells.width(plain(part))
                left = _left_padding(rule, spare)
                line += [(" " * left, ""), *part, (" " * (spare - left + _GUTTER), "")]
            lines.append(line)
        return lines

    def _record(self, row: Row) -> list[list[Span]]:
        lines = []
        for name, cell in zip(self._header, row, strict=True):
            first, *rest = wrap([*name, (": " if name else "", "dim"), *cell], self._width - 2)
            lines += [first, *([("  ", ""), *line] for line in rest)]
        return lines


def _split(line: str) -> list[str]:
    line = line.strip().removeprefix("|")
    texts = []
    at = 0
    while at < len(line) and (cell := _CELL.match(line, at)):
        texts.append(cell[0].strip().replace("\\|", "|"))
        at = cell.end() + 1
    return texts or [""]


def _left_padding(rule: str, spare: int) -> int:
    """`---` aligns a column to the left, `--:` to the right, and `:-:` in the middle."""
    if not rule.endswith(":"):
        return 0
    return spare // 2 if rule.startswith(":") else spare


def _longest_word(column: tuple[list[Span], ...]) -> int:
    return max((cells.width(word) for cell in column for word in plain(cell).split()), default=1)


def _share(needed: list[int], words: list[int], room: int) -> list[int]:
    """The narrowest column grows first: until no word is cut, and then until no cell wraps."""
    widths = [min(need, _NARROWEST) for need in needed]
    if (spare := room - sum(widths)) < 0:
        return []
    for wanted in (words, needed):
        while spare and (short := [column for column, width in enumerate(widths) if width < wanted[column]]):
            widths[min(short, key=widths.__getitem__)] += 1
            spare -= 1
    return widths
