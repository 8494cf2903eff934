"""The store's operations. Each write is one call of the SQL function `operate`, which also moves the session's wake.

Every write but a claim waits for the disk. A server can crash while its clients live on, and they would
then be showing records that it had forgotten.

The server is told and tells only lengths of time, so no lease depends on another machine's clock.
"""

import asyncio
import contextlib
import itertools
import os
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar

import msgspec
from asyncpg import Connection

from libfx.core.clock import Clock
from libfx.core.errors import AgentSessionFailedError, FxFencedError, FxJournalInvalidError, FxSessionNotFoundError
from libfx.core.ledger import Charge, Statement, Tally, charges_in
from libfx.core.records import Damaged, Entry, Input, Record, Said
from libfx.core.session_info import SessionInfo, info_after
from libfx.stores.base import Lease, NextLook, OnGrowth, Query, Receipt, WakeFeed, first_info, numbered, scope_refusal
from libfx.stores.postgres import rows
from libfx.stores.postgres.line import Line, Reply
from libfx.stores.postgres.schema import load_queue
from libfx.stores.postgres.server import Pool, Server
from libfx.stores.rows import start_of

T = TypeVar("T")

CALLER_SECONDS = 2
"""How long a caller waits out an outage before it gets the error. A holder waits for as long as its lease."""
REMEMBERED_SUMMARIES = 4096
_OF_SESSION = f"SELECT {rows.FIELDS} FROM records r WHERE session = (SELECT key FROM sessions WHERE id = $1)"


class _Known(NamedTuple):
    """A summary as it was last seen. The server refuses a write that was worked out from an older one."""

    revision: int
    info: SessionInfo


class _Connections(NamedTuple):
    line: Line
    pool: Pool
    summaries: dict[str, _Known]
    closer: AsyncGenerator[None, None]


