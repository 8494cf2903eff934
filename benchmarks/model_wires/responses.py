"""A reply in OpenAI's Responses format."""

import time
from dataclasses import dataclass

from model_wires.reply import Call, Encoded, Json, Reply, sse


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
    items = [_reasoning_item(reply)] if reply.reasoning else []
    items += [_message_item(reply)] if reply.deltas else []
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
    frames = [sse({**event, "sequence_number": n}, event["type"]) for n, event in enumerate(events)]
    return Encoded(frames[:-1], frames[-1:], whole)


@dataclass(frozen=True)
class _Item:
    """A Responses output item when empty, the events that fill it, and the item when full."""

    opened: Json
    events: list[Json]
    closed: Json


def _reasoning_item(reply: Reply) -> _Item:
    item = {"type": "reasoning", "id": f"rs_{reply.id}"}
    return _Item(
        {**item, "summary": []},
        [{"type": "response.reasoning_summary_text.delta", "summary_index": 0, "delta": reply.reasoning}],
        {**item, "summary": [{"type": "summary_text", "text": reply.reasoning}], "encrypted_content": reply.signature},
    )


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
