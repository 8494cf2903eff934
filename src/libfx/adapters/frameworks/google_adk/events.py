"""ADK's events, to and from the journal."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from google.adk.events import Event
from google.genai import types

from libfx.adapters.histories import Drop, difference, parts_of, rewritten
from libfx.adapters.scene import Scene
from libfx.core.json_data import from_json
from libfx.core.messages import AssistantMessage, Finish, Message, ToolMessage, Usage, UserMessage
from libfx.models.base import ModelRequest

DETAIL = "google-adk"
"""Where a result's detail says that its text is a JSON object, or that it ends the turn."""
_REFUSALS = {"SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY"}


def history(scene: Scene, root: str) -> list[Event]:
    return rewritten(scene, lambda message: _converted(message, scene, root))


def native(scene: Scene, before: Sequence[Event], after: Sequence[Event]) -> dict[str, Any]:
    """What a step did to the events. A plugin may have replaced the prompt."""
    drop, added = difference(scene, before, after)
    kept = {"author", "content", "invocation_id"}
    dumped = [event.model_dump(mode="json", include=kept, exclude_none=True) for event in added if event.content]
    return {"model": scene.request.model, "drop": list(drop), "add": dumped}


def content(message: Message, request: ModelRequest) -> types.Content:
    parts = [
        types.Part(text=part) if isinstance(part, str) else types.Part.from_bytes(mime_type=part[0], data=part[1])
        for part in parts_of(message, request)
    ]
    return types.Content(role="user", parts=parts)


def parts_in(event: Any) -> list[types.Part]:
    return (event.content and event.content.parts) or []


def usage_of(response: Any) -> Usage:
    if (used := response.usage_metadata) is None:
        return Usage()
    return Usage(
        input_tokens=(used.prompt_token_count or 0) + (used.tool_use_prompt_token_count or 0),
        output_tokens=(used.candidates_token_count or 0) + (used.thoughts_token_count or 0),
        cache_read_tokens=used.cached_content_token_count or 0,
        reasoning_tokens=used.thoughts_token_count or 0,
    )


def finish_of(response: Any) -> Finish:
    reason = response.finish_reason or response.error_code
    if reason == "MAX_TOKENS":
        return "length"
    return "refused" if getattr(reason, "value", reason) in _REFUSALS else "stop"


def _converted(message: Message, scene: Scene, root: str) -> Iterator[Event | Drop]:
    authors = scene.cache.setdefault("google-adk authors", {})
    if isinstance(message, UserMessage):
        yield Event(author="user", content=content(message, scene.request))
    elif isinstance(message, AssistantMessage):
        for event in _reply(message, scene, root):
            if isinstance(event, Event):
                authors.update({call.id: event.author for call in event.get_function_calls()})
            yield event
    elif author := authors.get(message.call_id):
        answer = types.FunctionResponse(id=message.call_id, name=message.name, response=_response(message))
        yield Event(author=author, content=types.Content(role="user", parts=[types.Part(function_response=answer)]))
        if message.images:  # Only Gemini takes an image inside a result.
            shown = UserMessage(f"The images from {message.name}:", message.images)
            yield Event(author="user", content=content(shown, scene.request))


def _reply(message: AssistantMessage, scene: Scene, root: str) -> Iterator[Event | Drop]:
    if not (stored := scene.native(message)):
        calls = [types.FunctionCall(id=call.id, name=call.name, args=call.input) for call in message.calls]
        parts = [types.Part(text=message.text)] if message.text.strip() else []
        parts += [types.Part(function_call=call) for call in calls]
        if parts:
            yield Event(author=root, content=types.Content(role="model", parts=parts))
        return
    yield Drop(*stored["drop"])
    events = [Event.model_validate(fields) for fields in stored["add"]]
    for call, recorded in zip(events[-1].get_function_calls() if events else (), message.calls, strict=False):
        call.id = recorded.id
    for event in events:
        if event.content and stored["model"] != scene.request.model:  # It would refuse another's signatures.
            unsigned = (part.model_copy(update={"thought_signature": None}) for part in parts_in(event))
            event.content.parts = [part for part in unsigned if not part.thought]
        yield event


def _response(message: ToolMessage) -> dict[str, Any]:
    if message.status != "succeeded" or (message.detail or {}).get(DETAIL, {}).get("is_object"):
        with contextlib.suppress(ValueError):  # A long one was shortened.
            if isinstance(response := from_json(message.text), dict):
                return response
    return {"result" if message.status == "succeeded" else "error": message.text}
