"""A model for tests, which needs no key and no network."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from libfx.core.errors import ModelError
from libfx.core.json_data import to_json
from libfx.core.messages import ToolCall, Usage
from libfx.core.text import well_formed
from libfx.models.base import Listener, ModelRequest, Reply

Answer = str | ToolCall | Sequence[str | ToolCall | Usage] | Exception
Respond = Callable[[ModelRequest], Answer | Awaitable[Answer]]


class ScriptedModel:
    """Pass it as an agent's `model`. It answers from a list, or from a function of the request.

    An answer is text, a tool call, a list of those, or an exception to raise. A list may also hold the
    reply's `Usage`. `requests` keeps what it was asked.

        ScriptedModel([ScriptedModel.call("refund", order_id="17"), "Refunded."])
        ScriptedModel(lambda request: request.messages[-1].text.upper())
    """

    def __init__(self, respond: Respond | Iterable[Answer]) -> None:
        if isinstance(respond, str):
            raise TypeError("ScriptedModel takes a list of answers or a function. Put the text in a list.")
        self._respond = respond if callable(respond) else _in_order(respond)
        self.requests: list[ModelRequest] = []

    @staticmethod
    def call(name: str, /, **arguments: Any) -> ToolCall:
        return ToolCall(name, to_json(arguments))

    async def _reply(self, request: ModelRequest, listener: Listener) -> Reply:
        request = replace(request, messages=tuple(request.messages))
        self.requests.append(request)
        answer = self._respond(request)
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, Exception):
            raise answer
        calls = []
        usage = Usage()
        for part in answer if isinstance(answer, list | tuple) else [answer]:
            if isinstance(part, ToolCall):
                calls.append(ToolCall(well_formed(part.name), well_formed(part.arguments), well_formed(part.id)))
            elif isinstance(part, str):
                listener.text(well_formed(part))
            elif isinstance(part, Usage):
                usage += part
            else:
                raise TypeError(f"A scripted answer holds text and ScriptedModel.call(...), not {part!r:.80}.")
        return Reply(tuple(calls), usage=usage)


class ScriptedClient:
    """A scripted model as the engine asks it."""

    def __init__(self, model: ScriptedModel) -> None:
        self._model = model

    async def reply(self, request: ModelRequest, listener: Listener, cache: dict[str, Any]) -> Reply:
        return await self._model._reply(request, listener)


def _in_order(answers: Iterable[Answer]) -> Respond:
    left = iter(answers)
    return lambda _: next(left, ModelError("The scripted model has no answers left."))
