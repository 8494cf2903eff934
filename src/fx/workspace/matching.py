"""Finds the text that a model means, when what it sent differs from the file in ways that it cannot see."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

_LOOK_ALIKES = ("'\u2018\u2019", '"\u201c\u201d', "-\u2010\u2011\u2013\u2014\u2212", " \u00a0\u202f")
_CLASSES = {character: f"[{group}]" for group in _LOOK_ALIKES for character in group}
_TAB_WIDTHS = (4, 2, 8, 3)
MAX_MATCHES = 100_000


class Match(Struct, frozen=True):
    start: int
    end: int
    exact: bool = True
    tab_width: int = 0
    """Set if the indentation matched only with tabs of this width."""


def find_matches(text: str, old: str) -> list[Match]:
    """The matches of the strictest kind that has any. They may overlap. `old` has plain newlines."""
    for find in (_exactly, _loosely, _reindented):
        if matches := list(islice(find(text, old), MAX_MATCHES)):
            return matches
    return []


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _exactly(text: str, old: str) -> Iterator[Match]:
    pattern = r"\r?\n".join(map(re.escape, old.split("\n")))
    return (Match(*found.span()) for found in _search(pattern, text))


def _loosely(text: str, old: str) -> Iterator[Match]:
    """Allows look-alike punctuation, blanks at the ends of lines, and a file with no last newline."""
    if old.strip():
        yield from (Match(*found.span(), exact=False) for found in _search(_loose_pattern(old), text))


def _reindented(text: str, old: str) -> Iterator[Match]:
    """Also allows tabs for spaces, or spaces for tabs, if one tab width explains every line."""
    if not old.strip():
        return
    wanted = [indent_of(line) for line in old.split("\n") if line.strip()]
    for found in _search(_loose_pattern(old, any_indent=True), text):
        for width in _TAB_WIDTHS:
            pairs = zip(wanted, found.groups(), strict=True)
            if all(real is None or real.expandtabs(width) == sent.expandtabs(width) for sent, real in pairs):
                yield Match(*found.span(), exact=False, tab_width=width)
                break


def _loose_pattern(old: str, *, any_indent: bool = False) -> str:
    lines = old.split("\n")
    parts = [] if lines[0].strip() else [r"(?<![ \t])"]  # Else a run of blanks is tried from each of its places.
    for number, line in enumerate(lines):
        last = number == len(lines) - 1
        body = line if last and line.strip() else line.rstrip(" \t")
        if any_indent and body.strip():
            # A first line with no indentation may begin anywhere in the file's line.
            parts.append("()" if number == 0 and not indent_of(body) else r"(?m:^)([ \t]*)")
            body = body.lstrip(" \t")
        parts += (_CLASSES.get(character) or re.escape(character) for character in body.rstrip(" \t"))
        if not last:
            parts.append(r"[ \t]*(?:\r?\n|\Z)" if lines[number + 1 :] == [""] else r"[ \t]*\r?\n")
        elif body != body.rstrip(" \t"):
            parts.append(rf"(?:{re.escape(body[len(body.rstrip()) :])}|[ \t]*(?=\r?\n|\Z))")
        elif line != body:
            parts.append(r"[ \t]*" if any_indent else re.escape(line))
    return "".join(parts)


def _search(pattern: str, text: str) -> Iterator[re.Match[str]]:
    compiled = re.compile(pattern)
    start = 0
    end = -1
    while start <= len(text) and (found := compiled.search(text, start)):
        if found.end() != end:  # The same place, less some of its leading blanks, is not another match.
            yield found
        start = found.start() + 1
        end = found.end()
