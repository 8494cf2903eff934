"""One server that fx knows of: whether it may run, how it is doing, and its tools."""

import asyncio
import contextlib
import time
from typing import Any

import libfx
from fx.mcp.catalog import Catalog, load_catalog, save_catalog
from fx.mcp.entries import Entry
from libfx.host.mcp import Listed, dialer_of

FRESH_SECONDS = 86_400
PATIENCE_SECONDS = 15
"""How long a first turn waits for a server that is not required. Its tools are added once it has started."""


class Member:
    """`path` is where its catalog is kept. With no `client` it is off, and `off` gives its state and the reason."""

    def __init__(
        self,
        entry: Entry,
        client: libfx.McpClient | None = None,
        *,
        path: str | None = None,
        off: tuple[str, str] = ("", ""),
        always_loaded: bool = False,
    ) -> None:
        self.entry = entry
        self.name = entry.name
        self.client = client
        self.always_loaded = always_loaded
        self.catalog = load_catalog(path) if path else None
        self.is_awaited = always_loaded or bool(client and client.server.send)
        """Whether the next turn is to start it, and wait a while for it."""
        self._path = path
        self._off = off
        self._listed: list[Listed] | None = None
        self._failure: libfx.McpError | None = None

    @property
    def is_required(self) -> bool:
        return self.entry.origin == "profile" and self.entry.fields.required and self.entry.fields.enabled

    @property
    def needs_listing(self) -> bool:
        """Whether a search must start it to learn its tools. One that has failed is started again only by name."""
        return self.state == "idle" and not (self.catalog and time.time() - self.catalog.at < FRESH_SECONDS)

    @property
    def state(self) -> str:
        if self.client is None:
            return self._off[0]
        if failure := self._last_failure:
            return "needs sign-in" if failure.code == "McpUnauthorized" else "unavailable"
        return "ready" if self.client.is_connected else "idle"

    @property
    def reason(self) -> str:
        failure = self._last_failure
        return self.explain(failure) if failure else self._off[1]

    def explain(self, error: libfx.McpError) -> str:
        can_sign_in = error.code == "McpUnauthorized" and self.client and self.client.server.oauth
        return f"{error} To sign in, run `fx mcp login {self.name}`." if can_sign_in else str(error)

    async def refresh(self) -> None:
        """Start it if need be, and learn its tools. A failure becomes its `reason`."""
        if self.client is None:
            return
        try:
            listed = await self.client.list_tools()
            self._failure = None
        except libfx.McpError as error:
            self._failure = error
            return
        if listed is not self._listed:
            self._listed = listed
            self.catalog = Catalog(listed, self.client.instructions, time.time())
            if self._path:
                await asyncio.to_thread(save_catalog, self._path, self.catalog)

    async def prepare(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(None if self.is_required else PATIENCE_SECONDS):
                await self.refresh()
        self.is_awaited = False

    async def give_up_start(self) -> None:
        """If an editor hosts it, have that drop what it has not answered. The next turn asks afresh."""
        if self.client and self.client.server.send and self.is_awaited:
            await self.client.close()

    async def follow(self) -> None:
        """Take up a change in a running server's tools, but do not hold up a request for a server that is busy."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(2):
                await self.refresh()

    def facts(self) -> dict[str, Any]:
        facts = {"name": self.name, "source": self.entry.origin, "type": self.entry.fields.type, "state": self.state}
        return facts | {"tools": self.catalog and len(self.catalog.tools), "reason": self.reason or None}

    @property
    def _last_failure(self) -> libfx.McpError | None:
        return (self.client and dialer_of(self.client).failure) or self._failure
