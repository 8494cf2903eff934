"""Repairs histories that providers reject. It is deterministic, and the journal is left alone."""

import re
from collections.abc import Iterator, Sequence
from hashlib import sha256

from msgspec import Struct
from msgspec.json import encode

from libfx.core.messages import AssistantMessage, Message, ToolCall, ToolMessage, UserMessage
from libfx.core.text import well_formed

GO_ON = UserMessage("(continue)")
"""Stands where a reply would follow no prompt and no result. Some models refuse to go on from their own words."""
INTERRUPTED = AssistantMessage("(interrupted)")
SKIP_SIGNATURE = "skip_thought_signature_validator"
"""Gemini takes this in place of a signature, on a call that another model made."""
_NOT_IN_NAME = re.compile(r"[^A-Za-z0-9_-]")
_NO_RESULT = ToolMessage(
    '{"error":{"type":"outcome_unknown","message":"No result was recorded. It may have partly run."}}',
    "",
    "",
    "outcome_unknown",
)


class Rules(Struct, frozen=True):
    """What a provider asks of a history."""

    id_pattern: str = r"[A-Za-z0-9_-]{1,40}"
    id_length: int = 24
    """Of a call's id that was made to fit."""
    user_after_tool: bool = True


MISTRAL = Rules(r"[A-Za-z0-9]{9}", 9, user_after_tool=False)


class Author(Struct, frozen=True):
    """Who wrote a reply. Only they get its reasoning back."""

    origin: str
    account: str

    def wrote(self, message: AssistantMessage) -> bool:
        return message.origin == self.origin and (message.replay or {}).get("account") == self.account


class Repairer:
    """Give it a conversation in consecutive stretches, each ending where a request was made."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._fits = re.compile(rules.id_pattern).fullmatch
        self._ids: set[str] = set()
        self._last_role = "assistant"

    @property
    def invites_reply(self) -> bool:
        return self._last_role != "assistant"

    def repair(self, messages: Sequence[Message], author: Author | None) -> Iterator[Message]:
        """Each call is followed at once by its result, and no result stands without its call."""
        for index, message in enumerate(messages):
            if type(message) is ToolMessage:
                continue
            text = well_formed(message.text) if message.text.strip() else ""
            if isinstance(message, UserMessage) and (text or message.images):
                if self._last_role == "tool" and not self._rules.user_after_tool:
                    yield INTERRUPTED
                yield UserMessage(text, message.images)
                self._last_role = "user"
            elif isinstance(message, AssistantMessage) and (text or message.calls):
                if not self.invites_reply:
                    yield GO_ON
                calls = tuple(map(self._call, message.calls))
                if author and author.wrote(message):
                    yield AssistantMessage(text, calls, well_formed(message.reasoning), message.origin, message.replay)
                else:
                    yield AssistantMessage(text, calls)
                yield from _answers(message.calls, calls, _results_after(index, messages))
                self._last_role = "tool" if calls else "assistant"

    def _call(self, call: ToolCall) -> ToolCall:
        name = _NOT_IN_NAME.sub("_", call.name)[:64] or "unnamed"
        return ToolCall(name, encode(call.input).decode(), self._fit(call.id))

    def _fit(self, id: str) -> str:
        while id in self._ids or not self._fits(id):
            id = sha256(f"{len(self._ids)} {id}".encode(errors="replace")).hexdigest()[: self._rules.id_length]
        self._ids.add(id)
        return id


def _answers(
    stored: Sequence[ToolCall], sent: Sequence[ToolCall], results: dict[str, list[ToolMessage]]
) -> Iterator[ToolMessage]:
    for before, call in zip(stored, sent, strict=True):
        answer = found.pop(0) if (found := results.get(before.id)) else _NO_RESULT
        text = well_formed(answer.text) if answer.text.strip() else "(no output)"
        yield ToolMessage(text, call.id, call.name, answer.status, images=answer.images)


def _results_after(reply: int, messages: Sequence[Message]) -> dict[str, list[ToolMessage]]:
    """Up to the next reply, and no further: a request has been made by then, and may not change."""
    results: dict[str, list[ToolMessage]] = {}
    for index in range(reply + 1, len(messages)):
        if isinstance(message := messages[index], AssistantMessage):
            break
        if isinstance(message, ToolMessage):
            results.setdefault(message.call_id, []).append(message)
    return results
