"""A model behind `POST {base_url}/language-model`."""

from collections.abc import Mapping

from libfx.models.base import ModelRequest
from libfx.models.client import WireClient, in_header
from libfx.models.encoder import Target, cache_key
from libfx.models.gateway.reply import GatewayReader
from libfx.models.gateway.request import GatewayEncoder
from libfx.models.provider import Provider
from libfx.net.transport import Transport


class GatewayClient(WireClient[str, GatewayReader]):
    def __init__(self, provider: Provider, transport: Transport) -> None:
        path = "/language-model" if provider.base_url.endswith("/ai") else "/ai/language-model"
        super().__init__(
            provider,
            transport,
            path=path,
            encoder=GatewayEncoder,
            reader=GatewayReader,
            guess=_vendor,
            correct=lambda vendor, _: vendor,
        )

    def _headers(self, request: ModelRequest, dialect: str) -> Mapping[str, str]:
        session = cache_key(request)
        return {
            "ai-gateway-protocol-version": "0.0.1",
            "ai-language-model-specification-version": "4",
            "ai-language-model-id": in_header(request.model),
            "ai-language-model-streaming": "true",
            **({"x-session-id": session, "x-session-affinity": session} if request.session_id else {}),
        }


def _vendor(target: Target) -> str:
    return target.model.partition("/")[0]
