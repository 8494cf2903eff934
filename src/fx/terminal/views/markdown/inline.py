"""Emphasis, code and links within a line. A mark that could as well be code or arithmetic stays as it is."""

import re

from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import Span

_TOKEN = re.compile(
    r"""(?<!`)(?P<ticks>`++)(?P<code>.+?)(?<!`)(?P=ticks)(?!`)
    | (?<!:)\\(?P<escaped>[*`_])(?!\.\w) | \\[*_]
    | (?<![A-Za-z0-9_\])])\[(?P<label>(?:[^][]|\[[^][]*\])++)\]\((?P<address>(?:[^()]|\([^()]*\))++)\)
    | (?P<literal>https?://[^\s*`<>]+ | \b__\w+__\b)
    | (?P<marks>\*+|_+|~~+)
    | (?P<unclosed>`+|\[(?=[^]]*$|[^]]*\](?:\([^)]*)?$))""",
    re.VERBOSE,
)
_ANY_THEME = Theme()
_EMPHASIS = {1: "italic", 2: "bold", 3: "bold italic"}
_WORD = re.compile(r"[A-Za-z0-9]")


def spans(text: str, theme: Theme, role: str = "") -> list[Span]:
    return [(part, f"{role} {own}") for part, own in _Line(text, theme).spans if part]


def safe_cut(text: str) -> int:
    """Where a line that goes on can be cut: before a space, and outside all markup, if there is such a place."""
    line = _Line(text, _ANY_THEME)
    for end in (min(line.unclosed, default=len(text)), len(text)):
        at = text.rfind(" ", 0, end)
        for start, stop in reversed(line.closed):
            if start < at < stop:
                at = text.rfind(" ", 0, start)
        if at > 16:  # The marks that say what kind of line it is stay in its first piece.
            return at
        if 16 < end < len(text):
            return end
    return len(text)


class _Line:
    """One line, read into spans. `closed` are the ranges that markup covers, and `unclosed` where some only begins."""

    def __init__(self, text: str, theme: Theme) -> None:
        self.spans: list[Span] = []
        self.closed: list[tuple[int, int]] = []
        self.unclosed: list[int] = []
        self._text = text
        self._theme = theme
        self._open: list[tuple[str, int, int]] = []
        """Each opening mark, with its index among the spans and its place in the text."""
        at = 0
        for token in _TOKEN.finditer(text):
            self.spans.append((text[at : token.start()], ""))
            self._take(token)
            at = token.end()
        self.spans.append((text[at:], ""))
        self.unclosed += [start for _, _, start in self._open]

    def _take(self, token: re.Match[str]) -> None:
        theme = self._theme
        if token["marks"]:
            return self._marks(token["marks"], *token.span())
        if token["unclosed"]:
            self.unclosed.append(token.start())
        self.closed.append(token.span())
        if code := token["code"]:
            is_padded = code[0] == code[-1] == " " and code.strip()
            self.spans.append((code[1:-1] if is_padded else code, "code") if theme.color else (token[0], ""))
        elif label := token["label"]:
            self.spans += spans(label, theme, "underline")
            if token["address"] != label:  # The address stays in view, so that a label cannot disguise it.
                self.spans.append((f" ({token['address']})", "dim"))
        else:
            self.spans.append((token["escaped"] or token[0], ""))
        return None

    def _marks(self, marks: str, start: int, end: int) -> None:
        before = self._text[start - 1 : start] or " "
        after = self._text[end : end + 1] or " "
        in_word = str.isalnum if marks[0] == "_" else _WORD.match
        if before != " " and not in_word(after):
            while opener := next((each for each in reversed(self._open) if marks.startswith(each[0])), None):
                self._close(opener, end)
                marks = marks.removeprefix(opener[0])
        in_path = before in "/." and not after.isalnum()
        has_role = marks[:1] != "~" or (marks == "~~" and self._theme.color)  # Struck text must not read as meant.
        if 0 < len(marks) <= 3 and after != " " and not in_word(before) and not in_path and has_role:
            self._open.append((marks, len(self.spans), start))
        self.spans.append((marks, ""))

    def _close(self, opener: tuple[str, int, int], end: int) -> None:
        marks, index, start = opener
        role = "struck" if marks == "~~" else _EMPHASIS[len(marks)]
        self.spans[index:] = [(text, f"{role} {own}") for text, own in self.spans[index + 1 :]]
        del self._open[self._open.index(opener) :]
        self.closed.append((start, end))
