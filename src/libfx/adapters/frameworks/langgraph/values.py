"""A graph's messages and state, to and from the journal."""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core import messages as lc
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from libfx.adapters.histories import Drop, difference, parts_of, rewritten
from libfx.adapters.scene import Scene
from libfx.core.ids import new_id
from libfx.core.messages import AssistantMessage, Message, ToolMessage, UserMessage
from libfx.models.base import ModelRequest

DETAIL = "langgraph"
"""Where a result's detail holds what its tool returned besides text."""
_PACKED = "$langgraph"
_SERIALIZER = JsonPlusSerializer()


def packed(value: Any) -> Any:
    """JSON as it is, and anything else as LangGraph's own checkpoints hold it."""
    if value is None or type(value) in (str, bool) or (type(value) in (int, float) and abs(value) < 2**63):
        return value
    if type(value) is list:
        return [packed(item) for item in value]
    if type(value) is dict and _PACKED not in value and all(type(key) is str for key in value):
        return {key: packed(item) for key, item in value.items()}
    kind, data = _SERIALIZER.dumps_typed(value)
    return {_PACKED: [kind, b64encode(data).decode()]}


def unpacked(value: Any) -> Any:
    match value:
        case {"$langgraph": [kind, data]}:
            return _SERIALIZER.loads_typed((kind, b64decode(data)))
        case dict():
            return {key: unpacked(item) for key, item in value.items()}
        case list():
            return [unpacked(item) for item in value]
    return value


def history(scene: Scene) -> list[lc.BaseMessage]:
    return rewritten(scene, lambda message: _converted(message, scene))


def native(scene: Scene, before: Sequence[lc.BaseMessage], after: Sequence[lc.BaseMessage]) -> dict[str, Any]:
    """What a step did to the messages. Middleware may have changed earlier ones."""
    drop, added = difference(scene, before, after)
    fields = ({name: value for name, value in message if value or name == "content"} for message in added)
    return {"model": scene.request.model, "drop": list(drop), "add": [packed(each) for each in fields]}


def graph_id(scene: Scene, call_id: str) -> str | None:
    """The graph's id for a call in the history. The engine gives another to one that is not unique."""
    found: str | None = scene.cache.get("langgraph ids", {}).get(call_id)
    return found


def _converted(message: Message, scene: Scene) -> Iterator[lc.BaseMessage | Drop]:
    if isinstance(message, UserMessage):
        yield lc.HumanMessage(content(message, scene.request), id=new_id())
    elif isinstance(message, AssistantMessage):
        yield from _reply(message, scene)
    elif id := graph_id(scene, message.call_id):
        yield _result(message, id, scene)


def _reply(message: AssistantMessage, scene: Scene) -> Iterator[lc.BaseMessage | Drop]:
    ids = scene.cache.setdefault("langgraph ids", {})
    stored = scene.native(message)
    if not stored:
        ids.update({call.id: call.id for call in message.calls})
        calls = [{"name": call.name, "args": call.input, "id": call.id} for call in message.calls]
        if message.text.strip() or calls:
            yield lc.AIMessage(message.text, tool_calls=calls, id=new_id())
        return
    ids.update(zip((call.id for call in message.calls), stored.get("calls", ()), strict=False))
    yield Drop(*stored["drop"])
    for each in lc.messages_from_dict([{"type": fields["type"], "data": unpacked(fields)} for fields in stored["add"]]):
        if isinstance(each, lc.AIMessage) and stored["model"] != scene.request.model:  # It would refuse signatures.
            each = each.model_copy(update={"content": str(each.text), "additional_kwargs": {}, "response_metadata": {}})
        yield each


def _result(message: ToolMessage, id: str, scene: Scene) -> lc.ToolMessage:
    return lc.ToolMessage(
        content(message, scene.request),
        id=new_id(),
        tool_call_id=id,
        name=message.name,
        status="success" if message.status == "succeeded" else "error",
        artifact=unpacked((message.detail or {}).get(DETAIL, {}).get("artifact")),
    )


def content(message: Message, request: ModelRequest) -> str | list[str | dict[str, Any]]:
    return [_block(part) for part in parts_of(message, request)] if message.images else message.text


def _block(part: str | tuple[str, bytes]) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    mime_type, data = part
    return {"type": "image", "mime_type": mime_type, "base64": b64encode(data).decode()}
