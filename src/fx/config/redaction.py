"""Keeps secrets out of files that are made to be passed on: recordings, the trace log and `/trace`."""

import os
import re
from collections.abc import Callable, Iterable

PIECE = 8
"""A screen shows a secret half typed, or wrapped, so any piece of one that is this long is masked."""
_SHORTEST = 12
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD)$", re.IGNORECASE)
_RUN = re.compile(rf"[^\s\x1b]{{{PIECE},}}")
_LOOKS_SECRET = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=\dm))"  # It may follow a colour's code.
    r"(?:(?:sk-|xai-|vck_|gh[opsur]_|github_pat_|glpat-|xox[abps]-|AIza|AKIA)[\w-]{16,}|eyJ[\w-]{8,}\.[\w.-]{16,})"
    r"|(?<=Bearer )[\w.~+/=-]{16,}"
    r"|(?<=://)[^\s\x1b/:@]{1,200}:[^\s\x1b/@]{1,200}(?=@)",
    re.ASCII,
)


class Redactor:
    """Call it to mask a text. A star takes each character's place, so a screen keeps its layout.

    It knows the variables that are named like secrets, the forms of common keys, and what `in_use` gives.
    """

    def __init__(self, in_use: Callable[[], Iterable[str]] = tuple) -> None:
        self.in_use = in_use
        self._known: set[str] = set()
        self._pieces: set[str] = set()
        self._add(value for name, value in os.environ.items() if _SECRET_NAME.search(name) and value[:1] not in "/~")

    def learn(self, text: str) -> None:
        """Note the keys in a text that may later be shown in pieces."""
        self._add(_LOOKS_SECRET.findall(text))

    def __call__(self, text: str) -> str:
        self._add(self.in_use())
        text = _RUN.sub(self._without_pieces, text) if self._pieces else text
        return _LOOKS_SECRET.sub(lambda found: "*" * len(found[0]), text)

    def _add(self, secrets: Iterable[str]) -> None:
        for secret in {secret for secret in secrets if len(secret) >= _SHORTEST} - self._known:
            self._known.add(secret)
            self._pieces.update(secret[at : at + PIECE] for at in range(len(secret) - PIECE + 1))

    def _without_pieces(self, found: re.Match[str]) -> str:
        run = found[0]
        shown = list(found[0])
        for at in range(len(run) - PIECE + 1):
            if run[at : at + PIECE] in self._pieces:
                shown[at : at + PIECE] = "*" * PIECE
        return "".join(shown)
