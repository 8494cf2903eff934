"""Claude Code's transcript, to and from the journal."""

import uuid
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from libfx.adapters.histories import parts_of
from libfx.adapters.scene import Scene
from libfx.core.messages import AssistantMessage, Message, ToolCall, ToolMessage
from libfx.models.base import ModelRequest

Entry = dict[str, Any]
_STORED_KEYS = ("type", "message", "attachment", "isMeta", "rendered", "renderedRole")


def entries_of(scene: Scene, wire_name: Callable[[str], str]) -> list[Entry]:
    """A prompt joins the results or the prompt before it, or Claude Code would put a reply between them."""
    entries: list[Entry] = []
    for entry in scene.history(lambda message: _converted(message, scene, wire_name)):
        if entries and _is_input(entry) and _is_input(entries[-1]) and not _holds_result(entry):
            earlier = entries.pop()
            entry = earlier | _entry("user", _blocks(earlier) + _blocks(entry))
        entries.append(entry)
    return entries


def take_prompt(entries: list[Entry]) -> list[Any] | None:
    """Remove the last entry and return its content, unless it holds results."""
    return _blocks(entries.pop()) if _is_input(entries[-1]) and not _holds_result(entries[-1]) else None


def stamp() -> dict[str, Any]:
    """For a result's detail. By its time, Claude Code tells whether a file has changed since it was read."""
    return {"claude-sdk": {"timestamp": datetime.now(UTC).isoformat()}}


def with_deferred(entries: list[Entry], call: ToolCall) -> list[Entry]:
    """A transcript that Claude Code resumes by running this call, and no other that is open."""
    answered = {block.get("tool_use_id") for entry in entries if _is_input(entry) for block in _blocks(entry)}
    closed = []
    for entry in entries:
        if entry["type"] != "assistant":
            closed.append(entry)
        elif blocks := [block for block in _blocks(entry) if block["type"] != "tool_use" or block["id"] in answered]:
            closed.append(_entry("assistant", blocks, entry["message"]["model"]))
    deferred = {
        "type": "hook_deferred_tool",
        "toolUseID": call.id,
        "toolName": call.name,
        "toolInput": call.input,
        "hookName": "libfx",
        "hookEvent": "PreToolUse",
        "permissionMode": "default",
    }
    return [*closed, _entry("assistant", [_tool_use(call)]), {"type": "attachment", "attachment": deferred}]


def content(message: Message, request: ModelRequest) -> list[Any]:
    return [_block(part) for part in parts_of(message, request)]


def _block(part: str | tuple[str, bytes]) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    mime_type, data = part
    return {"type": "image", "source": {"type": "base64", "media_type": mime_type, "data": b64encode(data).decode()}}


class Transcript:
    """A `SessionStore` for one run. It gives the entries, and hears those that the run adds."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.id = str(uuid.uuid4())
        self.entries: list[Entry] = []
        self._added: list[Entry] = []
        shared = {"sessionId": self.id, "isSidechain": False, "timestamp": datetime.now(UTC).isoformat()}
        for number, entry in enumerate(entries, 1):
            parent = self.entries[-1]["uuid"] if self.entries else None
            self.entries.append(shared | entry | {"uuid": f"{self.id[:24]}{number:012x}", "parentUuid": parent})

    async def load(self, key: Any) -> list[Entry]:
        return self.entries

    async def append(self, key: Any, entries: list[Entry]) -> None:
        self._added += entries

    def native(self, model: str, calls: int) -> dict[str, Any] | None:
        """The reply, and what Claude Code put before it, which later requests need if they are to hit the cache."""
        before: list[Entry] = []
        replies: list[Any] = []
        for entry in self._added:
            if entry["type"] == "assistant" and entry["message"]["model"] != "<synthetic>":
                replies.append(entry["message"])
            elif not replies and _is_context(entry):
                before.append({key: entry[key] for key in _STORED_KEYS if key in entry})
        blocks = [block for reply in replies if reply["id"] == replies[0]["id"] for block in reply["content"]]
        if not blocks or sum(block["type"] == "tool_use" for block in blocks) != calls:  # It was stopped early.
            return None
        return {"model": model, "served": replies[0]["model"], "before": before, "content": blocks}


def _converted(message: Message, scene: Scene, wire_name: Callable[[str], str]) -> Iterator[Entry]:
    if isinstance(message, ToolMessage):
        result = {"type": "tool_result", "tool_use_id": message.call_id, "is_error": message.status != "succeeded"}
        shown = content(message, scene.request) if message.images else message.text or "(no output)"
        yield _entry("user", [result | {"content": shown}]) | (message.detail or {}).get("claude-sdk", {})
    elif not isinstance(message, AssistantMessage):
        yield _entry("user", content(message, scene.request))
    elif (stored := scene.native(message)) and stored["model"] == scene.request.model:
        yield from stored["before"]
        ids = (call.id for call in message.calls)
        blocks = [
            block | {"id": next(ids, "")} if block["type"] == "tool_use" else block for block in stored["content"]
        ]
        yield _entry("assistant", blocks, stored["served"])
    elif message.text.strip() or message.calls:
        uses = [_tool_use(ToolCall(wire_name(call.name), call.arguments, call.id)) for call in message.calls]
        yield _entry("assistant", content(message, scene.request) + uses)


def _entry(role: str, blocks: list[Any], model: str = "") -> Entry:
    reply = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "model": model} if role == "assistant" else {}
    return {"type": role, "message": {"role": role, "content": blocks} | reply}


def _tool_use(call: ToolCall) -> dict[str, Any]:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": call.input}


def _blocks(entry: Entry) -> list[Any]:
    blocks: list[Any] = entry["message"]["content"]
    return blocks


def _holds_result(entry: Entry) -> bool:
    return any(block["type"] == "tool_result" for block in _blocks(entry))


def _is_input(entry: Entry) -> bool:
    return entry["type"] == "user" and not entry.get("isMeta")


def _is_context(entry: Entry) -> bool:
    """A snapshot would repeat the system prompt at each step, and would keep it from changing."""
    if entry["type"] == "attachment":
        return bool(entry["attachment"]["type"] != "prompt_snapshot")
    return entry["type"] == "user" and not _is_input(entry)
