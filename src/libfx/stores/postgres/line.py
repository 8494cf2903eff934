"""One event loop's connection for writing and listening.

Writes that arrive during a round trip share the next one, and its transaction and its sync.
"""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import msgspec
from asyncpg import Connection
from msgspec import Struct

from libfx.core.clock import Clock
from libfx.core.errors import FxStoreError
from libfx.stores.base import OnGrowth, OutageError
from libfx.stores.postgres.server import ANSWER_SECONDS, Server, closing_on_error
from libfx.stores.watchers import Watchers

BATCH_WRITES = 256
BATCH_BYTES = 4 << 20
PING_SECONDS = 10
RECONNECT_SECONDS = 0.25


class Reply(Struct):
    outcome: Literal["done", "fenced", "outdated", "repeated", "held", "later"] = "done"
    head: int = 0
    epoch: int = 0
    rank: int = 0
    seconds: float | None = None
    revision: int | None = None
    info: str | None = None
    resent: bool = False
    """An earlier try had no answer, and may have been carried out."""


class _Write(NamedTuple):
    session: str
    data: bytes
    reply: asyncio.Future[Reply]


_decode = msgspec.json.Decoder(list[Reply]).decode


class Line:
    """Its task runs only while there is something to write, or someone to listen for."""

    def __init__(self, server: Server, test_clock: Clock | None) -> None:
        self.watchers = Watchers()
        self._server = server
        self._test_clock = test_clock
        self._db: Connection | None = None
        self._backend = 0
        """The connection's process id on the server. It cannot be asked for once the connection has dropped."""
        self._writes: deque[_Write] = deque()
        self._stirred = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._closed = False

    def write(self, op: dict[str, Any]) -> asyncio.Future[Reply]:
        """`op` is for the SQL function `operate`. Cancelling the wait does not stop the write."""
        if self._closed:
            # Not an outage, or a write that was waiting one out would open the store again.
            raise FxStoreError("The session store was closed before it answered.")
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._writes.append(_Write(op["session"], msgspec.json.encode(op), reply))
        self._stir()
        return reply

    def watch(self, topic: str, on_growth: OnGrowth) -> Callable[[], None]:
        """A topic is a session, or `@` and an agent's name for its wakes."""
        remove = self.watchers.add(topic, on_growth)
        self._stir()

        def stop() -> None:
            remove()
            if not self.watchers:
                self._stirred.set()

        return stop

    async def close(self) -> None:
        self._closed = True
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        if self._db:
            self._db.terminate()

    def _stir(self) -> None:
        self._stirred.set()
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._run())
            self._task.add_done_callback(self._abandon)

    def _abandon(self, task: asyncio.Task[None]) -> None:
        if task is self._task and task.cancelled():
            _fail(self._take_all(), OutageError("The session store was closed before it answered."))

    async def _run(self) -> None:
        while self._writes or self.watchers:
            try:
                with self._server.explaining():
                    db = self._db if self._db and not self._db.is_closed() else await self._connect()
                    await (self._flush(db) if self._writes else self._listen(db))
            except Exception as error:
                _fail(self._take_all(), error)
                await self._rest(RECONNECT_SECONDS)

    async def _connect(self) -> Connection:
        self._db = db = await self._server.connect()
        with closing_on_error(db):
            async with asyncio.timeout(ANSWER_SECONDS):
                self._backend = db.get_server_pid()
                db.add_termination_listener(lambda _: self._stirred.set())
                await db.add_listener(self._server.schema, self._hear)
                # Whatever was written while nobody listened.
                sql = "SELECT id, head FROM sessions WHERE id = ANY($1)"
                for session, head in await db.fetch(sql, self.watchers.sessions()):
                    self.watchers.notify(session, head)
        return db

    def _hear(self, _db: Connection, sender: int, _channel: str, payload: str) -> None:
        topic, _, head = payload.partition(" ")
        # The store tells of its own records, and has them at hand.
        if head.isdecimal() and (topic.startswith("@") or sender != self._backend):
            self.watchers.notify(topic, int(head))

    async def _listen(self, db: Connection) -> None:
        """Wait for work, and ping meanwhile: a connection whose other end has vanished is as quiet as an idle one."""
        if not await self._rest(PING_SECONDS):
            with closing_on_error(db):
                async with asyncio.timeout(PING_SECONDS):
                    await db.execute("SELECT")

    async def _rest(self, seconds: float) -> bool:
        """Wait until there is something to do. False if the time ran out first."""
        self._stirred.clear()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds if self.watchers else 0):
                await self._stirred.wait()
        return self._stirred.is_set() or not self.watchers

    async def _flush(self, db: Connection) -> None:
        batch: list[_Write] = []
        size = 0
        while self._writes and len(batch) < BATCH_WRITES and size < BATCH_BYTES:
            batch.append(self._writes.popleft())
            size += len(batch[-1].data)
        try:
            await self._apply(db, sorted(batch, key=lambda write: write.session))
        except BaseException:
            db.terminate()
            self._writes.extend(batch)  # To be failed with the rest.
            raise

    async def _apply(self, db: Connection, batch: list[_Write]) -> None:
        ops = b"[%s]" % b",".join(write.data for write in batch)
        now = self._test_clock.now() if self._test_clock else None
        try:
            with self._server.explaining():
                async with asyncio.timeout(ANSWER_SECONDS):
                    replies = await db.fetchval("SELECT apply($1, $2)", ops.decode(), now)
        except OutageError:
            raise
        except FxStoreError as error:  # One write that is refused must not fail the others.
            if len(batch) == 1:
                return _fail(batch, error)
            for write in batch:
                await self._apply(db, [write])
        else:
            for write, reply in zip(batch, _decode(replies), strict=True):
                if not write.reply.done():
                    write.reply.set_result(reply)

    def _take_all(self) -> list[_Write]:
        writes = list(self._writes)
        self._writes.clear()
        return writes


def _fail(writes: list[_Write], error: Exception) -> None:
    for write in writes:
        if not write.reply.done():
            write.reply.set_exception(error)
