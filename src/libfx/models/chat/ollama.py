"""Ollama drops the oldest messages of a request that is too long, and says nothing.

Its window can be read once a model is loaded, and a request past it is then refused here instead.
"""

import asyncio
import contextlib
from collections.abc import Mapping

from libfx.core.text import from_json
from libfx.models.exchange import read_all
from libfx.net.transport import Transport, TransportError

FINGERPRINT = "fp_ollama"
SMALL_WINDOW = 32_000
ADVICE = "Restart Ollama with OLLAMA_CONTEXT_LENGTH=64000 or more."


async def context_window(transport: Transport, base_url: str, headers: Mapping[str, str], model: str) -> int | None:
    with contextlib.suppress(TransportError, TimeoutError, ValueError, TypeError, LookupError, OverflowError):
        async with asyncio.timeout(2):
            response = await transport.send("GET", base_url.removesuffix("/v1") + "/api/ps", headers, b"")
            try:
                loaded = from_json(await read_all(response))["models"]
            finally:
                await response.close()
        for entry in loaded:
            if entry["name"] in (model, f"{model}:latest"):
                return max(int(entry["context_length"]), 0) or None
    return None
