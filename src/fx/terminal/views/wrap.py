"""Breaks styled text into rows."""

from collections.abc import Iterator, Sequence

from fx.terminal.cells import cells, graphemes, width
from fx.terminal.streams import inert
from fx.terminal.views.theme import Theme

Span = tuple[str, str]
"""Inert text with no tab or line break, and its role in the theme."""
_LONGEST_GRAPHEME = 16
"""In code points. It bounds the work on text that is all combining marks."""


def shown(line: str) -> str:
    """One line of anyone's text, made fit for a span."""
    return inert(line).replace("\n", "␊").expandtabs(4)


def wrapped(
    text: str, theme: Theme, columns: int, role: str = "", margin: str = "", *, words: bool = True
) -> list[str]:
    """Anyone's text as lines, each after a `margin` that is styled already."""
    lines, room = map(shown, text.replace("\r\n", "\n").split("\n")), columns - width(margin)
    rows = (line[start:end] for line in lines for start, end in _breaks(line, room, words))
    return [(margin + theme.paint(role, row)).rstrip(" ") for row in rows]


def clipped(line: str, columns: int) -> str:
    """The start of a line of anyone's text. The rest costs nothing, however long."""
    line = shown(line[: (columns + 1) * _LONGEST_GRAPHEME])
    return line if _fit(line, columns, 0) == len(line) else line[: _fit(line, columns - 1, 0)] + "…"


def wrap(spans: Sequence[Span], columns: int, *, words: bool = True) -> list[list[Span]]:
    """There is always a row. The spaces at a break between words are dropped."""
    rows, index, offset = [], 0, 0
    for start, end in _breaks(plain(spans), columns, words):
        row = []
        while index < len(spans) and offset < end:
            text, role = spans[index]
            if part := text[max(start - offset, 0) : end - offset]:
                row.append((part, role))
            if offset + len(text) > end:
                break
            index, offset = index + 1, offset + len(text)
        rows.append(row)
    return rows


def plain(spans: Sequence[Span]) -> str:
    return "".join(text for text, _ in spans)


def painted(theme: Theme, spans: Sequence[Span]) -> str:
    return "".join(theme.paint(role, text) for text, role in spans).rstrip(" ")


def _breaks(text: str, columns: int, words: bool) -> Iterator[tuple[int, int]]:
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
