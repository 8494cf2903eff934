"""Asks a provider which models it serves. No turn ever does."""

import contextlib
import re
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from libfx.core.errors import ModelError
from libfx.models.catalog_entries import read_catalog
from libfx.models.exchange import fetch
from libfx.models.provider import ModelInfo, Provider
from libfx.net.transport import Transport

_PATHS = {"xai": "/language-models", "codex": "/models?client_version=0.148.0"}
_MAX_PAGES = 10


async def fetch_catalog(transport: Transport, provider: Provider) -> dict[str, ModelInfo]:
    """In the provider's own order. Raises ModelError."""
    try:
        if provider.protocol == "anthropic-messages":
            return await _paged(transport, provider)
        if provider.protocol == "ai-gateway":
            url = re.sub(r"(/v\d+)?(/ai)?$", "", provider.base_url) + "/v1/models"
            return read_catalog(await fetch(transport, provider, url))
        body = await fetch(transport, provider, _PATHS.get(provider.dialect, "/models"))
        return await _with_served_window(transport, provider, body)
    except ValueError:
        message = f"{provider.name} did not answer with a list of models. Check its base URL."
        raise ModelError(message, code="FX_MODEL_BAD_REPLY") from None


async def _paged(transport: Transport, provider: Provider) -> dict[str, ModelInfo]:
    models: dict[str, ModelInfo] = {}
    after = ""
    for _ in range(_MAX_PAGES):
        page = await fetch(transport, provider, f"/models?limit=1000{after}", {"anthropic-version": "2023-06-01"})
        models |= read_catalog(page)
        match page:
            case {"has_more": True, "last_id": str(last)}:
                after = f"&after_id={quote(last, safe='')}"
            case _:
                break
    return models


async def _with_served_window(transport: Transport, provider: Provider, body: Any) -> dict[str, ModelInfo]:
    """An older llama.cpp lists only the window that its model was trained with, and states the served one apart."""
    models = read_catalog(body)
    match body:
        case {"data": [{"owned_by": "llamacpp"}]} if not any(info.context_window for info in models.values()):
            with contextlib.suppress(ModelError):
                match await fetch(transport, provider, provider.base_url.removesuffix("/v1") + "/props", timeout=2):
                    case {"default_generation_settings": {"n_ctx": int(window)}} if 0 < window < 2**31:
                        return {id: replace(info, context_window=window) for id, info in models.items()}
    return models
