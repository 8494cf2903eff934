"""Breaks styled text into rows."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

from fx.terminal.cells import RESET, cells, graphemes, styled_runs, width
from fx.terminal.streams import inert
from fx.terminal.views.theme import Theme

Span = tuple[str, str]
"""Inert text with no tab or line break, and its role in the theme."""
_LONGEST_GRAPHEME = 16
"""In code points. It bounds the work on text that is all combining marks."""


class Flow(NamedTuple):
    """How a row belongs to the line that it was cut from."""

    hang: str
    """The margin of that line's later rows."""
    gap: int
    """The spaces that were dropped after it."""
    continues: bool
    """Whether it goes on from the row above."""
    words: bool
    """Whether the line breaks between words, rather than anywhere."""


class Row(str):
    """A line like any other, which can also be wrapped again at another width."""

    __slots__ = "body", "flow", "margin"
    margin: str
    body: str
    flow: Flow

    @classmethod
    def of(cls, margin: str, body: str, flow: Flow) -> Self:
        row = cls((margin + body).rstrip(" "))
        row.margin = margin
        row.body = body
        row.flow = flow
        return row


def shown(line: str) -> str:
    """One line of untrusted text, made fit for a span."""
    return inert(line).replace("\n", "␊").expandtabs(4)


def wrapped(
    text: str, theme: Theme, columns: int, role: str = "", margin: str = "", *, words: bool = True, lead: str = ""
) -> list[str]:
    """Untrusted text as lines, each after a `margin` that is styled already. The first may have a `lead` instead."""
    lines: list[str] = []
    for line in map(shown, text.replace("\r\n", "\n").split("\n")):
        for index, (row, gap) in enumerate(broken([(line, role)], columns - width(margin), words=words)):
            first = margin if lines else lead or margin
            lines.append(Row.of(first, theme.paint(role, plain(row)), Flow(margin, gap, index > 0, words)))
    return lines


def behind(margin: str, line: str, *, lead: str = "") -> str:
    """The line after a margin, or after `lead` if one is given. A `Row` stays one."""
    if isinstance(line, Row):
        return Row.of((lead or margin) + line.margin, line.body, line.flow._replace(hang=margin + line.flow.hang))
    return f"{lead or margin}{line}".rstrip(" ")


def rewrapped(lines: Sequence[str], columns: int) -> list[str]:
    """Each run of rows that were cut from one line is cut again. What is not a `Row` stays as it is."""
    starts = [at for at, line in enumerate(lines) if not (at and continues(line) and isinstance(lines[at - 1], Row))]
    runs = (lines[start:end] for start, end in pairwise([*starts, len(lines)]))
    return [line for run in runs for line in _cut_again([row for row in run if isinstance(row, Row)], columns) or run]


def continues(line: str) -> bool:
    return isinstance(line, Row) and line.flow.continues


def clipped(line: str, columns: int) -> str:
    """The start of a line of untrusted text. The rest costs nothing, however long."""
    line = shown(line[: (columns + 1) * _LONGEST_GRAPHEME])
    return line if _fit(line, columns, 0) == len(line) else line[: _fit(line, columns - 1, 0)] + "…"


def wrap(spans: Sequence[Span], columns: int, *, words: bool = True) -> list[list[Span]]:
    """There is always a row. The spaces at a break between words are dropped."""
    return [row for row, _ in broken(spans, columns, words=words)]


def broken(spans: Sequence[Span], columns: int, *, words: bool = True) -> Iterator[tuple[list[Span], int]]:
    """Each row, and how many spaces were dropped after it."""
    whole = plain(spans)
    index = 0
    offset = 0
    for (start, end), (resumed, _) in pairwise([*_breaks(whole, columns, words=words), (len(whole), 0)]):
        row = []
        while index < len(spans) and offset < end:
            text, role = spans[index]
            if part := text[max(start - offset, 0) : end - offset]:
                row.append((part, role))
            if offset + len(text) > end:
                break
            index = index + 1
            offset = offset + len(text)
        yield row, resumed - end


def plain(spans: Sequence[Span]) -> str:
    return "".join(text for text, _ in spans)


def painted(theme: Theme, spans: Sequence[Span]) -> str:
    return "".join(theme.paint(role, text) for text, role in spans).rstrip(" ")


def _cut_again(rows: Sequence[Row], columns: int) -> list[Row]:
    if not rows or (room := columns - width(rows[0].margin)) < 1:
        return []
    first = rows[0]
    cut: list[Row] = []
    spans = styled_runs("".join(row.body + " " * row.flow.gap for row in rows))
    for row, gap in broken(spans, room, words=first.flow.words):
        body = "".join(style + text + (RESET if style else "") for text, style in row)
        flow = first.flow._replace(gap=gap, continues=bool(cut) or first.flow.continues)
        cut.append(Row.of(flow.hang if cut else first.margin, body, flow))
    return cut


def _breaks(text: str, columns: int, *, words: bool) -> Iterator[tuple[int, int]]:
    start = 0
    while (end := _fit(text, columns, start)) < len(text):
        if words:
            end = _between_words(text, start, end, columns)
        yield start, end
        start = end
        while words and text[start : start + 1] == " ":
            start += 1
        if start == len(text):
            return
    yield start, end


def _between_words(text: str, start: int, end: int, columns: int) -> int:
    """Scripts that have no spaces may break before any wide letter."""
    for at in range(end, start, -1):
        if text[at] == " " and text[at - 1] != " ":
            # A word that no row can hold, such as an address, may as well start on this one.
            after = _fit(text, columns, at + 1)
            if after == len(text) or " " in text[at + 1 : after + 1] or at + 8 >= end:
                return at
            break
        if text[at] >= "\u2e80" and text[at].isalpha() and cells(text[at]) == 2:
            return at
    return text.rfind("/", max(end - 8, start + 1), end) + 1 or end


def _fit(text: str, columns: int, start: int) -> int:
    """Where the text from `start` has filled a row. No grapheme is split, and at least one is taken."""
    columns = max(columns, 1)
    if text[start : start + columns + 1].isascii():
        return min(start + columns, len(text))
    end = start
    for grapheme in graphemes(text[start : start + (columns + 1) * _LONGEST_GRAPHEME]):
        if (columns := columns - cells(grapheme)) < 0 and end > start:
            break
        end += len(grapheme)
    return end
