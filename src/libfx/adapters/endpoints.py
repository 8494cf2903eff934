"""One of libfx's providers, in the terms that another framework's client needs."""

from typing import Any

from msgspec import Struct

from libfx.core.errors import ModelError
from libfx.models.credentials import headers_of, may_go
from libfx.models.exchange import credentials_for
from libfx.models.presets import GATEWAY, GATEWAY_PATH
from libfx.models.provider import Provider
from libfx.models.vetting import served_id
from libfx.net.transport import Transport


class Endpoint(Struct, frozen=True, kw_only=True):
    protocol: str
    base_url: str
    """With the version, as in `.../v1`."""
    model: str
    api_key: str
    """A placeholder if the provider needs none, so that no client sends one from the environment."""
    headers: tuple[tuple[str, str], ...] = ()
    max_output_tokens: int | None = None
    idle_timeout: float = 180

    def __repr__(self) -> str:
        return f"<Endpoint {self.model} at {self.base_url}>"


def protocol_of(provider: Provider) -> str:
    """No framework speaks the gateway's own protocol, but it also serves Chat Completions."""
    return "openai-chat-completions" if provider.protocol == GATEWAY.protocol else provider.protocol


async def endpoint_of(provider: Provider, model: str, transport: Transport, session_id: str) -> Endpoint:
    """The endpoint for a model, with the provider's current credentials. Raises ModelError."""
    url = provider.base_url
    model = served_id(provider, model)
    if provider.protocol == GATEWAY.protocol:
        url = url.removesuffix(GATEWAY_PATH).removesuffix("/v1") + "/v1"
    credentials = await credentials_for(transport, provider, session_id)
    if credentials and not may_go(credentials, url):
        raise ModelError(f"The credentials of {provider.name} are not sent to {url}.", code="FX_MODEL_AUTH")
    headers = dict(headers_of(credentials, provider.protocol, provider.dialect) if credentials else {})
    return Endpoint(
        protocol=protocol_of(provider),
        base_url=url,
        model=model,
        api_key=(credentials and (credentials.api_key or credentials.access_token)) or "none",
        headers=tuple(header for header in headers.items() if header[0] not in ("authorization", "x-api-key")),
        max_output_tokens=provider.info(model).max_output_tokens,
        idle_timeout=provider.idle_timeout,
    )


def client_options(endpoint: Endpoint) -> dict[str, Any]:
    """For the clients of OpenAI and Anthropic. The engine retries, so that each attempt is recorded."""
    is_anthropic = endpoint.protocol == "anthropic-messages"
    return {
        "base_url": endpoint.base_url.removesuffix("/v1") if is_anthropic else endpoint.base_url,
        "api_key": endpoint.api_key,
        "default_headers": dict(endpoint.headers),
        "timeout": endpoint.idle_timeout,
        "max_retries": 0,
    }
