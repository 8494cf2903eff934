"""The store's operations, as SQL. Each inner function runs on the writer's thread, in a transaction."""

import contextlib
import functools
import os
import weakref
from collections.abc import Awaitable, Callable, Sequence
from hashlib import sha256
from itertools import islice
from sqlite3 import Connection
from typing import Any

import msgspec

from libfx.core.clock import Clock
from libfx.core.errors import AgentSessionFailedError
from libfx.core.ledger import Charge, Statement, charges_in
from libfx.core.records import Damaged, Entry, Input, Record, Said
from libfx.core.session_info import SessionInfo, info_after, may_change_info
from libfx.stores.base import Lease, NextLook, OnGrowth, Query, Receipt, first_info, numbered, scope_refusal
from libfx.stores.sqlite import ledger, rows, schema, sessions
from libfx.stores.sqlite.holders import Holders
from libfx.stores.sqlite.sessions import Row
from libfx.stores.sqlite.writer import Need, Writer
from libfx.stores.watchers import Watchers


class SqliteStore:
    def __init__(self, folder: str, clock: Clock | None = None) -> None:
        self.path = os.path.join(folder, "sessions.db")
        self._clock = clock or Clock()
        self._watchers = Watchers()
        self._holders_folder = os.path.join(folder, "holders")
        self._holders = Holders(self._holders_folder)
        self._running: Writer | None = None

    @property
    def _writer(self) -> Writer:
        if self._running and self._running.pid != os.getpid():
            self._running = None  # After a fork its thread is gone.
            self._holders = Holders(self._holders_folder)
        if self._running is None:
            self._running = Writer(self.path, self._watchers.__bool__, functools.partial(_report, self._watchers))
            self._on_drop = weakref.finalize(self, _abandon, self._running, self._holders)
            self._on_drop.atexit = False
        return self._running

    async def submit(self, session: str, input: Input, origin: Sequence[Record]) -> Receipt:
        def submit(db: Connection) -> Receipt:
            found = sessions.find(db, session)
            row = found or self._create(db, session, origin)
            info = self._info(row.info)
            if found and (refusal := scope_refusal(info, input)):
                raise refusal
            if first := _find_input(db, row.key, input.id):
                return Receipt(first, repeated=True, agent=info.agent)
            if info.failure and isinstance(input, Said):
                raise AgentSessionFailedError(info.failure)
            [entry] = self._add(db, row, 0, [input])
            db.execute("INSERT INTO inputs VALUES (?, ?, ?)", (row.key, input.id, entry.position))
            due = {"at": entry.at, "key": row.key}
            db.execute("UPDATE sessions SET due_at = min(coalesce(due_at, :at), :at) WHERE key = :key", due)
            return Receipt(entry, repeated=False, agent=info.agent)

        receipt = await self._writer.run("sync", submit)
        if not receipt.repeated:
            self._watchers.notify(session, receipt.entry.position, [receipt.entry])
        return receipt

    async def find_input(self, session: str, id: str) -> Entry | None:
        def find(db: Connection) -> Entry | None:
            return _find_input(db, row.key, id) if (row := sessions.find(db, session)) else None

        return await self._writer.run("read", find)

    async def claim(
        self, session: str, seconds: float, *, delivery: str | None = None, due_only: bool = True
    ) -> Lease | NextLook:
        def claim(db: Connection) -> Lease | NextLook:
            sql = "SELECT epoch, holder, held_until, delivery, due_at, rank FROM sessions WHERE id = ? AND head > 0"
            if (found := db.execute(sql, (session,)).fetchone()) is None:
                return NextLook(None)
            epoch, holder, held_until, held_for, due_at, rank = found
            now = self._clock.now()
            redelivered = delivery is not None and delivery == held_for
            if holder and now < held_until and not redelivered and self._holders.is_alive(holder):
                return NextLook(held_until, held=True, epoch=epoch, rank=rank)
            if due_only and (due_at is None or now < due_at):
                return NextLook(due_at, epoch=epoch, rank=rank)
            db.execute(
                "UPDATE sessions SET epoch = ?, holder = ?, held_until = ?, delivery = ?, rank = 0 WHERE id = ?",
                (epoch + 1, self._holders.own(), now + seconds, delivery, session),
            )
            return Lease(session, epoch + 1)

        return await self._writer.run("write", claim)

    async def note_wake(self, session: str, epoch: int, rank: int) -> None:
        sql = "UPDATE sessions SET rank = max(rank, ?) WHERE id = ? AND epoch = ?"
        await self._writer.run("write", lambda db: db.execute(sql, (rank, session, epoch)).close())

    async def due(self, agent: str, limit: int) -> list[str]:
        def due(db: Connection) -> list[str]:
            now = self._clock.now()
            is_alive = functools.cache(self._holders.is_alive)
            found = db.execute(
                "SELECT id, holder, held_until FROM sessions WHERE agent = ? AND due_at <= ? ORDER BY due_at",
                (agent, now),
            )
            with contextlib.closing(found):
                free = (id for id, holder, until in found if not holder or until <= now or not is_alive(holder))
                return list(islice(free, limit))

        return await self._writer.run("read", due)

    async def renew(self, lease: Lease, seconds: float) -> None:
        def renew(db: Connection) -> None:
            key = sessions.held(db, lease).key
            db.execute("UPDATE sessions SET held_until = ? WHERE key = ?", (self._clock.now() + seconds, key))

        await self._writer.run("write", renew)

    def append(self, lease: Lease, after: int, records: Sequence[Record], *, sync: bool) -> Awaitable[list[Entry]]:
        need: Need = "write" if records else "read"
        if sync:
            need = "sync"
        return self._writer.run(need, self._append, lease, after, records, then=self._announce)

    async def rewrite(self, lease: Lease, entries: Sequence[Entry], blobs: Sequence[str] = ()) -> None:
        def rewrite(db: Connection) -> None:
            rows.rewrite(db, sessions.held(db, lease).key, entries)
            for name in blobs:
                sessions.disown_blobs(db, lease.session, name)

        await self._writer.run("write", rewrite)

    async def release(self, lease: Lease, after: int | None, due_at: float | None = None) -> bool:
        def release(db: Connection) -> bool:
            row = sessions.held(db, lease)
            if after is not None and row.head > after:
                return False
            db.execute("UPDATE sessions SET holder = NULL, rank = 0, due_at = ? WHERE key = ?", (due_at, row.key))
            return True

        return await self._writer.run("write", release)

    async def read(self, session: str, after: int = 0, limit: int | None = None) -> list[Entry]:
        def read(db: Connection) -> list[Entry]:
            if (row := sessions.find(db, session)) is None:
                return []
            return rows.select(db, row.key, after, row.head if limit is None else min(row.head, after + limit))

        return await self._writer.run("read", read)

    async def skim(self, session: str, kinds: tuple[type[Record], ...]) -> list[Record]:
        def skim(db: Connection) -> list[Record]:
            return rows.skim(db, row.key, row.head, kinds) if (row := sessions.find(db, session)) else []

        return await self._writer.run("read", skim)

    async def open(self, session: str) -> tuple[bytes | None, list[Entry]]:
        def open(db: Connection) -> tuple[bytes | None, list[Entry]]:
            if (row := sessions.find(db, session)) is None:
                return None, []
            sql = "SELECT position, CAST(data AS BLOB) FROM checkpoints WHERE session = ? AND position <= ?"
            position, data = db.execute(sql, (row.key, row.head)).fetchone() or (0, None)
            return data, rows.select(db, row.key, position, row.head)

        return await self._writer.run("read", open)

    async def save_checkpoint(self, lease: Lease, position: int, data: bytes) -> None:
        def save(db: Connection) -> None:
            db.execute("REPLACE INTO checkpoints VALUES (?, ?, ?)", (sessions.held(db, lease).key, position, data))

        await self._writer.run("write", save)

    async def turn_at(self, session: str, position: int) -> str | None:
        sql = (
            "SELECT id FROM turns WHERE session = (SELECT key FROM sessions WHERE id = ?) AND position <= ?"
            " ORDER BY position DESC LIMIT 1"
        )
        found = await self._writer.run("read", lambda db: db.execute(sql, (session, position)).fetchone())
        return str(found[0]) if found else None

    def watch(self, session: str, on_growth: OnGrowth) -> Callable[[], None]:
        was_idle = not self._watchers
        stop = self._watchers.add(session, on_growth)
        if was_idle:
            self._writer.run("read", lambda _: None).cancel()  # The thread polls only once it has woken.
        return stop

    async def remove(self, session: str) -> None:
        await self._writer.run("sync", lambda db: sessions.erase(db, session))
        self._watchers.notify(session, 0)

    async def put_blob(self, session: str, data: bytes) -> str:
        def put(db: Connection) -> str:
            name = sha256(data).hexdigest()
            mend = "ON CONFLICT (name) DO UPDATE SET data = excluded.data WHERE data != excluded.data"
            db.execute(f"INSERT INTO blobs VALUES (?, ?) {mend}", (name, data))
            db.execute("INSERT OR IGNORE INTO blob_owners VALUES (?, ?)", (session, name))
            return name

        return await self._writer.run("write", put)

    async def get_blob(self, session: str, name: str) -> bytes | None:
        def get(db: Connection) -> bytes | None:
            found = db.execute(
                "SELECT name, CAST(data AS BLOB) FROM blob_owners JOIN blobs USING (name)"
                " WHERE session = ? AND name BETWEEN ? AND ? LIMIT 1",
                (session, name, name + "g"),
            ).fetchone()
            if found and sha256(found[1]).hexdigest() != found[0]:
                raise schema.damaged(self.path, f"blob {name} has changed")
            return bytes(found[1]) if found else None

        return await self._writer.run("read", get)

    async def describe(self, session: str) -> SessionInfo | None:
        found = await self._select("id = ?", [session])
        return found[0] if found else None

    async def sessions(self, query: Query) -> list[SessionInfo]:
        filters = {name: getattr(query, name) for name in ("agent", "scope", "parent", "waiting_on")}
        conditions = [f"{name} = ?" for name, value in filters.items() if value is not None]
        values = [value for value in filters.values() if value is not None]
        if query.parent is None and not query.children:
            conditions.append("parent IS NULL")
        if query.before:
            conditions.append("(updated_at, id) < (?, ?)")
            values += query.before
        where = " AND ".join(conditions) or "1"
        return await self._select(f"{where} ORDER BY updated_at DESC, id DESC LIMIT ?", [*values, query.limit])

    async def statement(self, agent: str, since: float) -> Statement:
        return await self._writer.run("read", lambda db: ledger.statement(db, agent, since))

    async def enter(self, agent: str, charges: Sequence[Charge]) -> None:
        """Add to the ledger what no journal here records."""
        await self._writer.run("write", lambda db: ledger.enter(db, agent, charges))

    async def query(self, sql: str, *values: object) -> list[Any]:
        """For copying to another store what no other method shows."""
        return await self._writer.run("read", lambda db: db.execute(sql, values).fetchall())

    async def is_held(self, session: str) -> bool:
        found = await self.query("SELECT holder FROM sessions WHERE id = ? AND holder IS NOT NULL", session)
        return any(self._holders.is_alive(holder) for [holder] in found)

    async def check(self) -> list[str]:
        def check(db: Connection) -> list[str]:
            problems = [problem for [problem] in db.execute("PRAGMA quick_check(5)") if problem != "ok"]
            if problems:
                self._writer.damage = schema.damaged(self.path, problems[0])
            for key, session, head in db.execute("SELECT key, id, head FROM sessions").fetchall():
                if lost := sum(isinstance(entry.record, Damaged) for entry in rows.select(db, key, 0, head)):
                    problems.append(f"session {session} has unreadable records: {lost} of {head}")
            return problems

        return await self._writer.run("read", check)

    async def close(self) -> None:
        if self._running and self._running.pid == os.getpid():
            self._on_drop.detach()
            writer, self._running = self._running, None
            holders, self._holders = self._holders, Holders(self._holders_folder)
            await writer.close()
            holders.close()

    async def _select(self, where: str, values: list[object]) -> list[SessionInfo]:
        sql = f"SELECT info FROM sessions WHERE head > 0 AND {where}"
        return await self._writer.run("read", lambda db: [self._info(info) for [info] in db.execute(sql, values)])

    def _info(self, data: bytes) -> SessionInfo:
        try:
            return msgspec.json.decode(data, type=SessionInfo)
        except (msgspec.DecodeError, TypeError, UnicodeError):
            raise schema.damaged(self.path, "a session's summary is unreadable") from None

    def _create(self, db: Connection, session: str, origin: Sequence[Record]) -> Row:
        row = sessions.create(db, first_info(session, origin, self._clock.now()))
        rows.index_inputs(db, row.key, self._add(db, row, 0, origin))
        created_row = sessions.find(db, session)  # The origin may have changed its summary.
        assert created_row
        return created_row

    def _append(self, db: Connection, lease: Lease, after: int, records: Sequence[Record]) -> list[Entry]:
        row = sessions.held(db, lease)
        unseen = rows.select(db, row.key, after, row.head)
        added = self._add(db, row, lease.epoch, records)
        if charges := charges_in(added):
            ledger.enter(db, row.agent, charges)
        return unseen + added

    def _announce(self, entries: list[Entry], lease: Lease, _: int, records: Sequence[Record]) -> None:
        if records:
            self._watchers.notify(lease.session, entries[-1].position, entries)

    def _add(self, db: Connection, row: Row, epoch: int, records: Sequence[Record]) -> list[Entry]:
        entries = numbered(row.head, epoch, self._clock.now(), records)
        waiting = row.waiting_on not in (None, "user_message")
        if any(may_change_info(record, waiting=waiting) for record in records):
            sessions.save_info(db, row.key, info_after(self._info(row.info), entries))
        if entries:
            rows.insert(db, row.key, entries)
            db.execute("UPDATE sessions SET head = ? WHERE key = ?", (row.head + len(entries), row.key))
        return entries


def _report(watchers: Watchers, db: Connection) -> None:
    for session in watchers.sessions():
        for [head] in db.execute("SELECT head FROM sessions WHERE id = ?", (session,)):
            watchers.notify(session, head)


def _abandon(writer: Writer, holders: Holders) -> None:
    """Free the thread and the files of a store that was dropped without being closed."""
    if writer.pid == os.getpid():
        writer.abandon()
        holders.close()


def _find_input(db: Connection, key: int, id: str) -> Entry | None:
    found = db.execute("SELECT position FROM inputs WHERE session = ? AND id = ?", (key, id)).fetchone()
    return rows.select(db, key, found[0] - 1, found[0])[0] if found else None
