"""A reply in the native format of the Vercel AI Gateway."""

from model_wires.reply import Encoded, Json, Reply, sse


def language_model(reply: Reply) -> Encoded:
    events: list[Json] = [
        {"type": "stream-start", "warnings": []},
        {"type": "response-metadata", "id": reply.id, "modelId": reply.model},
    ]
    content: list[Json] = []
    if reply.reasoning:
        signed = {"providerMetadata": {"anthropic": {"signature": reply.signature}}}
        events += _prose("reasoning", [{"delta": reply.reasoning}, {"delta": "", **signed}])
        content.append({"type": "reasoning", "text": reply.reasoning, **signed})
    if reply.deltas:
        events += _prose("text", [{"delta": delta} for delta in reply.deltas])
        content.append({"type": "text", "text": reply.text})
    for call in reply.calls:
        content.append({"type": "tool-call", "toolCallId": call.id, "toolName": call.name, "input": call.arguments})
        events += [
            {"type": "tool-input-start", "id": call.id, "toolName": call.name},
            {"type": "tool-input-delta", "id": call.id, "delta": call.arguments},
            {"type": "tool-input-end", "id": call.id},
            content[-1],
        ]
    ending = {
        "finishReason": {"unified": reply.finish.replace("_", "-"), "raw": reply.finish},
        "usage": {"inputTokens": {"total": reply.input_tokens}, "outputTokens": {"total": reply.output_tokens}},
    }
    return Encoded(
        [sse(event) for event in events], [sse({"type": "finish", **ending})], {"content": content, **ending}
    )


def _prose(kind: str, deltas: list[Json]) -> list[Json]:
    middle = [{"type": f"{kind}-delta", **delta} for delta in deltas]
    return [event | {"id": kind} for event in ({"type": f"{kind}-start"}, *middle, {"type": f"{kind}-end"})]
