"""A real Postgres server, and schemas on it that keep tests apart."""

import asyncio
import contextlib
import itertools
from urllib.parse import urlsplit

from postgres_server import FAST, PostgresServer, programs

import libfx
from support.waiting import require, require_module

_numbers = itertools.count()


def require_postgres():
    require_module("asyncpg")
    require_module("pgqueuer")
    require(str(folder / "initdb") if (folder := programs()) else "initdb")


def required_server():
    require_postgres()
    return PostgresServer(**FAST)


class Database:
    def __init__(self, dsn):
        self.dsn, self.schema = dsn, f"test_{next(_numbers)}"

    def durability(self, dsn=None, **options):
        """Each is as another process's: it shares nothing but the database."""
        return libfx.postgres(dsn or self.dsn, schema=self.schema, **options)

    def store(self, clock=None):
        from libfx.stores.postgres.server import Server
        from libfx.stores.postgres.store import PostgresStore

        return PostgresStore(Server(self.dsn, self.schema), clock)


class Relay:
    """Stands between one process and the test's server, to cut it off."""

    def __init__(self, dsn):
        self.down = False
        self.refused = 0
        """How many connections were tried while it was down."""
        self.lose_reply_to = None
        """Bytes of one request, which is carried out, though its connection ends in place of the reply."""
        self._url, self._writers, self._muted, self._tasks = urlsplit(dsn), set(), set(), set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        self.dsn = self._url._replace(netloc=f"fx@127.0.0.1:{self._server.sockets[0].getsockname()[1]}").geturl()
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()
        await asyncio.gather(*self._tasks)

    def cut(self, *, for_good=False):
        self.down = for_good
        for writer in self._writers:
            writer.close()

    def mute(self):
        """The connections that are open stay so, and pass nothing on."""
        self._muted |= self._writers

    async def _relay(self, from_client, to_client):
        self._tasks.add(asyncio.current_task())
        self.refused += self.down
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._url.port)
        self._writers |= {to_client, to_server}
        doomed = False

        async def pass_on(reader, writer):
            nonlocal doomed
            with contextlib.suppress(OSError):
                while not self.down and (data := await reader.read(1 << 16)):
                    if doomed and reader is from_server:
                        break
                    if reader is from_client and self.lose_reply_to and self.lose_reply_to in data:
                        self.lose_reply_to, doomed = None, True
                    if writer not in self._muted:
                        writer.write(data)
            to_client.close()
            to_server.close()

        await asyncio.gather(pass_on(from_client, to_server), pass_on(from_server, to_client))
