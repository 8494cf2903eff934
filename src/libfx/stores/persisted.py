"""A memory store that has the host persist each write before it counts."""

import asyncio
import functools
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any

from libfx.core import checkpoints
from libfx.core.checkpoints import Maker
from libfx.core.clock import Clock
from libfx.core.errors import FxFencedError, FxJournalInvalidError, FxStoreError
from libfx.core.fold import fold
from libfx.core.ids import new_id
from libfx.core.records import Created, Entry, Input, Record
from libfx.core.state import State
from libfx.stores.base import Lease, Receipt
from libfx.stores.memory import MemoryStore
from libfx.stores.persistence import Persistence


class _Kept:
    """Where a session's persistence stands."""

    def __init__(self, persistence: Persistence) -> None:
        self.persistence = persistence
        self.cursor: Any = None
        self.unsent_blobs: dict[str, bytes] = {}
        self.appending = asyncio.Lock()
        self.error: Exception | None = None


class PersistedStore(MemoryStore):
    """A session is loaded before any other use. After one failed append it takes no more: the host may have kept it."""

    def __init__(self, persistence_of: Callable[[str], Persistence], max_bytes: int, clock: Clock) -> None:
        super().__init__(clock)
        self._maker: Maker | None = None
        self._persistence_of = persistence_of
        self._max_bytes = max_bytes
        self._kept: dict[str, _Kept] = {}

    async def load(self, session: str, maker: Maker) -> Maker | None:
        """Read what the host has. Returns the maker of its checkpoint, and saves later ones as `maker`'s."""
        self._maker = maker
        kept = _Kept(self._persistence_of(session))
        checkpoint, records, kept.cursor = await kept.persistence.load()
        journal = list(records)
        checkpoints.check_size(len(checkpoint or b""), self._max_bytes)
        checkpoints.check_size(sum(map(len, journal)), self._max_bytes, "FX_JOURNAL_TOO_LARGE")
        saved = checkpoints.decode_export(checkpoint) if checkpoint else checkpoints.Export(0, [])
        parts = [saved, *map(checkpoints.decode_export, journal)]
        state = _folded(State(), saved)
        # Without this, all of it would count towards the next checkpoint.
        start = state.position, checkpoints.encode_checkpoint(state, maker)
        functools.reduce(_folded, parts[1:], state)  # It raises at damage, before anything is added.
        for part in parts:
            self._add(session, part.entries)
            self._blobs.setdefault(session, {}).update(part.blobs)
        if saved.entries:
            self._logs[session].checkpoint = start
        self._kept[session] = kept
        return saved.maker

    async def submit(self, session: str, input: Input, origin: Sequence[Record]) -> Receipt:
        async with self._kept[session].appending:
            receipt, entries = self._plan_submit(session, input, origin)
            await self._persist(session, entries, barrier=True)
            return receipt

    async def append(self, lease: Lease, after: int, records: Sequence[Record], *, sync: bool) -> list[Entry]:
        async with self._kept[lease.session].appending:
            log = self._held(lease)
            await self._persist(lease.session, self._number(len(log.entries), lease.epoch, records), barrier=sync)
            return log.entries[after:]

    async def put_blob(self, session: str, data: bytes) -> str:
        if (name := sha256(data).hexdigest()) not in self._blobs.get(session, ()):
            self._kept[session].unsent_blobs[name] = data
        return await super().put_blob(session, data)

    async def save_checkpoint(self, lease: Lease, position: int, data: bytes) -> None:
        await super().save_checkpoint(lease, position, data)
        kept = self._kept[lease.session]
        if save := getattr(kept.persistence, "save_checkpoint", None):
            async with kept.appending:
                # The host may drop the records that it covers, so this one holds their text.
                entries = self._logs[lease.session].entries
                export = checkpoints.encode_export(entries, self._blobs.get(lease.session, {}), self._maker)
                through = kept.cursor
            checkpoints.check_size(len(export), self._max_bytes)
            await save(through, export)

    async def remove(self, session: str) -> None:
        raise FxStoreError("An engine's records are its host's. Close it, and delete them from its persistence.")

    async def _persist(self, session: str, entries: list[Entry], *, barrier: bool) -> None:
        kept = self._kept[session]
        if kept.error:
            raise kept.error
        if not entries:
            return
        data = checkpoints.encode_export(entries, kept.unsent_blobs)
        kept.unsent_blobs = {}
        try:
            kept.cursor = await kept.persistence.append(kept.cursor, new_id(), data, barrier)
        except Exception as error:
            kept.error = self._explain(error)
            raise kept.error from (None if kept.error is error else error)
        self._add(session, entries)

    def _explain(self, error: Exception) -> Exception:
        if isinstance(error, FxFencedError):
            return error
        message = f"The journal could not be written: {error!r}. Create a new engine, and resume()."
        return FxStoreError(message, code="FX_JOURNAL_APPEND_FAILED")


def _folded(state: State, part: checkpoints.Export) -> State:
    for entry in part.entries:
        if (entry.position == 1) != isinstance(entry.record, Created):
            raise FxJournalInvalidError("This is not the start of a libfx journal.")
        state = fold(state, entry)
    return state
