"""Every request that libfx makes of an MCP server."""

import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Self

import msgspec

from libfx.tools.mcp.dialer import Dialer
from libfx.tools.mcp.server import Elicit, Json, Listed, McpError, McpServer

MAX_PAGES = 1000
_MIN_CACHE_SECONDS = 30


class McpClient:
    """It connects at the first request, and again at the next one if the connection has ended. Nothing is resent.

    Results are the protocol's JSON, and every failure is an McpError. `elicit(server, request)` puts a
    server's question to the user, and returns such as `{"action": "accept", "content": {...}}`.
    """

    def __init__(self, server: McpServer, *, elicit: Elicit | None = None) -> None:
        if not isinstance(server, McpServer):
            raise TypeError(f"Expected a libfx.McpServer, not {server!r:.80}.")
        self.server = server
        self._dialer = Dialer(server, elicit, self._note_change)
        self.instructions = ""
        """What the server says about itself. It is known once the tools have been listed."""
        self._tools: list[Listed] = []
        self._changes = 0
        """How often the server has said that its tools changed, or has been connected to anew."""
        self._changes_when_listed = -1
        self._fresh_until = 0.0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._dialer.close()

    @property
    def is_connected(self) -> bool:
        return bool(self._dialer.connection and self._dialer.connection.is_open)

    async def list_tools(self) -> list[Listed]:
        """Returns the same list object until the server says that its tools changed, or their time runs out."""
        connection = await self._dialer.connected()
        is_fresh = connection.listens or time.monotonic() < self._fresh_until
        if self._changes_when_listed != self._changes or not is_fresh:
            changes = self._changes
            self.instructions = connection.client.instructions or ""
            found, seconds = await self._pages("tools", "list_tools", "tools")
            tools = list({tool.name: tool for tool in msgspec.convert(found, list[Listed])}.values())
            if tools != self._tools:
                self._tools = tools
            self._changes_when_listed = changes
            self._fresh_until = time.monotonic() + max(seconds, _MIN_CACHE_SECONDS)
        return self._tools

    async def call_tool(
        self, name: str, arguments: Json, *, meta: Json | None = None, progress: Callable[[str], None] | None = None
    ) -> Json:
        try:
            await self._dialer.connected(self.server.operation_timeout)
            await self.list_tools()  # A tool's schema may say which arguments go in headers too.
        except McpError as error:  # The call itself was not sent, so its outcome is not uncertain.
            raise McpError(str(error), code=error.code if error.code == "McpUnauthorized" else None) from None

        def call(client: Any, renew: Callable[[], None]) -> Any:
            async def report(done: float, total: float | None, message: str | None) -> None:
                renew()
                if progress:
                    progress(progress_line(done, total, message))

            return client.call_tool(name, arguments, progress_callback=report, meta=meta)

        return await self._request(call)

    async def list_resources(self) -> list[Json]:
        return (await self._pages("resources", "list_resources", "resources"))[0]

    async def list_resource_templates(self) -> list[Json]:
        return (await self._pages("resources", "list_resource_templates", "resourceTemplates"))[0]

    async def read_resource(self, uri: str) -> Json:
        return await self._request(lambda client, _: client.read_resource(uri))

    async def list_prompts(self) -> list[Json]:
        return (await self._pages("prompts", "list_prompts", "prompts"))[0]

    async def get_prompt(self, name: str, arguments: Mapping[str, str] | None = None) -> Json:
        return await self._request(lambda client, _: client.get_prompt(name, dict(arguments or {})))

    async def complete(
        self, argument: str, value: str = "", *, prompt: str | None = None, template: str | None = None
    ) -> list[str]:
        """What an argument of a prompt, or a variable of a resource template, might go on to be."""
        if (prompt is None) == (template is None):
            raise TypeError("complete takes either a prompt or a template.")
        await self._dialer.connected()
        from libfx.tools.mcp.connection import completion_target

        target = completion_target(prompt, template)
        answer = await self._request(lambda client, _: client.complete(target, {"name": argument, "value": value}))
        return list(answer["completion"]["values"])

    async def sign_in(self) -> None:
        """Send the user to the server's sign-in, even if stored tokens still work."""
        authority = await self._dialer.authority() if self.server.oauth and self.server.oauth.open_url else None
        if authority is None:
            raise self._dialer.error("it has no sign-in")
        await self.list_tools()  # If it refuses that, its answer says where to sign in.
        if not authority.signed_in:
            connection = await self._dialer.connected()
            connection.watch()
            try:
                await authority.sign_in()
            except Exception as error:
                raise await self._dialer.explain(connection, error) from None

    async def sign_out(self) -> None:
        """Forget the tokens, and revoke them if the issuer allows that."""
        if authority := await self._dialer.authority():
            await authority.sign_out()

    async def _pages(self, capability: str, method: str, key: str) -> tuple[list[Json], float]:
        """Every item, and the seconds for which they hold."""
        if getattr((await self._dialer.connected()).client.server_capabilities, capability) is None:
            return [], 0
        items: list[Json] = []
        cursors: list[str | None] = [None]
        while len(cursors) <= MAX_PAGES:
            page = await self._request(lambda client, _: getattr(client, method)(cursor=cursors[-1]))
            items += page[key]
            if (cursor := page.get("nextCursor")) in cursors:
                return items, page.get("ttlMs", 0) / 1000
            cursors.append(cursor)
        raise self._dialer.error(f"its list of {capability} has more than {MAX_PAGES} pages")

    async def _request(self, ask: Callable[[Any, Callable[[], None]], Awaitable[Any]]) -> Json:
        connection = await self._dialer.connected()
        seconds = self.server.operation_timeout
        from libfx.tools.mcp.connection import json_of

        connection.watch()
        try:
            async with self._dialer.timers.limit(seconds) as renew:
                return json_of(await ask(connection.client, renew))
        except TimeoutError:
            problem = f"it did not answer within {seconds * 1000:.0f} ms (operation_timeout_ms)"
            raise self._dialer.error(problem, "McpUncertain") from None
        except Exception as error:
            raise await self._dialer.explain(connection, error) from None

    def _note_change(self) -> None:
        self._changes += 1


def dialer_of(client: McpClient) -> Dialer:
    return client._dialer


def progress_line(done: float, total: float | None, message: str | None) -> str:
    count = f"{done:g}/{total:g}" if total else f"{done:g}"
    return f"{count} {message}\n" if message else f"{count}\n"
