"""Reaching the server: its address, connections to it, and what its failures mean."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar
from urllib.parse import parse_qs, urlsplit

import asyncpg
from asyncpg import Connection

from libfx.core.errors import FxStoreError
from libfx.stores.base import OutageError
from libfx.stores.postgres import schema

T = TypeVar("T")

CONNECT_SECONDS = 10
ANSWER_SECONDS = 30
POOL_SIZE = 3
# Lost connections, shutdowns, no free connection, deadlocks, and a primary that has become a standby.
_OUTAGE_STATES = ("08", "57", "53300", "40", "25006", "25P03")
# Every query here has an index, but a plan that was made while a table was empty would go on scanning it.
_SETTINGS = """
    SET search_path = "{schema}";
    SET enable_seqscan = off;
    SET plan_cache_mode = force_generic_plan;
    SET jit = off;
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '20s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
"""


class Server:
    def __init__(self, dsn: str, schema: str) -> None:
        if not isinstance(dsn, str) or not dsn.startswith(("postgresql://", "postgres://")):
            raise ValueError("dsn must be a URL, such as postgresql://user:password@host:5432/database.")
        if not isinstance(schema, str) or not re.fullmatch(r"(?!pg_)[a-z_][a-z0-9_]{0,47}", schema):
            raise ValueError("schema must be up to 48 lower-case letters, digits or '_', and start with no digit.")
        # A stray character in a password would move a part of it to where errors quote it.
        if not re.fullmatch(r"\w+://([^@/?#\[\]]*@)?[^@?#]*(\?[^@=]*(=.*)?)?", dsn):
            raise ValueError("The dsn's user or password has a character that URLs reserve. Use urllib.parse.quote.")
        url = urlsplit(dsn)
        host = url.netloc.rpartition("@")[2] or ",".join(parse_qs(url.query).get("host", ()))
        self.where = f"postgresql://{host}{url.path} (schema {schema})"
        """Holds no credential."""
        self.schema = schema
        self.reached = False
        self._dsn = dsn

    async def connect(self) -> Connection:
        db = await asyncpg.connect(self._dsn, timeout=CONNECT_SECONDS)
        with closing_on_error(db):
            async with asyncio.timeout(ANSWER_SECONDS):
                await db.execute(_SETTINGS.format(schema=self.schema))
            await schema.prepare(db, self.schema, self.where)
        self.reached = True
        return db

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except (
            asyncpg.PostgresError,
            asyncpg.InterfaceError,
            asyncpg.InternalClientError,
            OSError,
            ValueError,
        ) as error:
            cause = f"Could not use the session store {self.where}: {str(error).rstrip('.') or 'it did not answer'}."
            state = getattr(error, "sqlstate", None) or "08"  # With none, it is the connection that failed.
            is_mistake = isinstance(error, ValueError) or (not self.reached and "rejected SSL" in str(error))
            if is_mistake or not state.startswith(_OUTAGE_STATES):
                raise FxStoreError(f"{cause} Check the dsn, its role's rights, and the server's log.") from error
            advice = "Check that the server is up, then try again. An input is safe to repeat with its message id."
            raise OutageError(f"{cause} {advice}") from error

    async def patiently(self, seconds: float, attempt: Callable[[], Awaitable[T]]) -> T:
        """Ride out an outage of up to `seconds`. A server that was never reached is more likely a wrong address."""
        loop = asyncio.get_running_loop()
        pause = 0.0
        give_up_at = loop.time() + seconds
        while True:
            try:
                return await attempt()
            except OutageError:
                if not self.reached or (pause and loop.time() >= give_up_at):
                    raise
            await asyncio.sleep(pause)
            pause = min(pause * 2 + 0.02, 0.5)


class Pool:
    """For reads and blobs. asyncpg's own pool spends a query on resetting a connection after each use."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._idle: list[Connection] = []
        self._room = asyncio.Semaphore(POOL_SIZE)
        self._closed = False

    async def run(self, work: Callable[[Connection], Awaitable[T]]) -> T:
        with self._server.explaining():
            async with asyncio.timeout(ANSWER_SECONDS), self._room:
                self._idle = [db for db in self._idle if not db.is_closed()]
                db = self._idle.pop() if self._idle else await self._server.connect()
                with closing_on_error(db):
                    result = await work(db)
                self._idle.append(db)
        if self._closed:
            self.close()
        return result

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().terminate()


@contextlib.contextmanager
def closing_on_error(db: Connection) -> Iterator[None]:
    try:
        yield
    except BaseException:
        db.terminate()
        raise
