"""Where each sign-in's tokens may go, and the address and dialect that they imply."""

import copy
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from libfx.models.base import Listener, ModelClient, ModelRequest, Reply
from libfx.models.credentials import SERVERS, Kind
from libfx.models.provider import Provider
from libfx.net.transport import Transport, is_loopback


def kinds_for(provider: Provider) -> tuple[Kind, ...]:
    """The sign-ins that a provider takes, its own dialect's first. A custom provider takes none."""
    by_dialect: dict[str, tuple[Kind, ...]] = {
        "chatgpt": ("chatgpt", "codex"),
        "codex": ("codex", "chatgpt"),
        "grok": ("grok",),
    }
    kinds = ("vercel",) if provider.protocol == "ai-gateway" else by_dialect.get(provider.dialect, ())
    is_vendors = kinds and urlsplit(provider.base_url)[:2] == urlsplit(SERVERS[kinds[0]])[:2]
    return kinds if is_vendors or is_loopback(provider.base_url) else ()


def routed(provider: Provider, kind: Kind | None, stand_in: str | None) -> Provider:
    """The provider as a sign-in reaches it. A server that stood in for the issuer stands in for the model too."""
    if kind not in kinds_for(provider):
        return provider
    provider, is_local = copy.copy(provider), is_loopback(provider.base_url)
    if kind != "vercel" and kind != provider.dialect:
        provider.dialect, provider.base_url = kind, provider.base_url if is_local else SERVERS[kind]
    if stand_in and not is_local:
        provider.base_url = stand_in + urlsplit(provider.base_url).path
    return provider


class RoutedClient:
    """Sends each session's requests by the route of its own sign-in."""

    def __init__(
        self, provider: Provider, transport: Transport, wire: Callable[[Provider, Transport], ModelClient]
    ) -> None:
        self._provider = provider
        self._transport = transport
        self._wire = wire
        self._clients: dict[tuple[Kind | None, str | None], ModelClient] = {}

    async def reply(self, request: ModelRequest, listener: Listener, cache: dict[str, Any]) -> Reply:
        credentials = await self._provider.access.current(self._transport, request.session_id)
        route = (credentials.kind, credentials.issuer) if credentials else (None, None)
        if route not in self._clients:
            self._clients[route] = self._wire(routed(self._provider, *route), self._transport)
        # What was encoded for one dialect is wrong for another.
        return await self._clients[route].reply(request, listener, cache.setdefault(f"route {route}", {}))
