"""A client of the official package that the host has opened, and will close."""

from collections.abc import Callable
from typing import Any

import msgspec
from mcp import Client, ClientSession
from mcp.shared.exceptions import MCPError
from mcp_types import PaginatedRequestParams

from libfx.tools.mcp.client import MAX_PAGES, progress_line
from libfx.tools.mcp.connection import error_answer, json_of
from libfx.tools.mcp.server import Json, Listed, McpError


class Borrowed:
    def __init__(self, client: object) -> None:
        if not isinstance(client, Client | ClientSession):
            raise TypeError(f"Expected a libfx.McpClient, an mcp.Client or an mcp.ClientSession, not {client!r:.80}.")
        self._client: Any = client
        self._session = client.session if isinstance(client, Client) else client
        self.instructions = client.instructions or ""

    async def list_tools(self) -> list[Listed]:
        tools: dict[str, Listed] = {}
        cursor = None
        for _ in range(MAX_PAGES):
            page = await self._session.list_tools(params=PaginatedRequestParams(cursor=cursor))
            tools |= {tool.name: msgspec.convert(json_of(tool), Listed) for tool in page.tools}
            if (cursor := page.next_cursor) is None:
                return list(tools.values())
        raise McpError(f"The MCP server's list of tools has more than {MAX_PAGES} pages.")

    async def call_tool(self, name: str, arguments: Json, *, meta: Json, progress: Callable[[str], None]) -> Json:
        async def report(done: float, total: float | None, message: str | None) -> None:
            progress(progress_line(done, total, message))

        try:
            return json_of(await self._client.call_tool(name, arguments, progress_callback=report, meta=meta))
        except MCPError as error:
            raise error_answer(error) from None
