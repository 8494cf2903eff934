"""Picks the wire that speaks a provider's protocol. Only that one is imported."""

from libfx.models.base import ModelClient
from libfx.models.provider import Provider
from libfx.net.transport import Transport


def client_for(provider: Provider, transport: Transport) -> ModelClient:
    from libfx.models.chat.client import ChatClient

    return ChatClient(provider, transport)
