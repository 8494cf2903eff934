"""Fenced code, highlighted a line at a time."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Self

from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import Span, plain

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_OPENING = re.compile(r"( *)(`{3,}(?=[^`]*$)|~{3,})(.*)")
_LONG_QUOTES = {'"""': '"""', "'''": "'''", "/*": "*/", "<!--": "-->", "`": "`"}
_ROLES = {
    "Comment.Preproc": "keyword",
    "Comment": "dim",
    "Keyword.Type": "code",
    "Keyword.Constant": "warning",
    "Keyword": "keyword",
    "Operator.Word": "keyword",
    "Literal.String": "success",
    "Literal.Number": "warning",
    "Name.Function": "accent",
    "Name.Class": "accent",
    "Name.Decorator": "accent",
    "Name.Tag": "accent",
    "Name.Builtin": "code",
    "Generic.Inserted": "success",
    "Generic.Deleted": "error",
    "Generic.Subheading": "dim",
    "Generic.Prompt": "dim",
}


class Fence:
    def __init__(self, indent: int, marks: str, info: str) -> None:
        self.info = info
        self._indent = indent
        self._marks = marks
        self._quote = ""
        """What opened the string or comment that the last line left open. No more of the past is needed."""

    @classmethod
    def opened_by(cls, line: str) -> Self | None:
        opening = _OPENING.fullmatch(line)
        return cls(len(opening[1]), opening[2], opening[3].strip()) if opening else None

    def is_closed_by(self, line: str) -> bool:
        marks = line.strip(" ")
        is_level = not line.startswith(" " * (self._indent + 4))
        return is_level and marks.startswith(self._marks) and not marks.strip(self._marks[0])

    def unindented(self, line: str) -> str:
        return line[: self._indent].lstrip(" ") + line[self._indent :]

    def highlight(self, line: str, theme: Theme, role: str) -> list[Span]:
        """Code in text that has a `role` of its own is not coloured."""
        if role or not theme.color or not (lexer := _lexer(re.split(r"[\s,:{]", self.info.lower())[0])):
            return [(line, role)]
        skip = len(self._quote)
        text = self._quote + line
        # If a word on a next line would be inside a string or a comment, this line leaves one open.
        for quote in [quote for quote in _LONG_QUOTES if quote in text]:
            tokens = _lex(lexer, f"{text}\nx{_LONG_QUOTES[quote]}\n")
            if _slice(tokens, len(text) + 1, len(text) + 2) in ([("x", "success")], [("x", "dim")]):
                self._quote = quote
                break
        else:
            self._quote = ""
            tokens = _lex(lexer, f"{text}\n")
        spans = _slice(tokens, skip, len(text))
        return spans if plain(spans) == line else [(line, role)]  # A few lexers drop or change text.


@lru_cache(64)
def _lexer(language: str) -> "Lexer | None":
    """Pygments takes a while to import, and longer to search its plugins for a name that it lacks."""
    if not language:
        return None
    from pygments.lexers import get_all_lexers, get_lexer_by_name

    for _, aliases, patterns, _ in sorted(get_all_lexers(plugins=False), key=lambda each: language not in each[1]):
        if aliases and (language in aliases or f"*.{language}" in patterns):
            return get_lexer_by_name(aliases[0], startinline=True)
    return None


def _lex(lexer: "Lexer", text: str) -> list[Span]:
    try:
        return [(part, _role_of(kind)) for _, kind, part in lexer.get_tokens_unprocessed(text)]
    except Exception:  # Some lexers fail on text that they don't expect.
        return [(text, "")]


@lru_cache(512)
def _role_of(kind: tuple[str, ...]) -> str:
    return _ROLES.get(".".join(kind[:2])) or _ROLES.get(".".join(kind[:1]), "")


def _slice(tokens: list[Span], start: int, end: int) -> list[Span]:
    spans: list[Span] = []
    at = 0
    for text, role in tokens:
        if part := text[max(start - at, 0) : max(end - at, 0)]:
            spans.append((spans.pop()[0] + part if spans and spans[-1][1] == role else part, role))
        at += len(text)
    return spans
