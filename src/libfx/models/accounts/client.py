"""A model whose credentials differ from session to session."""

from collections.abc import Callable
from typing import Any

from libfx.models.accounts.routes import routed
from libfx.models.accounts.source import asked_once
from libfx.models.base import Listener, ModelClient, ModelRequest, Reply
from libfx.models.credentials import Kind
from libfx.models.provider import Provider, access_of
from libfx.net.transport import Transport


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
        with asked_once():
            credentials = await access_of(self._provider).current(self._transport, request.session_id)
            route = (credentials.kind, credentials.issuer) if credentials else (None, None)
            if route not in self._clients:
                self._clients[route] = self._wire(routed(self._provider, *route), self._transport)
            return await self._clients[route].reply(request, listener, cache)
