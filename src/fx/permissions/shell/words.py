"""What one word of a command stands for."""

import re
from typing import Literal

from msgspec import Struct

# Words that sh, dash, bash and zsh all read alike, whatever their options.
_BARE = r"[A-Za-z0-9_./,:+=%@-]|(?<=[A-Za-z0-9])~"
_QUOTED = r"""'[^']*'(?!')|"(?:[^"$`\\]|\\[^"$`\\\n])*\""""
_PORTABLE = re.compile(rf"""(?!["']*=)(?:{_BARE}|{_QUOTED})+""")
_QUOTING = re.compile(r"""'([^']*)'|\$?"((?:[^"\\]|\\.)*)"|\\(.)|\$'([^'\\]*)'""", re.DOTALL)
# The usual way to pass a message of several lines.
_MESSAGE = re.compile(r""""\$\(cat <<\s?'(\w+)'\n((?:(?!\1\n).*\n)*)\1\n\s*\)\"""")


class Word(Struct, frozen=True):
    text: str
    """Without its quotes. Any expansion is left as it was written."""
    kind: Literal["portable", "fixed", "glob", "dynamic"] = "portable"
    """"portable" has one value, and every shell reads it alike. "fixed" has one too, but shells may differ on its
    spelling. "glob" names files. "dynamic" is known only when it runs.
    """

    @property
    def known(self) -> bool:
        return self.kind in ("portable", "fixed")


def read_word(written: str) -> Word:
    if message := _MESSAGE.fullmatch(written):
        return Word(message[2].rstrip("\n"), "fixed")
    text = _QUOTING.sub(_unquote, written)
    if _PORTABLE.fullmatch(written):
        return Word(text)
    bare = _QUOTING.sub(_expansion_mark, written)
    if re.search(r"[$`(]|\{.*(,|\.\.).*\}|^[=~]", bare.removeprefix("~/")):
        return Word(text, "dynamic")
    return Word(text, "glob" if re.search(r"[*?]|\[.*\]|^~/", bare) else "fixed")


def _expansion_mark(quoted: re.Match[str]) -> str:
    """What stands in for a quoted piece: a `$` if it is in double quotes and expands something."""
    unescaped = re.sub(r"(?s)\\.", "", quoted[2] or "")
    return "$" if re.search("[$`]", unescaped) else ""


def _unquote(quoted: re.Match[str]) -> str:
    if quoted[2] is not None:
        return re.sub(r'\\([$`"\\])|\\\n', r"\1", quoted[2])
    return "" if quoted[3] == "\n" else quoted[quoted.lastindex or 0]
