"""Long sessions that were released a moment ago, so that a chat's next turn need not reread and re-encode it all."""

import asyncio
from typing import NamedTuple

from libfx.core.conversation import Conversation
from libfx.core.state import State
from libfx.stores.base import Lease

KEEP_SECONDS = 300
MIN_BYTES = 16 * 1024
"""A shorter session is quick to read again."""
MAX_BYTES = 32 * 1024 * 1024
MESSAGE_BYTES = 512


class Released(NamedTuple):
    epoch: int
    state: State
    conversation: Conversation
    stamp: tuple[int, int, float]
    """Of its last entry."""
    unsaved_bytes: int

    @property
    def size(self) -> int:
        return self.state.context_bytes + MESSAGE_BYTES * len(self.conversation.messages)


class Warm:
    """It keeps each for `KEEP_SECONDS`, and `MAX_BYTES` in all. The oldest go first."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Released, int, asyncio.TimerHandle]] = {}
        self._bytes = 0

    def keep(self, session: str, released: Released) -> None:
        self._drop(session)
        size = released.size
        if MIN_BYTES <= size <= MAX_BYTES:
            expiry = asyncio.get_running_loop().call_later(KEEP_SECONDS, self._drop, session)
            self._kept[session] = released, size, expiry
            self._bytes += size
        while self._bytes > MAX_BYTES:
            self._drop(next(iter(self._kept)))

    def take(self, lease: Lease) -> Released | None:
        """None if another has held the session since, and so may have rewritten it."""
        released = self._drop(lease.session)
        return released if released and released.epoch + 1 == lease.epoch else None

    def clear(self) -> None:
        for session in list(self._kept):
            self._drop(session)

    def _drop(self, session: str) -> Released | None:
        if session not in self._kept:
            return None
        released, size, timer = self._kept.pop(session)
        self._bytes -= size
        timer.cancel()
        return released
