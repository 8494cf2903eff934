"""A memory store of one session, which has the host persist each write before it counts."""

import asyncio
from collections.abc import Sequence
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


class PersistedStore(MemoryStore):
    """After one failed append it takes no more, since it cannot know what the host has kept."""

    def __init__(self, persistence: Persistence, max_bytes: int, clock: Clock) -> None:
        super().__init__(clock)
        self._maker: Maker | None = None
        self._persistence = persistence
        self._max_bytes = max_bytes
        self._cursor: Any = None
        self._unsent_blobs: dict[str, bytes] = {}
        self._appending = asyncio.Lock()
        self._error: Exception | None = None

    async def load(self, session: str, maker: Maker) -> Maker | None:
        """Read what the host has. Returns the maker of its checkpoint, and saves later ones as `maker`'s."""
        self._maker = maker
        checkpoint, records, self._cursor = await self._persistence.load()
        journal = list(records)
        checkpoints.check_size(len(checkpoint or b""), self._max_bytes)
        checkpoints.check_size(sum(map(len, journal)), self._max_bytes, "FX_JOURNAL_TOO_LARGE")
        state, saved = State(), checkpoints.decode_export(checkpoint) if checkpoint else None
        if saved and (state := self._restore(session, state, saved)).position:
            # Or else all of it would count towards the next checkpoint.
            self._logs[session].checkpoint = state.position, checkpoints.encode_checkpoint(state, maker)
        for data in journal:
            state = self._restore(session, state, checkpoints.decode_export(data))
        return saved.maker if saved else None

    async def submit(self, session: str, input: Input, origin: Sequence[Record]) -> Receipt:
        async with self._appending:
            receipt, entries = self._plan_submit(session, input, origin)
            await self._persist(session, entries, barrier=True)
            return receipt

    async def append(self, lease: Lease, after: int, records: Sequence[Record], *, sync: bool) -> list[Entry]:
        async with self._appending:
            log = self._held(lease)
            await self._persist(lease.session, self._number(len(log.entries), lease.epoch, records), barrier=sync)
            return log.entries[after:]

    async def put_blob(self, session: str, data: bytes) -> str:
        if (name := sha256(data).hexdigest()) not in self._blobs.get(session, ()):
            self._unsent_blobs[name] = data
        return await super().put_blob(session, data)

    async def save_checkpoint(self, lease: Lease, position: int, data: bytes) -> None:
        await super().save_checkpoint(lease, position, data)
        if save := getattr(self._persistence, "save_checkpoint", None):
            async with self._appending:
                # The host may drop the records that it covers, so this one holds their text.
                entries, blobs = self._logs[lease.session].entries, self._blobs.get(lease.session, {})
                export, through = checkpoints.encode_export(entries, blobs, self._maker), self._cursor
            checkpoints.check_size(len(export), self._max_bytes)
            await save(through, export)

    async def remove(self, session: str) -> None:
        raise FxStoreError("An engine's records are its host's. Close it, and delete them from its persistence.")

    def _restore(self, session: str, state: State, part: checkpoints.Export) -> State:
        for entry in part.entries:
            if (entry.position == 1) != isinstance(entry.record, Created):
                raise FxJournalInvalidError("This is not the start of a libfx journal.")
            state = fold(state, entry)
        self._add(session, part.entries)
        self._blobs.setdefault(session, {}).update(part.blobs)
        return state

    async def _persist(self, session: str, entries: list[Entry], *, barrier: bool) -> None:
        if self._error:
            raise self._error
        if not entries:
            return
        data, self._unsent_blobs = checkpoints.encode_export(entries, self._unsent_blobs), {}
        try:
            self._cursor = await self._persistence.append(self._cursor, new_id(), data, barrier)
        except FxFencedError as error:
            self._error = error
            raise
        except Exception as error:
            message = f"The journal could not be written: {error!r}. Create a new engine, and resume()."
            self._error = FxStoreError(message, code="FX_JOURNAL_APPEND_FAILED")
            raise self._error from error
        self._add(session, entries)
