"""The store's operations, as SQL. Each inner function runs on the writer's thread, in a transaction."""

import os
from collections.abc import Callable, Sequence
from hashlib import sha256
from sqlite3 import Connection

import msgspec

from libfx.core.clock import Clock
from libfx.core.errors import FxFencedError, FxSessionNotFoundError
from libfx.core.records import Created, Damaged, Entry, Input, Record
from libfx.core.summary import SessionInfo, changes_summary, summarize
from libfx.stores.base import Lease, Query, Receipt
from libfx.stores.sqlite import rows, schema
from libfx.stores.sqlite.holders import Holders
from libfx.stores.sqlite.writer import Writer
from libfx.stores.watchers import Watchers


class SqliteStore:
    def __init__(self, folder: str, clock: Clock | None = None) -> None:
        self._folder = folder
        self._path = os.path.join(folder, "sessions.db")
        self._clock = clock or Clock()
        self._watchers = Watchers()
        self._holders = Holders(os.path.join(folder, "holders"))
        self._running: Writer | None = None
        self._inherited: list[Writer] = []

    @property
    def _writer(self) -> Writer:
        if self._running and self._running.pid != os.getpid():
            # After a fork the thread is gone, and the parent's connection must be neither used nor closed.
            self._inherited.append(self._running)
            self._running, self._holders = None, Holders(os.path.join(self._folder, "holders"))
        if self._running is None:
            self._running = Writer(self._path, self._watchers.__bool__, self._report_heads)
        return self._running

    async def submit(self, session: str, input: Input, origin: Created) -> Receipt:
        def submit(db: Connection) -> Receipt:
            key, head = _find(db, session) or self._create(db, session, origin)
            first = db.execute("SELECT position FROM inputs WHERE session = ? AND id = ?", (key, input.id))
            for [position] in first:
                return Receipt(rows.select(db, key, position - 1, position)[0], repeated=True)
            [entry] = self._add(db, key, head, 0, [input])
            db.execute("INSERT INTO inputs VALUES (?, ?, ?)", (key, input.id, entry.position))
            return Receipt(entry, repeated=False)

        receipt = await self._writer.run("sync", submit)
        self._watchers.notify(session, receipt.entry.position)
        return receipt

    async def claim(self, session: str, seconds: float) -> Lease | None:
        def claim(db: Connection) -> Lease | None:
            row = db.execute("SELECT epoch, holder, held_until FROM sessions WHERE id = ?", (session,)).fetchone()
            if row is None:
                raise FxSessionNotFoundError(session)
            epoch, holder, held_until = row
            now = self._clock.now()
            if holder and now < held_until and self._holders.is_alive(holder):
                return None
            db.execute(
                "UPDATE sessions SET epoch = ?, holder = ?, held_until = ? WHERE id = ?",
                (epoch + 1, self._holders.own(), now + seconds, session),
            )
            return Lease(session, epoch + 1)

        return await self._writer.run("write", claim)

    async def renew(self, lease: Lease, seconds: float) -> None:
        def renew(db: Connection) -> None:
            key, _ = _held(db, lease)
            db.execute("UPDATE sessions SET held_until = ? WHERE key = ?", (self._clock.now() + seconds, key))

        await self._writer.run("write", renew)

    async def append(self, lease: Lease, after: int, records: Sequence[Record], *, sync: bool) -> list[Entry]:
        def append(db: Connection) -> list[Entry]:
            key, head = _held(db, lease)
            return rows.select(db, key, after, head) + self._add(db, key, head, lease.epoch, records)

        entries = await self._writer.run("sync" if sync else "write" if records else "read", append)
        if records:
            self._watchers.notify(lease.session, entries[-1].position)
        return entries

    async def release(self, lease: Lease, after: int | None) -> bool:
        def release(db: Connection) -> bool:
            key, head = _held(db, lease)
            if after is not None and head > after:
                return False
            db.execute("UPDATE sessions SET holder = NULL, held_until = NULL WHERE key = ?", (key,))
            return True

        return await self._writer.run("write", release)

    async def read(self, session: str, after: int = 0, limit: int | None = None) -> list[Entry]:
        def read(db: Connection) -> list[Entry]:
            key, head = _find(db, session) or (0, 0)
            return rows.select(db, key, after, head if limit is None else min(head, after + limit))

        return await self._writer.run("read", read)

    def watch(self, session: str, on_head: Callable[[int], None]) -> Callable[[], None]:
        stop = self._watchers.add(session, on_head)
        self._writer.run("read", lambda _: None).cancel()  # An idle thread polls only once it has woken.
        return stop

    async def put_blob(self, session: str, data: bytes) -> str:
        def put(db: Connection) -> str:
            name = sha256(data).hexdigest()
            db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (name, data))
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
                raise schema.damaged(self._path, f"blob {name} has changed")
            return bytes(found[1]) if found else None

        return await self._writer.run("read", get)

    async def describe(self, session: str) -> SessionInfo | None:
        found = await self._select("id = ?", [session])
        return found[0] if found else None

    async def sessions(self, query: Query) -> list[SessionInfo]:
        filters = {name: getattr(query, name) for name in ("agent", "scope", "parent", "waiting_on")}
        conditions = [f"{name} = ?" for name, value in filters.items() if value is not None]
        values = [value for value in filters.values() if value is not None]
        if query.before:
            conditions.append("(updated_at, id) < (?, ?)")
            values += query.before
        where = " AND ".join(conditions) or "1"
        return await self._select(f"{where} ORDER BY updated_at DESC, id DESC LIMIT ?", [*values, query.limit])

    async def check(self) -> list[str]:
        def check(db: Connection) -> list[str]:
            problems = [problem for [problem] in db.execute("PRAGMA quick_check(5)") if problem != "ok"]
            for key, session, head in db.execute("SELECT key, id, head FROM sessions").fetchall():
                if lost := sum(isinstance(entry.record, Damaged) for entry in rows.select(db, key, 0, head)):
                    problems.append(f"session {session} has unreadable records: {lost} of {head}")
            return problems

        return await self._writer.run("read", check)

    async def close(self) -> None:
        if self._running and self._running.pid == os.getpid():
            writer, self._running = self._running, None
            holders, self._holders = self._holders, Holders(os.path.join(self._folder, "holders"))
            await writer.close()
            holders.close()

    async def _select(self, where: str, values: list[object]) -> list[SessionInfo]:
        sql = f"SELECT info FROM sessions WHERE {where}"
        return await self._writer.run("read", lambda db: [self._info(info) for [info] in db.execute(sql, values)])

    def _info(self, data: bytes) -> SessionInfo:
        try:
            return msgspec.json.decode(data, type=SessionInfo)
        except (msgspec.DecodeError, TypeError, UnicodeError):
            raise schema.damaged(self._path, "a session's summary is unreadable") from None

    def _create(self, db: Connection, session: str, origin: Created) -> tuple[int, int]:
        now = self._clock.now()
        key = db.execute("INSERT INTO sessions (id) VALUES (?)", (session,)).lastrowid or 0
        _save_info(db, key, SessionInfo(session, origin.agent, origin.parent, now, now))
        return key, len(self._add(db, key, 0, 0, [origin]))

    def _add(self, db: Connection, key: int, head: int, epoch: int, records: Sequence[Record]) -> list[Entry]:
        now = self._clock.now()
        entries = [Entry(position, epoch, now, record) for position, record in enumerate(records, head + 1)]
        if any(map(changes_summary, records)):
            [info] = db.execute("SELECT info FROM sessions WHERE key = ?", (key,)).fetchone()
            _save_info(db, key, summarize(self._info(info), entries))
        if entries:
            rows.insert(db, key, entries)
            db.execute("UPDATE sessions SET head = ? WHERE key = ?", (head + len(entries), key))
        return entries

    def _report_heads(self, db: Connection) -> None:
        for session in self._watchers.sessions():
            if found := _find(db, session):
                self._watchers.notify(session, found[1])


def _find(db: Connection, session: str) -> tuple[int, int] | None:
    """A session's key and last position."""
    row: tuple[int, int] | None = db.execute("SELECT key, head FROM sessions WHERE id = ?", (session,)).fetchone()
    return row


def _held(db: Connection, lease: Lease) -> tuple[int, int]:
    """The fence: as `_find`, for the current holder only."""
    row: tuple[int, int] | None = db.execute(
        "SELECT key, head FROM sessions WHERE id = ? AND epoch = ? AND holder IS NOT NULL",
        (lease.session, lease.epoch),
    ).fetchone()
    if row is None:
        raise FxFencedError(lease.session)
    return row


def _save_info(db: Connection, key: int, info: SessionInfo) -> None:
    db.execute(
        "UPDATE sessions SET info = ?, agent = ?, scope = ?, parent = ?, waiting_on = ?, updated_at = ? WHERE key = ?",
        (msgspec.json.encode(info), info.agent, info.scope, info.parent, info.waiting_on, info.updated_at, key),
    )
