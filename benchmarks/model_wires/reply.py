"""One scripted reply, and what its formats share."""

import json
import uuid
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: str

    @property
    def input(self) -> Any:
        try:
            return json.loads(self.arguments)
        except ValueError:
            return {}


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
    reasoning: str
    signature: str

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
        reasoning, signature = step.get("reasoning", ""), step.get("signature", f"signed-{reply_id}")
        return cls(reply_id, model, deltas, calls, finish, input_tokens, output_tokens, reasoning, signature)

    @property
    def text(self) -> str:
        return "".join(self.deltas)


@dataclass(frozen=True)
class Encoded:
    """A reply as server-sent events, and as the body for a client that does not stream."""

    content: list[bytes]
    ending: list[bytes]
    whole: Json


def sse(data: Json | str, name: str | None = None) -> bytes:
    name_line = f"event: {name}\n" if name else ""
    return f"{name_line}data: {_text(data)}\n\n".encode()


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
