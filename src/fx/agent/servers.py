"""Joins MCP servers to a workspace's tools, and costs nothing where there are none."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import libfx
from fx.agent.launch import has_mcp_file
from fx.tools.bench import Bench

if TYPE_CHECKING:
    from fx.mcp.discovery import Discovery
    from fx.mcp.hub import Hub


class Servers:
    """`key` is that of the servers that a front end attached."""

    def __init__(self, bench: Bench, key: str | None, hub: Callable[[], "Hub"]) -> None:
        self._bench, self._key, self._hub = bench, key, hub
        self._discovery: Discovery | None = None
        self.look()

    def look(self) -> None:
        """The first server may have been added since."""
        root = self._bench.workspace.root
        if self._discovery is None and (self._key or has_mcp_file(root)):
            from fx.mcp.discovery import Discovery

            self._discovery = Discovery(self._bench, lambda: self._hub().roster(root, self._key))

    async def follow(self) -> None:
        if self._discovery:
            await self._discovery.roster().follow()

    def joined(self, own: list[libfx.Tool]) -> list[libfx.Tool]:
        return self._discovery.joined(own) if self._discovery else own
