"""Ollama drops the oldest messages of a request that is too long, and says nothing.

Its window can be read once a model is loaded, and a request past it is then refused here instead.
"""

import contextlib

from libfx.core.errors import ModelError
from libfx.models.exchange import fetch
from libfx.models.provider import Provider
from libfx.net.transport import Transport

FINGERPRINT = "fp_ollama"
SMALL_WINDOW = 32_000
ADVICE = "Restart Ollama with OLLAMA_CONTEXT_LENGTH=64000 or more."


async def context_window(transport: Transport, provider: Provider, model: str) -> int | None:
    with contextlib.suppress(ModelError, ValueError, TypeError, LookupError, OverflowError):
        url = provider.base_url.removesuffix("/v1") + "/api/ps"
        loaded = (await fetch(transport, provider, url, timeout=2))["models"]
        for entry in loaded:
            if entry["name"] in (model, f"{model}:latest"):
                return max(int(entry["context_length"]), 0) or None
    return None
