"""Resume tokens: places in one session's streams. They are no secret, and grant nothing."""

import re
from hashlib import sha256

from libfx.core.session_info import SessionInfo
from libfx.web.refusals import Refusal


class Tokens:
    def __init__(self, info: SessionInfo) -> None:
        # A session that was removed, and made again under its id, is another session.
        self._mark = sha256(f"{info.id} {info.created_at:.3f}".encode()).hexdigest()[:12]

    def write(self, *place: int) -> str:
        return ".".join((self._mark, *map(str, place)))

    def read(self, token: str, length: int) -> list[int]:
        if not re.fullmatch(self._mark + r"\.[0-9]{1,18}" * length, token):
            raise bad_cursor()
        return [int(part) for part in token.split(".")[1:]]


def bad_cursor() -> Refusal:
    return Refusal(400, "FX_CURSOR_INVALID", "That cursor or resume token is not from this stream. Start without it.")
