"""The tables: their version, and making or migrating them while other processes try to as well."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from importlib import import_module, resources
from types import ModuleType

from asyncpg import Connection

from libfx.core.errors import FxJournalVersionError, FxStoreError
from libfx.core.extras import needs

# Entry N takes a schema from format N to format N + 1. A released entry never changes.
MIGRATIONS = ["format1.sql"]


async def prepare(db: Connection, schema: str, where: str) -> None:
    """A schema that is up to date costs two queries, and needs no right to create anything."""
    if await _version(db, where) == len(MIGRATIONS):
        return
    if (encoding := db.get_settings().server_encoding) != "UTF8":
        raise FxStoreError(f"The database of {where} is in {encoding}. Use one made with `createdb -E UTF8`.")
    queue = await load_queue()
    async with alone(db, schema), db.transaction():
        if not (version := await _version(db, where)):
            if not await db.fetchval("SELECT current_schema()"):
                await db.execute(f'CREATE SCHEMA "{schema}"')
            await db.execute("CREATE TABLE libfx_format (version int NOT NULL, pgqueuer text NOT NULL)")
            await db.execute("INSERT INTO libfx_format VALUES (0, $1)", await queue.install(db, schema))
        for name in MIGRATIONS[version:]:
            await db.execute(resources.files(__package__).joinpath(name).read_text())
        await db.execute("UPDATE libfx_format SET version = $1", len(MIGRATIONS))


async def load_queue() -> ModuleType:
    """PgQueuer takes a third of a second to import, and only workers and the first set-up need it."""
    with needs("postgres", "libfx.postgres"):
        return await asyncio.to_thread(import_module, "libfx.stores.postgres.queue")


@contextlib.asynccontextmanager
async def alone(db: Connection, schema: str) -> AsyncIterator[None]:
    """Processes take turns. After an error the caller drops the connection, and the lock with it."""
    await db.execute("SELECT pg_advisory_lock(hashtext('libfx'), hashtext($1))", schema)
    yield
    await db.execute("SELECT pg_advisory_unlock_all()")


async def _version(db: Connection, where: str) -> int:
    if not await db.fetchval("SELECT to_regclass('libfx_format') IS NOT NULL"):
        return 0
    if (version := int(await db.fetchval("SELECT version FROM libfx_format"))) > len(MIGRATIONS):
        raise FxJournalVersionError(
            f"The session store {where} has format {version}, and this libfx reads up to {len(MIGRATIONS)}. "
            "Upgrade libfx."
        )
    return version
