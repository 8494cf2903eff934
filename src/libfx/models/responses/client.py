"""A model behind `POST {base_url}/responses`."""

from collections.abc import Mapping

from libfx.models.base import ModelRequest
from libfx.models.client import WireClient, in_header
from libfx.models.encoder import cache_key
from libfx.models.provider import Provider
from libfx.models.responses.dialect import Dialect, correct, guess
from libfx.models.responses.reply import ResponsesReader
from libfx.models.responses.request import ResponsesEncoder
from libfx.net.transport import Transport


class ResponsesClient(WireClient[Dialect, ResponsesReader]):
    def __init__(self, provider: Provider, transport: Transport) -> None:
        super().__init__(
            provider,
            transport,
            path="/responses",
            encoder=ResponsesEncoder,
            reader=ResponsesReader,
            guess=guess,
            correct=correct,
        )

    def _headers(self, request: ModelRequest, dialect: Dialect) -> Mapping[str, str]:
        match self._provider.dialect:
            case "codex":
                return {"openai-beta": "responses=experimental", "session-id": cache_key(request)}
            case "grok":
                return {"x-grok-model-override": in_header(request.model), "x-grok-conv-id": cache_key(request)}
            case "xai":
                return {"x-grok-conv-id": cache_key(request)}
        return {}
