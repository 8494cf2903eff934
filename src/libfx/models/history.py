"""Repairs histories that providers reject. It is deterministic, and the journal is left alone."""

import re
from collections.abc import Iterator, Sequence
from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from libfx.core.messages import AssistantMessage, Message, ToolCall, ToolMessage
from libfx.core.text import to_json

_NO_RESULT = '{"error":{"type":"outcome_unknown","message":"No result was recorded. It may have partly run."}}'


class IdRule(Struct, frozen=True):
    """The call ids that a provider accepts, and the length of one made to fit."""

    pattern: str = r"[A-Za-z0-9_-]{1,40}"
    length: int = 24


class Repairer:
    """Give it a conversation in consecutive stretches, each ending where a request was made."""

    def __init__(self, origin: str | None, id_rule: IdRule) -> None:
        self._origin = origin
        self._id_rule = id_rule
        self._ids: set[str] = set()

    def repair(self, messages: Sequence[Message]) -> Iterator[Message]:
        """Each call is followed at once by its result, and no result stands without its call."""
        for index, message in enumerate(messages):
            if isinstance(message, AssistantMessage):
                yield from self._reply(message, _results_after(index, messages))
            elif not isinstance(message, ToolMessage) and (message.text.strip() or message.images):
                yield message

    def _reply(self, message: AssistantMessage, results: dict[str, list[ToolMessage]]) -> Iterator[Message]:
        text = message.text if message.text.strip() else ""
        if not text and not message.calls:
            return
        calls = tuple(ToolCall(_name(call), to_json(call.input), self._fit(call.id)) for call in message.calls)
        if message.origin == self._origin:
            yield replace(message, text=text, calls=calls)
        else:
            yield AssistantMessage(text, calls)
        for stored, call in zip(message.calls, calls, strict=True):
            answer = found.pop(0) if (found := results.get(stored.id)) else ToolMessage(_NO_RESULT, "", "")
            text = answer.text if answer.text.strip() else "(no output)"
            yield ToolMessage(text, call.id, call.name, images=answer.images)

    def _fit(self, id: str) -> str:
        while id in self._ids or not re.fullmatch(self._id_rule.pattern, id):
            id = sha256(f"{len(self._ids)} {id}".encode()).hexdigest()[: self._id_rule.length]
        self._ids.add(id)
        return id


def _results_after(reply: int, messages: Sequence[Message]) -> dict[str, list[ToolMessage]]:
    """Up to the next reply, and no further: a request has been made by then, and may not change."""
    results: dict[str, list[ToolMessage]] = {}
    for index in range(reply + 1, len(messages)):
        if isinstance(message := messages[index], AssistantMessage):
            break
        if isinstance(message, ToolMessage):
            results.setdefault(message.call_id, []).append(message)
    return results


def _name(call: ToolCall) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed"
