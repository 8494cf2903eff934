"""Joins MCP servers and connectors to a workspace's tools, and costs nothing where there are none."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import libfx
from fx.config.profile import profile_path
from fx.tools.bench import Bench

if TYPE_CHECKING:
    from fx.mcp.discovery import Discovery
    from fx.mcp.hub import Hub
    from fx.tools.connectors import Connectors


class ExternalTools:
    """`hub` gives a folder's MCP hub, or None if it has no servers."""

    def __init__(self, bench: Bench, hub: Callable[[str], "Hub | None"]) -> None:
        self._bench = bench
        self._hub = hub
        self._discovery: Discovery | None = None
        self._connectors: Connectors | None = None
        self.look()

    def look(self) -> None:
        """Read the configuration again: the first server may have been added since, and any connector changed."""
        root = self._bench.workspace.root
        if self._discovery is None and (hub := self._hub(root)):
            from fx.mcp.discovery import Discovery

            self._discovery = Discovery(self._bench, lambda: hub.roster(root))
        if self._connectors or any(map(os.path.isdir, (profile_path("connectors"), f"{root}/.fx/connectors"))):
            from fx.tools.connectors import Connectors

            self._connectors = Connectors(self._bench)

    async def follow(self) -> None:
        """Take up any change in the tools of running servers."""
        if self._discovery:
            await self._discovery.roster().follow()

    def joined(self, own: list[libfx.Tool]) -> list[libfx.Tool]:
        tools = self._discovery.joined(own) if self._discovery else own
        return self._connectors.joined(tools) if self._connectors else tools
