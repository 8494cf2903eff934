"""A model behind `POST {base_url}/messages`."""

from collections.abc import Mapping

from libfx.models.anthropic.dialect import Dialect, correct, guess
from libfx.models.anthropic.reply import MessagesReader
from libfx.models.anthropic.request import MessagesEncoder, resumed
from libfx.models.base import ModelRequest, Reply
from libfx.models.client import Post, WireClient
from libfx.models.provider import Provider
from libfx.net.transport import Transport

MAX_PAUSES = 8


class MessagesClient(WireClient[Dialect, MessagesReader]):
    def __init__(self, provider: Provider, transport: Transport) -> None:
        super().__init__(
            provider,
            transport,
            path="/messages",
            encoder=MessagesEncoder,
            reader=MessagesReader,
            guess=guess,
            correct=correct,
        )

    def _headers(self, request: ModelRequest, dialect: Dialect) -> Mapping[str, str]:
        betas = ["thinking-binding-controls-2026-08-01"] if dialect.drops_unbound and request.effort != "none" else []
        if request.speed != "standard":
            betas.append("fast-mode-2026-02-01")
        return {"anthropic-version": "2023-06-01"} | ({"anthropic-beta": ",".join(betas)} if betas else {})

    async def _ask(self, post: Post, request: ModelRequest, body: bytes, reader: MessagesReader) -> Reply:
        await post(body, reader)
        for _ in range(MAX_PAUSES):
            if not reader.paused:
                break
            await post(resumed(body, reader.resume()), reader)
        return reader.finish(len(body))
