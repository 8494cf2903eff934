"""PgQueuer holds wakes and timers, gives each to one worker, and takes it back from a worker that dies.

A session that is due, held or waiting for a time has exactly one job. The transaction that changes the
session also moves or deletes the job (`schedule`, in SQL), so no worker acknowledges one, and none can
delete its successor's. That is why this calls PgQueuer's queries and not its QueueManager, which deletes
a job when its handler ends, and even when a request to retry it fails in an outage.

`schedule` relies on the table's columns and its index on `dedupe_key`, and this module on names that PgQueuer
does not export. So its minor version is pinned. To raise it, run the store's tests and the soak, and replace
`schedule` and `erase` in a migration if the table has changed.
"""

import asyncio
import contextlib
import re
import uuid
from datetime import timedelta
from importlib import metadata
from typing import TYPE_CHECKING, Any

from asyncpg import Connection
from pgqueuer import AsyncpgDriver, Queries
from pgqueuer.adapters.persistence import qb
from pgqueuer.domain.settings import DBSettings, Durability
from pgqueuer.ports.repository import EntrypointExecutionParameter
from pgqueuer.types import QueueEntrypoint, QueueManagerId

from libfx.core.errors import FxError
from libfx.stores.postgres.schema import alone

if TYPE_CHECKING:
    from libfx.stores.postgres.store import PostgresStore

LOOK_SECONDS = 1
SETTLE_SECONDS = 0.02
"""Before asking when the next timer is: the turns just taken start first, and a busy worker never needs to ask."""
# Wakes have one priority, and a pick that went by these indexes would read every sleeping session's job.
# The trigger would rouse every worker at each change, where `schedule` rouses them only for a wake that is near.
_TUNING = """
    DROP INDEX IF EXISTS pgqueuer_ep_prio_id_idx, pgqueuer_priority_id_id1_idx;
    DROP TRIGGER IF EXISTS tg_pgqueuer_changed ON pgqueuer;
    ALTER TABLE pgqueuer SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);
"""
# Given in full, so that an application's own PGQUEUER_* variables do not rename ours.
_NAMES: dict[str, Any] = {
    "prefix": "",
    "channel": "ch_pgqueuer",
    "function": "fn_pgqueuer_changed",
    "trigger": "tg_pgqueuer_changed",
    "queue_table": "pgqueuer",
    "queue_status_type": "pgqueuer_status",
    "queue_table_log": "pgqueuer_log",
    "statistics_table": "pgqueuer_statistics",
    "schedules_table": "pgqueuer_schedules",
    "durability": Durability.durable,
}


class Feed:
    """One worker's share of an agent's wakes."""

    def __init__(self, store: "PostgresStore", agent: str, lease: float) -> None:
        self._store = store
        self._agent = QueueEntrypoint(agent)
        self._lease = timedelta(seconds=min(lease, 86_400))
        self._builders = _builders(store.server.schema)
        self._id = QueueManagerId(uuid.uuid4())
        self._rung = asyncio.Event()
        self._is_upgraded = False
        self._stop_watching = store.watch(f"@{agent}", lambda *_: self._rung.set())

    async def take(self, limit: int) -> list[str]:
        self._rung.clear()
        if not self._is_upgraded:
            await self._store.use(self._upgrade)
            self._is_upgraded = True
        wanted = {self._agent: EntrypointExecutionParameter(concurrency_limit=0)}
        jobs = await self._store.use(lambda db: self._on(db).dequeue(limit, wanted, self._id, None, self._lease))
        return [job.payload.decode() for job in jobs if job.payload]

    async def wait(self) -> None:
        if await self._rings_within(SETTLE_SECONDS):
            return
        try:
            seconds = await self._store.use(self._until_next)
        except FxError:  # The next take reports it.
            seconds = LOOK_SECONDS
        await self._rings_within(seconds)

    def close(self) -> None:
        self._stop_watching()

    async def _rings_within(self, seconds: float) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._rung.wait()
        return self._rung.is_set()

    async def _until_next(self, db: Connection) -> float:
        soonest = await self._on(db).next_deferred_eta([self._agent])
        if await self._on(db).eligible_queued_work([self._agent]):  # Its time came since the last take.
            return 0
        return min(soonest.total_seconds(), LOOK_SECONDS) if soonest else LOOK_SECONDS

    async def _upgrade(self, db: Connection) -> None:
        version = metadata.version("pgqueuer")
        if _numbers(await db.fetchval("SELECT pgqueuer FROM libfx_format")) < _numbers(version):
            async with alone(db, self._store.server.schema):
                await self._on(db).upgrade()
                await db.execute(_TUNING)
                await db.execute("UPDATE libfx_format SET pgqueuer = $1", version)

    def _on(self, db: Connection) -> Queries:
        return Queries(AsyncpgDriver(db), *self._builders)


async def install(db: Connection, schema: str) -> str:
    """Returns PgQueuer's version."""
    await Queries(AsyncpgDriver(db), *_builders(schema)).install(create_schema=False)
    await db.execute(_TUNING)
    return metadata.version("pgqueuer")


def _builders(schema: str) -> tuple[qb.QueryBuilderEnvironment, qb.QueryQueueBuilder, qb.QuerySchedulerBuilder]:
    settings = DBSettings(db_schema=schema, **_NAMES)
    return qb.QueryBuilderEnvironment(settings), qb.QueryQueueBuilder(settings), qb.QuerySchedulerBuilder(settings)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]
