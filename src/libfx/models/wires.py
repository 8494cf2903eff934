"""Picks the wire that speaks a provider's protocol. Only that one is imported."""

from libfx.models.base import ModelClient
from libfx.models.provider import Provider
from libfx.net.transport import Transport


def client_for(provider: Provider, transport: Transport) -> ModelClient:
    if provider.protocol == "anthropic-messages":
        from libfx.models.anthropic.client import MessagesClient

        return MessagesClient(provider, transport)
    if provider.protocol == "openai-responses":
        from libfx.models.responses.client import ResponsesClient

        return ResponsesClient(provider, transport)
    if provider.protocol == "ai-gateway":
        from libfx.models.gateway.client import GatewayClient

        return GatewayClient(provider, transport)
    from libfx.models.chat.client import ChatClient

    return ChatClient(provider, transport)
