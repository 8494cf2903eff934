"""Makes what a server said fit for a message: one short line, with no secret and nothing that a terminal obeys."""

import re
import unicodedata
from collections.abc import Callable, Iterable

LINE_BYTES = 400
_GAP = " ... "
_SHORTEST_SECRET = 8
_READ_CHARACTERS = 16_000
"""Of each end of a long text."""
_ESCAPES = r"\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[P^_X][^\x1b\n]*(?:\x1b\\)?|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[ -/]*[0-~]"  # noqa: E501


def safe_line(text: str, secrets: Iterable[str], redact: Callable[[str], str] = str) -> str:
    """Its start and its end. Secrets are masked before the cut, which might leave half of one."""
    if len(text) >= 2 * _READ_CHARACTERS:
        text = text[:_READ_CHARACTERS] + _GAP + text[-_READ_CHARACTERS:]
    text = re.sub(_ESCAPES, "", text)
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***")
    text = re.sub(r"[ \t\r\n]+", " ", redact(text)).strip()
    letters = [_visible(letter) for letter in text]
    if len("".join(letters).encode()) <= LINE_BYTES:
        return "".join(letters)
    room = (LINE_BYTES - len(_GAP)) // 2
    return "".join(_first(letters, room)) + _GAP + "".join(reversed(_first(letters[::-1], room)))


def _visible(letter: str) -> str:
    return ascii(letter)[1:-1] if unicodedata.category(letter) in ("Cc", "Cf", "Cs", "Zl", "Zp") else letter


def _first(letters: list[str], room: int) -> list[str]:
    for count, letter in enumerate(letters):
        room -= len(letter.encode())
        if room < 0:
            return letters[:count]
    return letters
