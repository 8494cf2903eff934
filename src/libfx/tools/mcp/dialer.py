"""Keeps one connection to a server: opens it when needed, reopens it once it has ended, and explains failures."""

import asyncio
import contextlib
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from libfx.tools.mcp.server import STATELESS, Elicit, Json, McpError, McpServer
from libfx.tools.mcp.timers import Timers

if TYPE_CHECKING:
    from libfx.tools.mcp.connection import Authority, Connection
    from libfx.tools.mcp.process import Guard


class Dialer:
    def __init__(self, server: McpServer, elicit: Elicit | None, on_change: Callable[[], None]) -> None:
        self.server = server
        self.timers = Timers()
        self.connection: Connection | None = None
        self.failure: McpError | None = None
        """Why the last start failed. It stays until one succeeds."""
        self.guard: Callable[[], Guard | None] = lambda: None
        self.redact: Callable[[str], str] = str
        self._elicit = elicit
        self._on_change = on_change
        self._authority: Authority | None = None
        self._starting: asyncio.Task[Connection] | None = None

    async def connected(self, time_left: float = float("inf")) -> "Connection":
        """Callers share one start, which goes on if they are cancelled. Raises McpError."""
        if self.connection and self.connection.is_open:
            return self.connection
        if self._starting is None or self._starting.done():
            self._starting = asyncio.create_task(self._start(time_left))
            self._starting.add_done_callback(lambda task: task.cancelled() or task.exception())
        starting = self._starting
        await asyncio.wait([starting])
        if starting.cancelled():
            raise self.error("its client was closed")
        return starting.result()

    async def close(self) -> None:
        if self._starting and self._starting.cancel():
            await asyncio.wait([self._starting])
        if self.connection:
            await self.connection.close()

    async def authority(self) -> "Authority | None":
        module = await asyncio.to_thread(import_module, "libfx.tools.mcp.connection")
        if self._authority is None and self.server.url and self.server.oauth:
            try:
                self._authority = module.Authority(self.server.url, self.server.oauth, self.timers)
            except ValueError as error:
                raise self.error(str(error)) from None
        return self._authority

    def error(self, problem: str, code: str | None = None) -> McpError:
        return McpError(f"MCP server {self.server.name}: {problem.removesuffix('.')}.", code=code)

    async def explain(self, connection: "Connection", error: Exception, when: str = "") -> McpError:
        found = connection.explain(error)
        problem = self._safe(str(found))
        if connection.process and connection.process.ending:
            await connection.close()
            problem = f"it {connection.process.ending}{when}"
        if not connection.is_open:
            problem += self._stderr(connection)
        explained = self.error(problem, found.code)
        explained.data = found.data
        return explained

    async def _start(self, time_left: float) -> "Connection":
        try:
            authority = await self.authority()
            if self.connection:
                await self.connection.close()
            self.connection = await self._launch(min(time_left, self.server.startup_timeout), authority)
        except McpError as error:
            self.failure = error
            raise
        self.failure = None
        self._on_change()
        return self.connection

    async def _launch(self, budget: float, authority: "Authority | None") -> "Connection":
        """Connect within `budget` seconds. Tries offer the stateless protocol and the older one in turn."""
        from libfx.tools.mcp.connection import Connection

        server = self.server
        probes = [True, False] if server.protocol_version in (None, STATELESS) and server.type != "sse" else [False]
        launches = 1 + server.restart_limit if server.command else 1
        exited_under: set[bool] = set()  # The values of `probe` at which the program ended.
        earlier = ""
        connection = None
        try:
            async with self.timers.limit(budget):
                for number in range(max(launches, len(probes))):
                    connection = Connection(server, self.guard(), self._on_change)
                    probe = probes[number % len(probes)]
                    may_restart = number + 1 < launches
                    patience = budget / 2 if probe and may_restart else None
                    try:
                        await self._open(connection, authority, probe=probe, patience=patience)
                        return connection
                    except _Stalled:
                        await connection.close()
                    except Exception as error:
                        failure = await self.explain(connection, error, " before it answered initialize")
                        await connection.close()
                        has_exited = bool(connection.process and connection.process.ending)
                        if has_exited:
                            exited_under.add(probe)
                        if exited_under == set(probes) or not (may_restart or (has_exited and probe)):
                            break
                        earlier = f". At an earlier launch, {str(failure).partition(': ')[2]}" if has_exited else ""
        except BaseException as error:
            if connection:
                await connection.close()
            if not (connection and isinstance(error, TimeoutError)):
                raise
            setting = " (startup_timeout_ms)" if budget == server.startup_timeout else ""
            problem = f"it did not start within {budget * 1000:.0f} ms{setting}"
            raise self.error(problem + self._stderr(connection) + earlier) from None
        raise McpError(str(failure), code=failure.code if failure.code == "McpUnauthorized" else None)

    async def _open(
        self, connection: "Connection", authority: "Authority | None", *, probe: bool, patience: float | None
    ) -> None:
        elicit = self._ask_person if self._elicit else None
        connection.watch()
        opening = asyncio.create_task(connection.open(probe=probe, elicit=elicit, authority=authority))
        try:
            await asyncio.wait([opening], timeout=patience)
            if not opening.done() and connection.process and connection.process.has_read:
                raise _Stalled
            await opening
        finally:
            opening.cancel()

    async def _ask_person(self, server: str, request: Json) -> Json:
        assert self._elicit
        with self.timers.paused(), contextlib.suppress(Exception):
            return await self._elicit(server, request)
        return {"action": "cancel"}

    def _stderr(self, connection: "Connection") -> str:
        said = self._safe(connection.process.stderr) if connection.process else ""
        return f"; stderr: {said}" if said else ""

    def _safe(self, text: str) -> str:
        """Text from the server, without the values that it was given. Paths are no secret, and help to explain."""
        from libfx.tools.mcp.words import safe_line

        tokens = [value.split()[-1] for value in self.server.headers.values() if value.strip()]
        values = [*self.server.environment.values(), *tokens]
        return safe_line(text, [value for value in values if value and not value.startswith("/")], self.redact)


class _Stalled(Exception):
    """The program has read the stateless protocol's probe, and has not answered it."""
