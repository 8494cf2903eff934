"""Between libfx's messages and the SDK's input items."""

import base64
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from agents import ModelResponse
from agents.models.fake_id import FAKE_RESPONSES_ID

from libfx.adapters.base import LEFT_OUT, Step
from libfx.adapters.scene import Scene
from libfx.core.messages import AssistantMessage, Finish, Message, ToolCall, ToolMessage, Usage, UserMessage

Item = Any


class _ResultImages(dict[str, Any]):
    """A tool's images, as a user's message, since Chat Completions takes none in a result."""


def input_of(scene: Scene) -> list[Item]:
    def convert(message: Message) -> list[Item]:
        if isinstance(message, AssistantMessage):
            return _restored(scene.native(message), message) or _rebuilt(message)
        if not isinstance(message, ToolMessage):
            return [prompt_of(message, scene.request.images)]
        result = {"type": "function_call_output", "call_id": message.call_id, "output": message.text}
        shown = UserMessage(f"[The images from {message.name}:]", message.images)
        return [result, _ResultImages(prompt_of(shown, scene.request.images))] if message.images else [result]

    # Nothing may come between the results of one reply.
    runs = groupby(scene.history(convert), _is_part_of_a_result)
    return [item for _, run in runs for item in sorted(run, key=lambda item: type(item) is _ResultImages)]


def _is_part_of_a_result(item: Item) -> bool:
    return type(item) is _ResultImages or item.get("type") == "function_call_output"


def prompt_of(message: Message, images: Mapping[str, bytes]) -> Item:
    if not message.images:
        return {"role": "user", "content": message.text}
    content = [{"type": "input_text", "text": message.text}] if message.text else []
    for image in message.images:
        if (data := images.get(image.sha256)) is None:
            content.append({"type": "input_text", "text": LEFT_OUT})
        else:
            url = f"data:{image.mime_type};base64,{base64.b64encode(data).decode()}"
            content.append({"type": "input_image", "image_url": url, "detail": "auto"})
    return {"role": "user", "content": content}


def step_of(response: ModelResponse, finish: Finish) -> Step:
    said: list[Item] = response.to_input_items()
    calls = [ToolCall(item["name"], item["arguments"], item["call_id"]) for item in said if _is_call(item)]
    used = response.usage
    usage = Usage(
        used.input_tokens,
        used.output_tokens,
        cache_read_tokens=used.input_tokens_details.cached_tokens or 0,
        reasoning_tokens=used.output_tokens_details.reasoning_tokens or 0,
    )
    return Step(calls=calls, finish=finish, usage=usage, native=None if all(map(_is_plain, said)) else said)


def _is_call(item: Item) -> bool:
    return bool(item.get("type") == "function_call")


def _is_plain(item: Item) -> bool:
    """Whether it holds only text or a call, so that the journal's own message can stand for it."""
    if item.get("type") not in ("message", "function_call") or item.get("id", FAKE_RESPONSES_ID) != FAKE_RESPONSES_ID:
        return False
    return bool(item.get("provider_data", {}).keys() <= {"model", "response_id"})


def _rebuilt(message: AssistantMessage) -> list[Item]:
    calls = [
        {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.arguments} for c in message.calls
    ]
    return [{"role": "assistant", "content": message.text}, *calls] if message.text else calls


def _restored(native: list[Item] | None, message: AssistantMessage) -> list[Item]:
    calls = ({"call_id": call.id, "arguments": call.arguments} for call in message.calls)
    return [item | next(calls) if _is_call(item) else item for item in native or ()]
