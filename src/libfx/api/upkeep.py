"""Imports, recovers and deletes the sessions of a local store. It needs no agent."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from typing import NamedTuple

from libfx.api.durability import Durability, opened
from libfx.core import records as r
from libfx.core.errors import FxError, FxSessionNotFoundError
from libfx.core.ids import checked, new_id
from libfx.core.salvage import salvage
from libfx.core.scribe import Scribe
from libfx.core.session_info import TITLE_MEMO, SessionInfo
from libfx.stores.base import NO_LIMIT, Lease, Query
from libfx.stores.sqlite import upkeep
from libfx.stores.sqlite.store import SqliteStore

_HOLD_SECONDS = 120


class Recovered(NamedTuple):
    id: str
    turns: int
    lost: int
    """The records that could not be read."""


class Deleted(NamedTuple):
    sessions: list[SessionInfo]
    freed_bytes: int


async def import_session(durability: Durability, session: str, scribe: Scribe) -> bool:
    """False if the id is taken. Its usage is not charged. Raises ValueError if the id is not valid."""
    async with _local_store(durability) as store:
        return await asyncio.to_thread(upkeep.adopt, store.path, checked("session id", session), scribe.finish(), None)


async def recover_session(durability: Durability, session: str, memos: Collection[str]) -> Recovered:
    """Copy what is readable to a new session, with these kinds of memo. The source is left as it is."""
    async with _local_store(durability) as store:
        if (info := await store.describe(session)) is None:
            raise FxSessionNotFoundError(session)
        entries = await store.read(session)
        scribe = Scribe(info.agent, info.scope, info.created_at)
        salvage(entries, scribe, memos)
        scribe.at = time.time()  # So that it, and not its source, is the latest.
        scribe.memo(TITLE_MEMO, f"{info.title} (recovered)")
        copy = scribe.finish()
        id = new_id()
        await asyncio.to_thread(upkeep.adopt, store.path, id, copy, session)
    turns = sum(isinstance(entry.record, r.TurnStarted) for entry in copy)
    return Recovered(id, turns, sum(isinstance(entry.record, r.Damaged) for entry in entries))


async def delete_session(durability: Durability, session: str, forget: Callable[[str], None] | None = None) -> Deleted:
    """With every session below it. Raises FxError, with the code FX_SESSION_BUSY, if one of them is running.

    `forget` drops what the host keeps of each, on a thread. It goes first, so that a delete which is cut short leaves
    either nothing, or a session to delete again.
    """
    async with _local_store(durability) as store:
        if (top := await store.describe(session)) is None:
            raise FxSessionNotFoundError(session)
        family = [top]
        leases: list[Lease] = []
        try:
            for info in family:  # The list grows as children are found. A claimed session can get no more.
                claimed = await store.claim(info.id, _HOLD_SECONDS, due_only=False)
                if isinstance(claimed, Lease):
                    leases.append(claimed)
                elif claimed.held:
                    message = f"The session {info.id} is running. Stop it, then try again."
                    raise FxError(message, code="FX_SESSION_BUSY")
                below = await store.sessions(Query(parent=info.id, children=True, limit=NO_LIMIT))
                family += [child for child in below if child.id not in {each.id for each in family}]
        except FxError:
            for lease in leases:
                await store.release(lease, None, 0)  # It may have been due.
            raise
        if forget:
            for info in family:
                await asyncio.to_thread(forget, info.id)
        return Deleted(family, await asyncio.to_thread(upkeep.purge, store.path, [info.id for info in family]))


@asynccontextmanager
async def _local_store(durability: Durability) -> AsyncIterator[SqliteStore]:
    async with opened(durability) as store:
        if not isinstance(store, SqliteStore):
            raise TypeError("Only libfx.local(...) can be looked after.")
        yield store
