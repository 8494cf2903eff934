"""Between libfx's messages and Pydantic AI's."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, cast

from pydantic_ai import messages as m
from pydantic_ai.settings import ModelSettings

from libfx.adapters.base import LEFT_OUT
from libfx.adapters.scene import Scene
from libfx.core.messages import AssistantMessage, Finish, Message, ToolCall, ToolMessage, Usage
from libfx.models.base import Listener, ModelRequest
from libfx.models.history import GO_ON

_FINISHES: dict[str | None, Finish] = {"length": "length", "content_filter": "refused"}
_NOT_KEPT = {"usage", "timestamp", "request_timestamp", "duration", "instructions", "run_id", "conversation_id"}


def history_of(scene: Scene) -> list[m.ModelMessage]:
    """The history, ending with a request. While calls are open, it ends before the reply that asked for them."""

    def convert(message: Message) -> list[m.ModelMessage]:
        if isinstance(message, AssistantMessage):
            return _restored(scene.native(message), message) or _rebuilt(message)
        if isinstance(message, ToolMessage):
            content = _content(message, scene.request.images)
            return [m.ModelRequest([m.ToolReturnPart(message.name, content, message.call_id)])]
        return [m.ModelRequest([prompt_of(message, scene.request.images)])]

    history = scene.history(convert)
    while scene.has_open_calls and history and not isinstance(history.pop(), m.ModelResponse):
        pass
    return history if history and history[-1].kind == "request" else [*history, *convert(GO_ON)]


def prompt_of(message: Message, images: Mapping[str, bytes]) -> m.UserPromptPart:
    return m.UserPromptPart(_content(message, images))


def native_of(messages: Sequence[m.ModelMessage]) -> Any:
    """What to store of a reply besides its text and calls. None if they are all that it holds."""
    match messages:
        case [m.ModelResponse(parts)] if all(_is_plain(part) for part in parts):
            return None
    return m.ModelMessagesTypeAdapter.dump_python(
        list(messages), mode="json", exclude_none=True, exclude={"__all__": _NOT_KEPT}
    )


def tell(listener: Listener, event: object) -> None:
    match event:
        case m.PartStartEvent(part=m.TextPart(text)) | m.PartDeltaEvent(delta=m.TextPartDelta(text)):
            listener.text(text)
        case (
            m.PartStartEvent(part=m.ThinkingPart(text))
            | m.PartDeltaEvent(delta=m.ThinkingPartDelta(content_delta=str(text)))
        ):
            listener.reasoning(text)
        case m.PartStartEvent(part=m.ToolCallPart()):
            listener.calling()


def settings_of(request: ModelRequest) -> ModelSettings | None:
    if request.effort in (None, "auto", "default"):
        return None
    return cast(ModelSettings, {"thinking": request.effort != "none" and request.effort})


def call_of(part: m.ToolCallPart) -> ToolCall:
    arguments = part.args if isinstance(part.args, str) else part.args_as_json_str()
    return ToolCall(part.tool_name, arguments, part.tool_call_id)


def finish_of(response: m.ModelResponse) -> Finish:
    return _FINISHES.get(response.finish_reason, "stop")


def usage_of(response: m.ModelResponse) -> Usage:
    used = response.usage
    counts = used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens
    return Usage(*counts, used.output_reasoning_tokens, cost=None if used.cost is None else float(used.cost))


def _is_plain(part: m.ModelResponsePart) -> bool:
    return isinstance(part, m.TextPart | m.ToolCallPart) and not (part.id or part.provider_details)


def _content(message: Message, images: Mapping[str, bytes]) -> Any:
    shown = [
        m.BinaryContent(images[image.sha256], media_type=image.mime_type) if image.sha256 in images else LEFT_OUT
        for image in message.images
    ]
    return [*filter(None, [message.text]), *shown] if shown else message.text


def _rebuilt(message: AssistantMessage) -> list[m.ModelMessage]:
    parts: list[m.ModelResponsePart] = [m.TextPart(message.text)] if message.text else []
    parts += [m.ToolCallPart(call.name, call.arguments, call.id) for call in message.calls]
    return [m.ModelResponse(parts)] if parts else []


def _restored(native: Any, message: AssistantMessage) -> list[m.ModelMessage]:
    restored = m.ModelMessagesTypeAdapter.validate_python(native) if native else []
    if restored and message.calls:
        ids = (call.id for call in message.calls)
        parts = [
            dataclasses.replace(part, tool_call_id=next(ids)) if isinstance(part, m.ToolCallPart) else part
            for part in restored[0].parts
        ]
        restored[0].parts = cast(Any, parts)
    return restored
