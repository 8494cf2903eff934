"""Measures and cuts text as a terminal shows it: by grapheme, in cells, passing over styles."""

import re
import unicodedata
from collections.abc import Iterator

_STYLE = re.compile(r"(\x1b\[[0-9;:]*m)")
_JOINER, _AS_EMOJI = "\u200d", "\ufe0f"
RESET = "\x1b[0m"


def graphemes(text: str) -> Iterator[str]:
    """What a reader takes for one character each: a letter with its marks, a flag, a family of emoji."""
    cluster = ""
    for char in text:
        if cluster and not _extends(cluster, char):
            yield cluster
            cluster = ""
        cluster += char
    if cluster:
        yield cluster


def unstyled(line: str) -> str:
    return _STYLE.sub("", line)


def styled_runs(line: str) -> list[tuple[str, str]]:
    """Each piece of text, with the sequence that styles it. One style ends before another starts."""
    parts = ["", *_STYLE.split(line)]
    return [
        (text, "" if style == RESET else style) for style, text in zip(parts[::2], parts[1::2], strict=True) if text
    ]


def width(line: str) -> int:
    text = unstyled(line)
    return len(text) if text.isascii() else sum(map(cells, graphemes(text)))


def cells(grapheme: str) -> int:
    first = grapheme[0]
    if _AS_EMOJI in grapheme or _is_flag(first) or unicodedata.east_asian_width(first) in "WF":
        return 2
    return 0 if _is_mark(first) else 1


def fold(line: str, columns: int) -> list[str]:
    """Break a styled line into rows that fit. Each row carries its own styles."""
    if width(line) <= columns:
        return [line]
    rows = []
    row = ""
    used = 0
    styles = ""
    for index, part in enumerate(_STYLE.split(line)):
        if index % 2:
            row = row + part
            styles = "" if part == RESET else styles + part
            continue
        for grapheme in graphemes(part):
            if used and used + cells(grapheme) > columns:
                rows.append(row + (RESET if styles else ""))
                row = styles
                used = 0
            row = row + grapheme
            used = used + cells(grapheme)
    return [*rows, row]


def clip(line: str, columns: int) -> str:
    """A styled line that is too long ends in an ellipsis."""
    return line if width(line) <= columns else fold(line, max(columns - 1, 1))[0] + "…"


def reverse_at(line: str, column: int) -> str:
    """Show the cell at `column` as a block cursor would. No style may change from there on."""
    head = fold(line, column)[0].removesuffix(RESET) if column else ""
    if line.startswith(RESET, len(head)):
        head += RESET
    rest = line[len(head) :]
    cell = next(graphemes(rest), " ")
    return f"{head}\x1b[7m{cell}\x1b[27m{rest[len(cell) :]}" if cell != "\x1b" else line


def _extends(cluster: str, char: str) -> bool:
    if char < "\u0300" or cluster == "\n":
        return False
    if _is_flag(char):
        return len(cluster) == 1 and _is_flag(cluster)
    is_skin_tone = "\U0001f3fb" <= char <= "\U0001f3ff"
    return _is_mark(char) or is_skin_tone or (cluster[-1] == _JOINER and unicodedata.category(char) == "So")


def _is_mark(char: str) -> bool:
    """Hangul's vowels and finals count, since they join the syllable before them."""
    return char >= "\u0300" and (unicodedata.category(char) in ("Mn", "Me", "Cf") or "\u1160" <= char <= "\u11ff")


def _is_flag(char: str) -> bool:
    return "\U0001f1e6" <= char <= "\U0001f1ff"
