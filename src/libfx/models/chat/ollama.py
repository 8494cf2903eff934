"""Ollama drops the oldest messages of a request that is too long, and says nothing.

Its window can be read once a model is loaded, and a request past it is then refused here instead.
"""

import contextlib

from libfx.core.errors import CONTEXT_OVERFLOW, ModelError
from libfx.models.base import Listener, ModelRequest
from libfx.models.exchange import fetch
from libfx.models.provider import Provider
from libfx.models.reader import USUAL_BYTES_PER_TOKEN
from libfx.net.transport import Transport

SMALL_WINDOW = 32_000
ADVICE = "Restart Ollama with OLLAMA_CONTEXT_LENGTH=64000 or more."


class Windows:
    """The context that an Ollama server gives each of its models."""

    def __init__(self, provider: Provider, transport: Transport) -> None:
        self._provider = provider
        self._transport = transport
        self._known: dict[str, int | None] = {}

    async def learn(self, model: str, listener: Listener) -> None:
        if model in self._known:
            return
        self._known[model] = window = await self._ask(model)
        if window and window < SMALL_WINDOW:
            listener.notice(f"Ollama gives {model} a context of only {window} tokens. {ADVICE}")

    async def check_fits(self, request: ModelRequest, body: bytes) -> None:
        model = request.model
        image_bytes = sum(map(len, request.images.values())) * 4 // 3
        tokens = (len(body) - image_bytes) // USUAL_BYTES_PER_TOKEN
        if not (known := self._known.get(model)) or tokens <= known:
            return
        # Ollama may have been restarted with more. It cannot say so until a request has loaded the model.
        if not (window := await self._ask(model)):
            self._known.pop(model, None)
            return
        self._known[model] = window
        if tokens > window:
            message = f"The conversation has outgrown the {window} tokens that Ollama gives {model}. {ADVICE}"
            raise ModelError(message, code=CONTEXT_OVERFLOW)

    async def _ask(self, model: str) -> int | None:
        with contextlib.suppress(ModelError, ValueError, TypeError, LookupError, OverflowError):
            url = self._provider.base_url.removesuffix("/v1") + "/api/ps"
            loaded = (await fetch(self._transport, self._provider, url, timeout=2))["models"]
            for entry in loaded:
                if entry["name"] in (model, f"{model}:latest"):
                    return max(int(entry["context_length"]), 0) or None
        return None
