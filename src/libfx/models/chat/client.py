"""A model behind `POST {base_url}/chat/completions`."""

from typing import Any

from msgspec.structs import replace

from libfx.core.errors import ModelError
from libfx.models.base import Listener, ModelRequest, Reply
from libfx.models.chat import ollama
from libfx.models.chat.dialect import Dialect, correct, guess
from libfx.models.chat.reply import BYTES_PER_TOKEN, ReplyReader
from libfx.models.chat.request import Encoder
from libfx.models.exchange import exchange
from libfx.models.failures import Rejected
from libfx.models.provider import ModelInfo, Provider
from libfx.net.transport import Transport


class ChatClient:
    def __init__(self, provider: Provider, transport: Transport) -> None:
        self._provider = provider
        self._transport = transport
        self._headers = {"content-type": "application/json", "accept": "text/event-stream", "user-agent": "libfx"}
        self._dialects: dict[str, Dialect] = {}
        self._ollama_windows: dict[str, int | None] = {}

    async def reply(self, request: ModelRequest, listener: Listener, cache: dict[str, Any]) -> Reply:
        provider, model = self._provider, request.model
        origin = f"{provider.name}/{model}"
        info = provider.models.get(model) or ModelInfo()
        if origin not in cache:
            dialect = self._dialects.get(model) or guess(provider.base_url, model, info)
            cache[origin] = Encoder(provider, origin, info, dialect)
        refused: list[bytes] = []
        while True:
            encoder: Encoder = cache[origin]
            body = encoder.body(request)
            await self._check_fits(
                model, (len(body) - sum(map(len, request.images.values())) * 4 // 3) // BYTES_PER_TOKEN
            )
            reader = ReplyReader(provider.name, listener, provider.redact)
            try:
                await exchange(
                    self._transport, provider, "/chat/completions", self._headers, body, reader, request.session_id
                )
            except Rejected as refusal:
                # Try the correction that it asks for, unless that gives a request already refused.
                refused.append(body)
                corrected = Encoder(provider, origin, info, correct(encoder.dialect, refusal.body))
                if reader.began or corrected.body(request) in refused:
                    raise
                cache[origin] = corrected
                continue
            if refused:
                self._dialects[model] = replace(encoder.dialect, replays=True)
            reply = reader.finish(origin, len(body))
            if reader.fingerprint == ollama.FINGERPRINT and model not in self._ollama_windows:
                await self._learn_window(model, listener)
            return reply

    async def _learn_window(self, model: str, listener: Listener) -> None:
        self._ollama_windows[model] = window = await self._ask_window(model)
        if window and window < ollama.SMALL_WINDOW:
            listener.notice(f"Ollama gives {model} a context of only {window} tokens. {ollama.ADVICE}")

    async def _ask_window(self, model: str) -> int | None:
        return await ollama.context_window(self._transport, self._provider, model)

    async def _check_fits(self, model: str, tokens: int) -> None:
        if not (known := self._ollama_windows.get(model)) or tokens <= known:
            return
        # Ollama may have been restarted with more. It cannot say so until a request has loaded the model.
        if not (window := await self._ask_window(model)):
            self._ollama_windows.pop(model, None)
            return
        self._ollama_windows[model] = window
        if tokens > window:
            raise ModelError(
                f"The conversation has outgrown the {window} tokens that Ollama gives {model}. {ollama.ADVICE}",
                code="FX_MODEL_CONTEXT_OVERFLOW",
            )
