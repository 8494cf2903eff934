"""A model behind `POST {base_url}/chat/completions`."""

from libfx.core.errors import CONTEXT_OVERFLOW, ModelError
from libfx.models.base import Listener, ModelRequest, Reply
from libfx.models.chat import ollama
from libfx.models.chat.dialect import Dialect, correct, guess
from libfx.models.chat.reply import ChatReader
from libfx.models.chat.request import ChatEncoder
from libfx.models.client import Post, WireClient
from libfx.models.provider import Provider
from libfx.models.reader import USUAL_BYTES_PER_TOKEN
from libfx.net.transport import Transport


class ChatClient(WireClient[Dialect, ChatReader]):
    def __init__(self, provider: Provider, transport: Transport) -> None:
        super().__init__(
            provider,
            transport,
            path="/chat/completions",
            encoder=ChatEncoder,
            reader=ChatReader,
            guess=guess,
            correct=correct,
        )
        self._can_search = "openrouter" in f"{provider.name} {provider.base_url}"
        self._ollama_windows: dict[str, int | None] = {}

    async def _ask(self, post: Post, request: ModelRequest, body: bytes, reader: ChatReader) -> Reply:
        model = request.model
        image_bytes = sum(map(len, request.images.values())) * 4 // 3
        await self._check_fits(model, (len(body) - image_bytes) // USUAL_BYTES_PER_TOKEN)
        reply = await super()._ask(post, request, body, reader)
        if reader.fingerprint == ollama.FINGERPRINT and model not in self._ollama_windows:
            await self._learn_window(model, reader.listener)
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
                code=CONTEXT_OVERFLOW,
            )
