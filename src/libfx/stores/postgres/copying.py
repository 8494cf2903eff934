"""Copies a SQLite store into Postgres. The source is only read, and a second run finishes one that was cut."""

import asyncio
import time
import zlib
from collections.abc import AsyncIterator
from typing import Literal

from libfx.core.errors import FxError
from libfx.core.ledger import Tally
from libfx.stores.base import OutageError
from libfx.stores.postgres import rows
from libfx.stores.postgres.store import PostgresStore
from libfx.stores.sqlite.store import SqliteStore

Outcome = Literal["copied", "there already", "left"]
MAX_BYTES = 250_000_000
"""A journal goes in one statement, so that it arrives whole, and a jsonb value holds at most 256 MiB."""
_SIZE = "SELECT total(length(body)) FROM records WHERE session = (SELECT key FROM sessions WHERE id = ?)"
_BUSY = "a process is running it; stop that process, and copy again"
_DIFFERS = "Postgres has another journal under its id; remove that session there to copy this one"


async def copy_store(source: SqliteStore, target: PostgresStore) -> AsyncIterator[tuple[str, Outcome, str]]:
    """Gives each session's id, what became of it, and why if it was left."""
    await _copy_ledger(source, target)
    wakes = []
    for id, due_at in await source.query("SELECT id, due_at FROM sessions WHERE head > 0"):
        try:
            outcome, reason = await _copy_session(source, target, id)
        except OutageError:
            raise
        except FxError as error:
            outcome, reason = "left", str(error)
        if outcome != "left" and due_at is not None:
            wakes.append(id)
        yield id, outcome, reason
    # Last, or a worker could go on with a parent whose subagents were yet to come, and start them again.
    await asyncio.gather(*map(target.hasten, wakes))


async def _copy_session(source: SqliteStore, target: PostgresStore, id: str) -> tuple[Outcome, str]:
    [[size]] = await source.query(_SIZE, id)
    if size > MAX_BYTES:
        return "left", f"its records pass {MAX_BYTES // 10**6} MB, the most that can be copied; open it where it is"
    entries = await source.read(id)
    info = await source.describe(id)
    checkpoint, later = await source.open(id)
    state = await source.query("SELECT epoch, due_at FROM sessions WHERE id = ? AND head = ?", id, len(entries))
    if not (info and state) or await source.is_held(id):
        return "left", _BUSY
    if not await target.describe(id):
        for [name] in await source.query("SELECT name FROM blob_owners WHERE session = ?", id):
            if (data := await source.get_blob(id, name)) is not None:
                await target.put_blob(id, data)
        [(epoch, due_at)] = state
        fields = {"records": rows.records(entries), "summary": rows.summary(info), "last_epoch": epoch}
        if due_at is not None:
            fields["seconds"] = due_at - time.time()
        if checkpoint:
            fields |= {"data": checkpoint, "position": len(entries) - len(later)}
        if (await target.write("adopt", id, creates=True, **fields)).outcome == "done":
            return "copied", ""
    # It may have gone on since, and retention may have erased its text.
    there = await target.read(id, 0, len(entries))
    is_same = [(each.epoch, each.at) for each in there] == [(each.epoch, each.at) for each in entries]
    return ("there already", "") if is_same else ("left", _DIFFERS)


async def _copy_ledger(source: SqliteStore, target: PostgresStore) -> None:
    """Under a writer that stands for the source, so that copying twice counts once, and two sources add up."""
    # Its path would not do: a folder can move, and two machines can have the same one.
    first = await source.query("SELECT at, checksum FROM records ORDER BY session, position LIMIT 1")
    writer = -zlib.crc32(repr(first).encode()) - 1
    found = await source.query("SELECT * FROM ledger")
    values = [(agent, minute, rows.indexable(model), writer, *sums) for agent, minute, model, *sums in found]
    sums = ", ".join(f"{name} = excluded.{name}" for name in Tally.__struct_fields__)
    sql = (
        f"INSERT INTO ledger VALUES ({', '.join(f'${n}' for n in range(1, 14))})"
        f" ON CONFLICT (agent, minute, model, writer) DO UPDATE SET {sums}"
    )
    await target.use(lambda db: db.executemany(sql, values))
