"""One scripted reply in OpenAI's Chat Completions and Responses formats. No I/O."""

import json
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Reply:
    """What the model says, whatever the format."""

    id: str
    model: str
    deltas: list[str]
    calls: list[Call]
    finish: str
    input_tokens: int
    output_tokens: int

    @classmethod
    def from_step(cls, step: Json, model: str, request_bytes: int) -> "Reply":
        reply_id = uuid.uuid4().hex[:16]
        text = step.get("text") or []
        deltas = [text] if isinstance(text, str) else list(text)
        calls = [
            Call(tool.get("id", f"call_{reply_id}_{index}"), tool["name"], _text(tool.get("arguments", {})))
            for index, tool in enumerate(step.get("tools", ()))
        ]
        finish = step.get("finish", "tool_calls" if calls else "stop")
        size = sum(map(len, deltas)) + sum(len(call.arguments) for call in calls)
        input_tokens, output_tokens = step.get("usage", (request_bytes // 4, size // 4 + 1))
        return cls(reply_id, model, deltas, calls, finish, input_tokens, output_tokens)

    @property
    def text(self) -> str:
        return "".join(self.deltas)


@dataclass(frozen=True)
class Encoded:
    """A reply as server-sent events, and as the body for a client that does not stream."""

    content: list[bytes]
    ending: list[bytes]
    whole: Json


def chat_completions(reply: Reply) -> Encoded:
    head = {"id": f"chatcmpl-{reply.id}", "created": int(time.time()), "model": reply.model}
    usage = {
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
    }

    def chunk(delta: Json, finish: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return {**head, "object": "chat.completion.chunk", "choices": [choice]}

    content = [chunk({"role": "assistant", "content": ""})]
    content += [chunk({"content": delta}) for delta in reply.deltas]
    for index, call in enumerate(reply.calls):
        content.append(chunk({"tool_calls": [{"index": index, **_chat_call(call, arguments="")}]}))
        content.append(chunk({"tool_calls": [{"index": index, "function": {"arguments": call.arguments}}]}))
    ending: list[Json | str] = [
        chunk({}, reply.finish),
        {**chunk({}), "choices": [], "usage": usage},
        "[DONE]",
    ]

    message: Json = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        message["tool_calls"] = [_chat_call(call, call.arguments) for call in reply.calls]
    choice = {"index": 0, "message": message, "finish_reason": reply.finish}
    whole = {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
    return Encoded([_event(data) for data in content], [_event(data) for data in ending], whole)


def _chat_call(call: Call, arguments: str) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def responses(reply: Reply) -> Encoded:
    head = {
        "id": f"resp_{reply.id}",
        "object": "response",
        "created_at": int(time.time()),
        "model": reply.model,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }
    items = [_message_item(reply)] if reply.deltas else []
    items += [_call_item(call) for call in reply.calls]

    events: list[Json] = [{"type": "response.created", "response": {**head, "status": "in_progress", "output": []}}]
    for index, item in enumerate(items):
        at = {"output_index": index}
        events.append({"type": "response.output_item.added", **at, "item": item.opened})
        events += [{**event, **at, "item_id": item.closed["id"]} for event in item.events]
        events.append({"type": "response.output_item.done", **at, "item": item.closed})

    usage = {
        "input_tokens": reply.input_tokens,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens": reply.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": reply.input_tokens + reply.output_tokens,
    }
    whole = {**head, **_status(reply.finish), "output": [item.closed for item in items], "usage": usage}
    events.append({"type": f"response.{whole['status']}", "response": whole})
    frames = [_event({**event, "sequence_number": n}, event["type"]) for n, event in enumerate(events)]
    return Encoded(frames[:-1], frames[-1:], whole)


@dataclass(frozen=True)
class _Item:
    """A Responses output item when empty, the events that fill it, and the item when full."""

    opened: Json
    events: list[Json]
    closed: Json


def _message_item(reply: Reply) -> _Item:
    item = {"type": "message", "id": f"msg_{reply.id}", "role": "assistant"}
    part = {"type": "output_text", "text": reply.text, "annotations": []}
    events: list[Json] = [
        {"type": "response.content_part.added", "part": {**part, "text": ""}},
        *({"type": "response.output_text.delta", "delta": delta} for delta in reply.deltas),
        {"type": "response.output_text.done", "text": reply.text},
        {"type": "response.content_part.done", "part": part},
    ]
    return _Item(
        {**item, "content": [], "status": "in_progress"},
        [{**event, "content_index": 0} for event in events],
        {**item, "content": [part], "status": "completed"},
    )


def _call_item(call: Call) -> _Item:
    item = {"type": "function_call", "id": f"fc_{call.id}", "call_id": call.id, "name": call.name}
    return _Item(
        {**item, "arguments": "", "status": "in_progress"},
        [
            {"type": "response.function_call_arguments.delta", "delta": call.arguments},
            {"type": "response.function_call_arguments.done", "arguments": call.arguments},
        ],
        {**item, "arguments": call.arguments, "status": "completed"},
    )


def _status(finish: str) -> Json:
    """Responses has a status where Chat Completions has a finish reason."""
    if finish in ("stop", "tool_calls"):
        return {"status": "completed"}
    reason = "max_output_tokens" if finish == "length" else finish
    return {"status": "incomplete", "incomplete_details": {"reason": reason}}


def _event(data: Json | str, name: str | None = None) -> bytes:
    name_line = f"event: {name}\n" if name else ""
    return f"{name_line}data: {_text(data)}\n\n".encode()


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


# Keyed by the last segment of the request's path.
WIRES: dict[str, Callable[[Reply], Encoded]] = {"completions": chat_completions, "responses": responses}
