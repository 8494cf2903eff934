"""Sessions that a JavaScript host keeps. Each is a list of strings, and is read when it is first needed."""

import asyncio
import contextlib
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec

from libfx.core.checkpoints import Maker
from libfx.core.clock import Clock
from libfx.core.errors import FxFencedError, FxJournalInvalidError, FxJournalVersionError, FxStoreError
from libfx.core.records import Entry, Input, Record
from libfx.core.session_info import SessionInfo
from libfx.host_js.peer import HostError, Peer
from libfx.stores.base import Query, Receipt
from libfx.stores.memory import MemoryStore
from libfx.stores.persisted import PersistedStore


class _Records:
    """One session's `Persistence`. Its cursors are counts of records."""

    def __init__(self, peer: Peer, session: str) -> None:
        self._peer = peer
        self._session = session

    async def load(self) -> tuple[None, list[bytes], int]:
        records = await _ask(self._peer, list[str], "load", self._session)
        return None, [record.encode() for record in records], len(records)

    async def append(self, expected: int, idempotency_key: str, data: bytes, barrier: bool) -> int:
        await self._peer.call("persistence", "append", self._session, expected, data.decode(), barrier)
        return expected + 1


class HostStore(PersistedStore):
    def __init__(self, peer: Peer) -> None:
        # With a limit on loading, a session could grow until it no longer opened.
        super().__init__(partial(_Records, peer), sys.maxsize, Clock())
        self._peer = peer
        self._loading = asyncio.Lock()

    async def submit(self, session: str, input: Input, origin: Sequence[Record]) -> Receipt:
        return await super().submit(await self._loaded(session), input, origin)

    async def find_input(self, session: str, id: str) -> Entry | None:
        return await super().find_input(await self._loaded(session), id)

    async def read(self, session: str, after: int = 0, limit: int | None = None) -> list[Entry]:
        return await super().read(await self._loaded(session), after, limit)

    async def open(self, session: str) -> tuple[bytes | None, list[Entry]]:
        return await super().open(await self._loaded(session))

    async def describe(self, session: str) -> SessionInfo | None:
        return await super().describe(await self._loaded(session))

    async def sessions(self, query: Query) -> list[SessionInfo]:
        for session in await _ask(self._peer, list[str], "list"):
            with contextlib.suppress(FxJournalInvalidError, FxJournalVersionError):  # Opening it says what is wrong.
                await self._loaded(session)
        return await super().sessions(query)

    async def remove(self, session: str) -> None:
        """It reads nothing, so that a damaged session can be removed."""
        async with self._loading, contextlib.AsyncExitStack() as stack:
            if kept := self._kept.get(session):
                await stack.enter_async_context(kept.appending)
            await _ask(self._peer, Any, "remove", session)
            await MemoryStore.remove(self, session)
            if kept:
                kept.cursor = 0
                kept.unsent_blobs = {}
                kept.error = None

    async def _loaded(self, session: str) -> str:
        if session not in self._kept:
            async with self._loading:
                if session not in self._kept:
                    await self.load(session, Maker())
        return session

    def _explain(self, error: Exception) -> Exception:
        """Never an FxFencedError, at which a worker would wait for a successor that it cannot see."""
        if isinstance(error, HostError) and error.code == FxFencedError.code:
            message = "Another agent has written to this session. Create a new agent, to read what it wrote."
            return FxStoreError(message, code=error.code)
        message = f"The session could not be written ({error}). Create a new agent, and resume()."
        return FxStoreError(message, code="FX_JOURNAL_APPEND_FAILED")


async def _ask(peer: Peer, answer: Any, method: str, *arguments: str) -> Any:
    try:
        return msgspec.convert(await peer.call("persistence", method, *arguments), answer)
    except (HostError, ValueError) as error:
        raise FxStoreError(f"The persistence's {method}() failed: {error}") from None
