"""Keeps one connection to a server: opens it on need, opens another once it has ended, and says why it could not."""

import asyncio
import contextlib
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from libfx.tools.mcp.server import STATELESS, Elicit, Json, McpError, McpServer
from libfx.tools.mcp.timers import Timers

if TYPE_CHECKING:
    from libfx.tools.mcp.link import Authority, Link
    from libfx.tools.mcp.process import Guard


class Connector:
    def __init__(self, server: McpServer, elicit: Elicit | None, on_change: Callable[[], None]) -> None:
        self.server = server
        self.timers = Timers()
        self.link: Link | None = None
        self.failure: McpError | None = None
        """Why the last start failed. It stays until one succeeds."""
        self.guard: Callable[[], Guard | None] = lambda: None
        self.redact: Callable[[str], str] = str
        self._elicit, self._on_change = elicit, on_change
        self._authority: Authority | None = None
        self._starting: asyncio.Task[Link] | None = None

    async def connected(self, time_left: float = float("inf")) -> "Link":
        """Callers share one start, which goes on if they are cancelled. Raises McpError."""
        if self.link and self.link.is_open:
            return self.link
        if self._starting is None or self._starting.done():
            self._starting = asyncio.create_task(self._start(time_left))
            self._starting.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.wait([starting := self._starting])
        if starting.cancelled():
            raise self.error("its client was closed")
        return starting.result()

    async def close(self) -> None:
        if self._starting and self._starting.cancel():
            await asyncio.wait([self._starting])
        if self.link:
            await self.link.close()

    async def authority(self) -> "Authority | None":
        module = await asyncio.to_thread(import_module, "libfx.tools.mcp.link")
        if self._authority is None and self.server.url and self.server.oauth:
            try:
                self._authority = module.Authority(self.server.url, self.server.oauth, self.timers)
            except ValueError as error:
                raise self.error(str(error)) from None
        return self._authority

    def error(self, problem: str, code: str | None = None) -> McpError:
        return McpError(f"MCP server {self.server.name}: {problem.removesuffix('.')}.", code=code)

    async def explain(self, link: "Link", error: Exception, when: str = "") -> McpError:
        found = link.explain(error)
        problem = self._safe(str(found))
        if link.process and link.process.ending:
            await link.close()
            problem = f"it {link.process.ending}{when}"
        explained = self.error(problem + self._stderr(link) * (not link.is_open), found.code)
        explained.data = found.data
        return explained

    async def _start(self, time_left: float) -> "Link":
        try:
            authority = await self.authority()
            if self.link:
                await self.link.close()
            self.link = await self._launches(min(time_left, self.server.startup_timeout), authority)
        except McpError as error:
            self.failure = error
            raise
        self.failure = None
        self._on_change()
        return self.link

    async def _launches(self, budget: float, authority: "Authority | None") -> "Link":
        """A program that fails under the stateless protocol's probe is started again without it."""
        from libfx.tools.mcp.link import Link

        server, earlier, closed_at = self.server, "", set[bool]()
        probes = [True, False] if server.protocol_version in (None, STATELESS) and server.type != "sse" else [False]
        launches = 1 + server.restart_limit if server.command else 1
        link = None
        try:
            async with self.timers.limit(budget):
                for number in range(max(launches, len(probes))):
                    link, probe = Link(server, self.guard(), self._on_change), probes[number % len(probes)]
                    may_restart = number + 1 < launches
                    try:
                        await self._open(link, probe, authority, budget / 2 if probe and may_restart else None)
                        return link
                    except _Stalled:
                        await link.close()
                    except Exception as error:
                        failure = await self.explain(link, error, " before it answered initialize")
                        await link.close()
                        has_closed = bool(link.process and link.process.ending)
                        closed_at |= {probe} if has_closed else set()
                        if closed_at == set(probes) or not (may_restart or (has_closed and probe)):
                            break
                        earlier = f". At an earlier launch, {str(failure).partition(': ')[2]}" * has_closed
        except BaseException as error:
            if link:
                await link.close()
            if not (link and isinstance(error, TimeoutError)):
                raise
            key = " (startup_timeout_ms)" * (budget == server.startup_timeout)
            raise self.error(
                f"it did not start within {budget * 1000:.0f} ms{key}{self._stderr(link)}{earlier}"
            ) from None
        raise McpError(str(failure), code=failure.code if failure.code == "McpUnauthorized" else None)

    async def _open(self, link: "Link", probe: bool, authority: "Authority | None", patience: float | None) -> None:
        elicit = self._ask_person if self._elicit else None
        link.watch()
        opening = asyncio.create_task(link.open(probe=probe, elicit=elicit, authority=authority))
        try:
            if (await asyncio.wait([opening], timeout=patience))[1] and link.process and link.process.has_read:
                raise _Stalled
            await opening
        finally:
            opening.cancel()

    async def _ask_person(self, server: str, request: Json) -> Json:
        assert self._elicit
        with self.timers.paused(), contextlib.suppress(Exception):
            return await self._elicit(server, request)
        return {"action": "cancel"}

    def _stderr(self, link: "Link") -> str:
        said = self._safe(link.process.stderr) if link.process else ""
        return f"; stderr: {said}" if said else ""

    def _safe(self, text: str) -> str:
        from libfx.tools.mcp.words import safe_line

        given = [
            *self.server.environment.values(),
            *(each.split()[-1] for each in self.server.headers.values() if each.strip()),
        ]
        return safe_line(text, [each for each in given if each and not each.startswith("/")], self.redact)


class _Stalled(Exception):
    """It read the probe, and has not answered."""
