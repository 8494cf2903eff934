"""A model behind `POST {base_url}/chat/completions`."""

from typing import TYPE_CHECKING

from libfx.models.base import ModelRequest, Reply
from libfx.models.chat.dialect import Dialect, correct, guess
from libfx.models.chat.reply import ChatReader
from libfx.models.chat.request import ChatEncoder
from libfx.models.client import Post, WireClient
from libfx.models.provider import Provider
from libfx.net.transport import Transport

if TYPE_CHECKING:
    from libfx.models.chat.ollama import Windows

OLLAMA_FINGERPRINT = "fp_ollama"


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
        self._ollama: Windows | None = None

    async def _ask(self, post: Post, request: ModelRequest, body: bytes, reader: ChatReader) -> Reply:
        if self._ollama:
            await self._ollama.check_fits(request, body)
        reply = await super()._ask(post, request, body, reader)
        if reader.fingerprint == OLLAMA_FINGERPRINT:
            from libfx.models.chat import ollama

            self._ollama = self._ollama or ollama.Windows(self._provider, self._transport)
            await self._ollama.learn(request.model, reader.listener)
        return reply
