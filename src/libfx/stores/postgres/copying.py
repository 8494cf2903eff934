"""Copies a SQLite store into Postgres. The source is only read, and a second run finishes one that was cut."""

import time
import zlib
from collections.abc import AsyncIterator
from typing import Literal

from libfx.core.errors import FxJournalInvalidError, FxJournalVersionError
from libfx.core.ledger import Tally
from libfx.stores.base import Query
from libfx.stores.postgres import rows
from libfx.stores.postgres.store import PostgresStore
from libfx.stores.sqlite.store import SqliteStore

Outcome = Literal["copied", "there already", "left"]
_BUSY = "a process is running it; stop that process, and copy again"
_DIFFERS = "Postgres has another journal under its id; remove that session there to copy this one"


async def copy_store(source: SqliteStore, target: PostgresStore, name: str) -> AsyncIterator[tuple[str, Outcome, str]]:
    """Gives each session's id, what became of it, and why if it was left. `name` stands for the source."""
    await _copy_ledger(source, target, writer=-zlib.crc32(name.encode(errors="replace")) - 1)
    before = None
    while page := await source.sessions(Query(children=True, before=before)):
        for info in page:
            try:
                yield info.id, *await _copy_session(source, target, info.id)
            except (FxJournalInvalidError, FxJournalVersionError) as error:
                yield info.id, "left", str(error)
        before = page[-1].updated_at, page[-1].id


async def _copy_session(source: SqliteStore, target: PostgresStore, id: str) -> tuple[Outcome, str]:
    entries, info, (checkpoint, later) = await source.read(id), await source.describe(id), await source.open(id)
    state = await source.query("SELECT epoch, due_at FROM sessions WHERE id = ? AND head = ?", id, len(entries))
    if not (info and state) or await source.is_held(id):
        return "left", _BUSY
    if not await target.describe(id):
        for [name] in await source.query("SELECT name FROM blob_owners WHERE session = ?", id):
            if (data := await source.get_blob(id, name)) is not None:
                await target.put_blob(id, data)
        [(epoch, due_at)] = state
        fields = {"records": rows.records(entries), "summary": rows.summary(info), "last_epoch": epoch}
        fields |= {"seconds": due_at - time.time()} if due_at is not None else {}
        fields |= {"data": checkpoint, "position": len(entries) - len(later)} if checkpoint else {}
        if (await target.write("adopt", id, creates=True, **fields)).outcome == "done":
            return "copied", ""
    # It may have gone on since, and retention may have erased its text.
    there = await target.read(id, 0, len(entries))
    is_same = [(each.epoch, each.at) for each in there] == [(each.epoch, each.at) for each in entries]
    return ("there already", "") if is_same else ("left", _DIFFERS)


async def _copy_ledger(source: SqliteStore, target: PostgresStore, writer: int) -> None:
    """Under a writer that stands for the source, so that copying twice counts once."""
    found = await source.query("SELECT * FROM ledger")
    values = [(agent, minute, rows.indexable(model), writer, *sums) for agent, minute, model, *sums in found]
    sums = ", ".join(f"{name} = excluded.{name}" for name in Tally.__struct_fields__)
    sql = (
        f"INSERT INTO ledger VALUES ({', '.join(f'${n}' for n in range(1, 14))})"
        f" ON CONFLICT (agent, minute, model, writer) DO UPDATE SET {sums}"
    )
    await target.use(lambda db: db.executemany(sql, values))
