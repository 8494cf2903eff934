"""Refuses, before it is sent, a request that its provider is known not to serve."""

from typing import Any

from msgspec.structs import replace

from libfx.core.errors import ModelError
from libfx.models.base import Listener, ModelClient, ModelRequest, Reply
from libfx.models.presets import PRESETS
from libfx.models.provider import Provider


class VettingClient:
    def __init__(self, provider: Provider, client: ModelClient) -> None:
        self._provider = provider
        self._client = client

    async def reply(self, request: ModelRequest, listener: Listener, cache: dict[str, Any]) -> Reply:
        model = served_id(self._provider, request.model)
        effort = None if request.effort in ("auto", "default") else request.effort
        check_support(self._provider, model, effort, request.speed)
        if (model, effort) != (request.model, request.effort):
            request = replace(request, model=model, effort=effort)
        return await self._client.reply(request, listener, cache)


def served_id(provider: Provider, model: str) -> str:
    """A vendor's own API takes `model` where a router takes `maker/model`. Raises ModelError."""
    if (preset := PRESETS.get(provider.name)) is None or model in provider.models:
        return model
    if own := preset.own_id(model):
        return own
    if provider.base_url != preset.base_url:
        return model  # Whatever stands in for the vendor may serve others too.
    message = f"{provider.name} does not serve {model}. Choose one of its own models, or another provider."
    raise ModelError(message, code="FX_MODEL_NOT_FOUND")


def check_support(provider: Provider, model: str, effort: str | None, speed: str) -> None:
    """What the catalog does not say is left for the provider to judge. Raises ModelError."""
    info = provider.info(model)
    if effort and info.efforts is not None and effort not in info.efforts:
        advice = f"Use one of: {', '.join(info.efforts)}." if info.efforts else "It takes none."
        raise ModelError(
            f"{model} does not take the effort {effort!r}. {advice}", code="LIBFX_MODEL_UNSUPPORTED_EFFORT"
        )
    if speed != "standard" and (info.supports_fast if speed == "fast" else info.supports_ultrafast) is False:
        message = f"{model} has no {speed} tier. Turn that off, or choose another model."
        raise ModelError(message, code=f"LIBFX_MODEL_UNSUPPORTED_{speed.upper()}")
