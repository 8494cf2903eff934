"""A reply in Anthropic's Messages format."""

from collections.abc import Iterator

from model_wires.reply import Encoded, Json, Reply, sse

_STOPS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}


def messages(reply: Reply) -> Encoded:
    head = {"id": f"msg_{reply.id}", "type": "message", "role": "assistant", "model": reply.model}
    stop = {"stop_reason": _STOPS.get(reply.finish, reply.finish), "stop_sequence": None}
    usage = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
    blocks = list(_blocks(reply))

    events: list[Json] = [
        {"type": "message_start", "message": {**head, "content": [], "usage": usage | {"output_tokens": 1}}}
    ]
    for index, (opened, deltas, _) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": opened})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": reply.output_tokens}})
    events.append({"type": "message_stop"})

    frames = [sse(event, event["type"]) for event in events]
    whole = {**head, **stop, "content": [opened | filling for opened, _, filling in blocks], "usage": usage}
    return Encoded(frames[:-2], frames[-2:], whole)


def _blocks(reply: Reply) -> Iterator[tuple[Json, list[Json], Json]]:
    """Each block when empty, the deltas that fill it, and what they add up to."""
    if reply.reasoning:
        thinking, signature = {"thinking": reply.reasoning}, {"signature": reply.signature}
        deltas = [{"type": "thinking_delta", **thinking}, {"type": "signature_delta", **signature}]
        yield {"type": "thinking", "thinking": "", "signature": ""}, deltas, thinking | signature
    if reply.deltas:
        deltas = [{"type": "text_delta", "text": delta} for delta in reply.deltas]
        yield {"type": "text", "text": ""}, deltas, {"text": reply.text}
    for call in reply.calls:
        deltas = [{"type": "input_json_delta", "partial_json": call.arguments}]
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, deltas, {"input": call.input}
