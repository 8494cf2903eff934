"""Reads a session folder of the original fx. It opens nothing for writing."""

import os
from base64 import b64decode
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from libfx.host import from_json

T = TypeVar("T")
MAX_SCHEMA = 3
_PASSED_OVER = ("preferences_changed", "usage_checkpointed", "permission_state_changed")


class Text(str):
    """What was not UTF-8 is stored as an object that holds base64."""


_NO_TEXT = Text()


class Call(Struct):
    name: str
    id: str = ""
    arguments_json: Text = _NO_TEXT


class Result(Struct):
    tool_call_id: str = ""
    tool_name: str = ""
    status: str = "success"
    output: Text = _NO_TEXT
    preview: Text = _NO_TEXT


class Step(Struct):
    assistant: Text = _NO_TEXT
    tool_calls: list[Call] = []
    tool_results: list[Result] = []


class Execution(Struct):
    tool_steps: list[Step] = []


class User(Struct):
    text: Text = _NO_TEXT
    images: list[Any] = []


class Turn(Struct):
    """A recovery checkpoint, which is a turn that was cut, has no kind."""

    kind: str = "interrupted"
    user: User | None = None
    assistant: Text = _NO_TEXT
    assistant_source: Text = _NO_TEXT
    execution: Execution | None = None
    tool_call: Call | None = None
    tool_state: str = ""
    summary: Text = _NO_TEXT
    at_ms: int = 0


class Original(Struct):
    """A whole session, with the fields that a state replacement or an old session.json has."""

    schema_version: int = MAX_SCHEMA
    created_at_ms: int = 0
    updated_at_ms: int = 0
    workspace_root: str | None = None
    history: list[Turn] = []
    recovery_checkpoint: Turn | None = None
    title: str = ""
    lost_lines: int = 0


def read_original(folder: str) -> Original:
    """Raises ValueError or OSError."""
    manifest = _document(f"{folder}/session.json")
    log = f"{folder}/events.jsonl"
    version = manifest.get("schema_version")
    if isinstance(version, int) and version > MAX_SCHEMA:
        raise ValueError(f"it has format {version}, and this fx reads up to {MAX_SCHEMA}")
    if os.path.isfile(log):
        with open(log, "rb") as lines:
            original = _replay(lines)
        original.workspace_root = original.workspace_root or _convert(manifest, Original).workspace_root
    elif "history" in manifest:
        original = _convert(manifest, Original)
    else:
        raise ValueError("it has no events.jsonl, and no history in a session.json")
    title = _document(f"{folder}/display.json").get("title")
    original.title = title if isinstance(title, str) else ""
    return original


def _replay(lines: Iterable[bytes]) -> Original:
    state = Original()
    chunks: list[bytes] = []
    lost = 0
    for event in _events(lines):
        time = {"at_ms": (event or {}).get("timestamp_ms", 0)}
        match event:
            case {"kind": "session_started", "payload": payload}:
                state = _convert(payload, Original)
            case {"kind": "workspace_rebound", "payload": {"workspace_root": str(root)}}:
                state.workspace_root = root
            case {"kind": "history_turn_committed", "payload": {"turn": dict(turn)}}:
                state.history.append(_convert(turn | time, Turn))
                state.recovery_checkpoint = None
            case {"kind": "recovery_checkpoint_set", "payload": {"checkpoint": dict(turn)}}:
                state.recovery_checkpoint = _convert(turn | time, Turn)
            case {"kind": "recovery_checkpoint_cleared"}:
                state.recovery_checkpoint = None
            case {"kind": "state_replacement_started"}:
                chunks = []
            case {"kind": "state_replacement_chunk", "payload": {"base64": str(data)}}:
                chunks.append(b64decode(data))
            case {"kind": "state_replacement_committed"}:
                whole = from_json(b"".join(chunks))
                if not isinstance(whole, dict) or "history" not in whole:
                    raise ValueError("its log holds a state with no history")
                state = _convert(whole, Original)
            case {"kind": str(kind)} if kind not in _PASSED_OVER:
                raise ValueError(f"its log holds an event that this fx cannot read, {kind[:60]}")
            case None:
                lost += 1
    state.lost_lines = lost
    return state


def _events(lines: Iterable[bytes]) -> Iterator[dict[str, Any] | None]:
    """None for a line that is damaged."""
    for line in filter(bytes.strip, lines):
        try:
            event = from_json(line)
        except ValueError:
            event = None
        yield event if isinstance(event, dict) else None


def _document(path: str) -> dict[str, Any]:
    """session.json or display.json. They only repeat what the log says, so a damaged one counts as missing."""
    if not os.path.isfile(path):
        return {}
    with open(path, "rb") as file:
        return next(_events([file.read()]), None) or {}


def _convert(value: Any, kind: type[T]) -> T:
    return msgspec.convert(value, kind, dec_hook=_text)


def _text(_: type, value: Any) -> Text:
    if isinstance(value, dict) and isinstance(value.get("data"), str):
        return Text(b64decode(value["data"]).decode(errors="replace"))
    if isinstance(value, str | None):
        return Text(value or "")
    raise TypeError("Expected text")
