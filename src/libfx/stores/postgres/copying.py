"""Copies a SQLite store into Postgres. The source is only read, and a second run finishes one that was cut."""

import time
import zlib
from collections.abc import AsyncIterator
from typing import Literal

from libfx.core.errors import FxJournalInvalidError, FxJournalVersionError
from libfx.core.summary import SessionInfo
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
    entries, info = await source.read(id), await source.describe(id)
    state = await source.query("SELECT epoch, due_at FROM sessions WHERE id = ? AND head = ?", id, len(entries))
    if not (info and state) or await source.is_held(id):
        return "left", _BUSY
    if not await target.describe(id):
        for [name] in await source.query("SELECT name FROM blob_owners WHERE session = ?", id):
            if (data := await source.get_blob(id, name)) is not None:
                await target.put_blob(id, data)
        if await _adopt(target, info, rows.records(entries), *state[0]):
            return "copied", ""
    # It may have gone on since, and retention may have erased its text.
    there = await target.read(id, 0, len(entries))
    is_same = [(each.epoch, each.at) for each in there] == [(each.epoch, each.at) for each in entries]
    return ("there already", "") if is_same else ("left", _DIFFERS)


async def _adopt(target: PostgresStore, info: SessionInfo, records: object, epoch: int, due_at: float | None) -> bool:
    seconds = None if due_at is None else due_at - time.time()
    fields = {"records": records, "summary": rows.summary(info), "last_epoch": epoch, "seconds": seconds}
    return (await target.write("adopt", info.id, creates=True, **fields)).outcome == "done"


async def _copy_ledger(source: SqliteStore, target: PostgresStore, writer: int) -> None:
    """Under a writer that stands for the source, so that copying twice counts once."""
    found = await source.query("SELECT * FROM ledger")
    values = [(agent, minute, rows.indexable(model), writer, *sums) for agent, minute, model, *sums in found]
    sql = f"INSERT INTO ledger VALUES ({', '.join(f'${n}' for n in range(1, 14))}) ON CONFLICT DO NOTHING"
    await target.use(lambda db: db.executemany(sql, values))
