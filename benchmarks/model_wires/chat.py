"""A reply in OpenAI's Chat Completions format."""

import time

from model_wires.reply import Call, Encoded, Json, Reply, sse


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
    if reply.reasoning:
        detail = {"type": "reasoning.text", "index": 0, "text": reply.reasoning, "signature": reply.signature}
        content.append(chunk({"reasoning": reply.reasoning, "reasoning_details": [detail]}))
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
    return Encoded([sse(data) for data in content], [sse(data) for data in ending], whole)


def _chat_call(call: Call, arguments: str) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