class PostgresStore:
    """A wake for an input is held back for `head_start` seconds. A `clock` also stands in for the database's."""

    def __init__(self, server: Server, clock: Clock | None = None, *, lease: float = 15, head_start: float = 0) -> None:
        self.server = server
        self._clock = clock or Clock()
        self._test_clock = clock
        self._lease = lease
        self._head_start = head_start
        self._serials = itertools.count(1)
        self._by_loop: dict[tuple[int, asyncio.AbstractEventLoop], _Connections] = {}

    async def submit(self, session: str, input: Input, origin: Sequence[Record]) -> Receipt:
        """Worked out from the summary as last seen, and again from the server's if that one is outdated."""
        now = self._clock.now()
        known = self._here.summaries.get(session)
        resent = False
        while True:
            op: dict[str, object] = {"input": input.id, "revision": known.revision if known else 0}
            records, info, refusal = _plan(session, input, origin, known, now)
            if info:  # Else it only asks whether the input is stored already.
                entries = numbered(0, 0, now, records)
                info = info_after(info, entries)
                op |= {"records": rows.records(entries), "head_start": self._head_start}
                if known is None:
                    op["creates"] = True
                if known is None or info is not known.info:
                    op["summary"] = rows.summary(info)
            reply = await self.write("submit", session, **op)
            resent = resent or reply.resent
            if reply.outcome == "done" and info:
                self._remember(session, reply, info)
                entries = numbered(reply.head - len(records), 0, now, records)
                self._here.line.watchers.notify(session, reply.head, entries[-1:])
                return Receipt(entries[-1], repeated=False, agent=info.agent)
            was, known = known, self._remember(session, reply)
            if known and (foreign := scope_refusal(known.info, input)):
                raise foreign
            if reply.outcome == "repeated" and known:
                if (first := await self.find_input(session, input.id)) is None:
                    raise FxJournalInvalidError(f"The input {input.id} of session {session} is damaged or was removed.")
                is_own = resent and first.at == now  # An earlier try of this very call stored it.
                return Receipt(first, repeated=not is_own, agent=known.info.agent)
            if refusal and was == known:
                raise refusal

    async def find_input(self, session: str, id: str) -> Entry | None:
        found = await self.fetch(f"{_OF_SESSION} AND input = $2", session, rows.indexable(id))
        return rows.entry(*found[0]) if found else None

    async def claim(
        self, session: str, seconds: float, *, delivery: str | None = None, due_only: bool = True
    ) -> Lease | NextLook:
        nonce = int.from_bytes(os.urandom(7))
        terms = {"seconds": seconds, "delivery": rows.digest(delivery), "due_only": due_only}
        reply = await self.write("claim", session, nonce=nonce, **terms)
        if reply.outcome == "done":
            self._remember(session, reply)
            return Lease(session, reply.epoch, nonce)
        at = None if reply.seconds is None else self._clock.now() + reply.seconds
        return NextLook(at, held=reply.outcome == "held", epoch=reply.epoch, rank=reply.rank)

    async def note_wake(self, session: str, epoch: int, rank: int) -> None:
        await self.write("note_wake", session, as_of=epoch, rank=rank)

    async def due(self, agent: str, limit: int) -> list[str]:
        now = "coalesce($3, date_part('epoch', now()))"
        sql = (
            'SELECT s.id FROM pgqueuer JOIN sessions s ON s.id = dedupe_key COLLATE "C"'
            f" WHERE entrypoint = $1 AND status = 'queued' AND execute_after <= to_timestamp({now})"
            f" AND due_at <= {now} ORDER BY due_at LIMIT $2"
        )
        return [id for [id] in await self.fetch(sql, agent, limit, self._test_clock and self._test_clock.now())]

    async def feed(self, agent: str) -> WakeFeed:
        feed: WakeFeed = (await load_queue()).Feed(self, agent, self._lease)
        return feed

    async def hasten(self, session: str) -> None:
        await self.write("hasten", session)

    async def renew(self, lease: Lease, seconds: float) -> None:
        await self.write("renew", lease, seconds=seconds)

    async def append(self, lease: Lease, after: int, records: Sequence[Record], *, sync: bool) -> list[Entry]:
        session = lease.session
        here = self._here
        known = here.summaries.get(session)
        added = numbered(after, lease.epoch, self._clock.now(), records)
        fixed = {"serial": next(self._serials), "records": rows.records(added)} if added else {}
        while True:
            op = dict(fixed)
            info = known and info_after(known.info, added)
            if not known or not info:
                op["revision"] = -1  # No revision matches, so the server answers with its summary.
            elif info is not known.info:
                op |= {"revision": known.revision, "summary": rows.summary(info)}
            if info and (charges := charges_in(added)):
                op["charges"] = rows.charges(info.agent, charges)
            reply = await self.write("append", lease, **op)
            if reply.outcome != "outdated":
                break
            known = self._remember(session, reply)
        if "summary" in op:
            self._remember(session, reply, info if reply.outcome == "done" else None)
        if reply.outcome != "done" or reply.head != after + len(added):
            added = await self._read(session, after, reply.head - after, self._lease) if reply.head > after else []
        if records:
            here.line.watchers.notify(session, reply.head, added)
        return added

    async def rewrite(self, lease: Lease, entries: Sequence[Entry], blobs: Sequence[str] = ()) -> None:
        records = dict(zip((entry.position for entry in entries), rows.records(entries), strict=True))
        await self.write("rewrite", lease, records=records, blobs=blobs)

    async def release(self, lease: Lease, after: int | None, due_at: float | None = None) -> bool:
        seconds = None if due_at is None else due_at - self._clock.now()
        return (await self.write("release", lease, after=after, seconds=seconds)).outcome != "outdated"

    async def read(self, session: str, after: int = 0, limit: int | None = None) -> list[Entry]:
        return await self._read(session, after, 1 << 62 if limit is None else limit, CALLER_SECONDS)

    async def skim(self, session: str, kinds: tuple[type[Record], ...]) -> list[Record]:
        starts = [start_of(kind).decode() for kind in kinds]
        found = await self.fetch(f"{_OF_SESSION} AND body ^@ ANY($2) ORDER BY position", session, starts)
        return [entry.record for row in found if (entry := rows.entry(*row)) and isinstance(entry.record, kinds)]

    async def open(self, session: str) -> tuple[bytes | None, list[Entry]]:
        # The checkpoint has a row of its own, so that it is sent once.
        found = await self.fetch(
            "WITH s AS (SELECT key, head, coalesce(position, 0) AS after, data"
            " FROM sessions LEFT JOIN checkpoints ON session = key WHERE id = $1)"
            " SELECT 0, 0, 0, 0, '', after, head, data FROM s UNION ALL"
            f" SELECT {rows.FIELDS}, NULL, NULL, NULL FROM s JOIN records r ON session = key AND position > after",
            session,
        )
        after, head, data = next((row[5:] for row in found if not row[0]), (0, 0, None))
        return data, rows.entries(found, after, head)

    async def save_checkpoint(self, lease: Lease, position: int, data: bytes) -> None:
        await self.write("save_checkpoint", lease, position=position, data=data)

    async def turn_at(self, session: str, position: int) -> str | None:
        found = await self.fetch(
            "SELECT turn FROM records WHERE session = (SELECT key FROM sessions WHERE id = $1)"
            " AND position <= $2 AND turn IS NOT NULL ORDER BY position DESC LIMIT 1",
            session,
            min(position, 1 << 62),
        )
        return str(found[0][0]) if found else None

    def watch(self, session: str, on_growth: OnGrowth) -> Callable[[], None]:
        return self._here.line.watch(session, on_growth)

    async def remove(self, session: str) -> None:
        await self.write("remove", session)
        self._here.line.watchers.notify(session, 0)

    async def put_blob(self, session: str, data: bytes) -> str:
        name = sha256(data).hexdigest()
        mend = "ON CONFLICT (session, name) DO UPDATE SET data = $3 WHERE b.data != $3"
        sql = f"INSERT INTO blobs AS b VALUES ($1, $2, $3) {mend}"
        await self.fetch(sql, session, name, data, seconds=self._lease)  # It may be the result of a call that has run.
        return name

    async def get_blob(self, session: str, name: str) -> bytes | None:
        sql = "SELECT name, data FROM blobs WHERE session = $1 AND name BETWEEN $2 AND $2 || 'g' LIMIT 1"
        for whole_name, data in await self.fetch(sql, session, name, seconds=self._lease):
            if sha256(data).hexdigest() != whole_name:
                raise FxJournalInvalidError(f"The blob {name} in {self.server.where} has changed. Restore a backup.")
            return bytes(data)
        return None

    async def describe(self, session: str) -> SessionInfo | None:
        found = await self.fetch("SELECT info FROM sessions WHERE id = $1 AND head > 0", rows.indexable(session))
        return rows.info(found[0][0]) if found else None

    async def sessions(self, query: Query) -> list[SessionInfo]:
        filters = {name: getattr(query, name) for name in ("agent", "parent", "waiting_on")}
        filters["scope"] = rows.digest(query.scope)
        given = {name: rows.indexable(value) for name, value in filters.items() if value is not None}
        conditions = ["updated_at IS NOT NULL", *(f"{name} = ${n}" for n, name in enumerate(given, 2))]
        if query.parent is None and not query.children:
            conditions.append("parent IS NULL")
        if before := query.before and (query.before[0], rows.indexable(query.before[1])):
            conditions.append(f"(updated_at, id) < (${len(given) + 2}, ${len(given) + 3})")
        sql = f"SELECT info FROM sessions WHERE {' AND '.join(conditions)} ORDER BY updated_at DESC, id DESC LIMIT $1"
        return [rows.info(text) for [text] in await self.fetch(sql, query.limit, *given.values(), *before or ())]

    async def statement(self, agent: str, since: float) -> Statement:
        *counts, cost = Tally.__struct_fields__
        sums = ", ".join([*(f"sum({count})::bigint" for count in counts), f"sum({cost})"])
        sql = f"SELECT model, {sums} FROM ledger WHERE agent = $1 AND minute >= $2 GROUP BY 1"
        models = {model: Tally(*sums) for model, *sums in await self.fetch(sql, agent, int(since // 60))}
        [[first]] = await self.fetch("SELECT min(minute) * 60 FROM ledger WHERE agent = $1", agent)
        return Statement(models, first)

    async def enter(self, agent: str, charges: Sequence[Charge]) -> None:
        data = msgspec.json.encode(rows.charges(agent, charges)).decode()
        await self._here.pool.run(lambda db: db.execute("SELECT charge($1)", data))  # Twice would count twice.

    async def check(self) -> list[str]:
        problems = []
        for session, head in await self.fetch("SELECT id, head FROM sessions WHERE head > 0"):
            if lost := sum(isinstance(entry.record, Damaged) for entry in await self.read(session)):
                problems.append(f"session {session} has unreadable records: {lost} of {head}")
        return problems

    async def close(self) -> None:
        """Other loops close their own, once those are dropped. A forked child leaves its parent's alone."""
        here = self._by_loop.pop((os.getpid(), asyncio.get_running_loop()), None)
        self._by_loop = {key: each for key, each in list(self._by_loop.items()) if key[0] != os.getpid()}
        if here:
            await here.closer.aclose()

    async def write(self, do: str, to: Lease | str, **fields: object) -> Reply:
        """Have the SQL function `operate` do one thing. Each is safe to send again, after a lost connection."""
        if isinstance(to, Lease):
            op = {"do": do, "session": to.session, "epoch": to.epoch, "nonce": to.nonce, **fields}
            seconds = self._lease
        else:
            op = {"do": do, "session": to, **fields}
            seconds = min(CALLER_SECONDS, self._lease)
        line = self._here.line
        tries = 0

        def send() -> Awaitable[Reply]:
            nonlocal tries
            tries += 1
            return line.write(op)

        reply = await self.server.patiently(seconds, send)
        reply.resent = tries > 1
        # A release that is sent again may be fenced by its own first try.
        if reply.outcome == "fenced" and not (reply.resent and do == "release"):
            raise FxFencedError
        return reply

    async def fetch(self, sql: str, *values: object, seconds: float = CALLER_SECONDS) -> list[Any]:
        found: list[Any] = await self.use(lambda db: db.fetch(sql, *values), seconds)
        return found

    async def use(self, work: Callable[[Connection], Awaitable[T]], seconds: float = CALLER_SECONDS) -> T:
        return await self.server.patiently(min(seconds, self._lease), lambda: self._here.pool.run(work))

    async def _read(self, session: str, after: int, limit: int, seconds: float) -> list[Entry]:
        sql = (
            f"SELECT {rows.FIELDS}, head FROM sessions s"
            " LEFT JOIN records r ON session = key AND position > $2 AND position <= $3 WHERE id = $1"
        )
        after, through = min(after, 1 << 62), min(after + limit, 1 << 62)
        found = await self.use(lambda db: db.fetch(sql, session, after, through), seconds)
        return rows.entries(found, after, min(found[0]["head"], through)) if found else []

    def _remember(self, session: str, reply: Reply, info: SessionInfo | None = None) -> _Known | None:
        summaries = self._here.summaries
        summaries.pop(session, None)
        if reply.revision is None:
            return None
        if info is None:
            if not reply.info:
                return None
            info = rows.info(reply.info)
        if len(summaries) >= REMEMBERED_SUMMARIES:
            del summaries[next(iter(summaries))]
        summaries[session] = known = _Known(reply.revision, info)
        return known

    @property
    def _here(self) -> _Connections:
        """This event loop's connections. Each belongs to one loop, of one process."""
        key = os.getpid(), asyncio.get_running_loop()
        if here := self._by_loop.get(key):
            return here
        for pid, loop in list(self._by_loop):
            if pid == os.getpid() and loop.is_closed():
                self._by_loop.pop((pid, loop), None)
        line = Line(self.server, self._test_clock)
        pool = Pool(self.server)
        here = self._by_loop[key] = _Connections(line, pool, {}, _closer(line, pool))
        with contextlib.suppress(StopIteration):
            here.closer.asend(None).send(None)  # Run it to its `yield`, so that the loop knows of it.
        return here


async def _closer(line: Line, pool: Pool) -> AsyncGenerator[None, None]:
    """Closes the connections. The event loop finishes a started generator when that is dropped, or the loop ends."""
    try:
        yield
    finally:
        pool.close()
        await line.close()


def _plan(
    session: str, input: Input, origin: Sequence[Record], known: _Known | None, now: float
) -> tuple[list[Record], SessionInfo | None, Exception | None]:
    """What to store and the summary that it follows, or else why not, if the session is as it was last seen."""
    if known and (foreign := scope_refusal(known.info, input)):
        return [], None, foreign
    if known and known.info.failure and isinstance(input, Said):
        return [], None, AgentSessionFailedError(known.info.failure)
    if known:
        return [input], known.info, None
    try:
        return [*origin, input], first_info(session, origin, now), None
    except FxSessionNotFoundError as error:
        return [], None, error
