"""Summarised messages as text, under the handles that a model knows them by.

`M1` is the first user message, with what the model said and called before the next. `T1` is the first call, with its
result. Both are counted along the conversation, so nothing need be stored but the totals.
"""

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from libfx.core.messages import AssistantMessage, Message, ToolCall, ToolMessage, UserMessage
from libfx.core.records import Compacted
from libfx.core.text import abridge, one_line

HANDLE = r"[MT][1-9][0-9]{0,9}"
_TAG = r"(?i)<(?=/?(?:user|notice|agent|call|transcript|earlier_notes)(?:\b|_))"


class Original(NamedTuple):
    handle: str
    text: str


def preface(compacted: Compacted) -> list[Message]:
    """What stands for all that was summarised. The notes are the model's words, so they get no user's authority."""
    lines = ["[The conversation grew too long, so these notes of mine replace its earlier part."]
    if compacted.kept:
        lines.append(f"Above are the user's exact messages from that part: {_spans(compacted)}.")
    if compacted.is_readable:
        calls = f", and each tool call with its result as {_span('T', 1, compacted.calls)}" if compacted.calls else ""
        lines.append(
            f"Each user message with my replies is saved as {_span('M', 1, compacted.turns)}{calls}. "
            "read_tool_result opens one by its handle, or finds words in them all with search."
        )
    notes = AssistantMessage(f"{' '.join(lines)}]\n\n{compacted.summary}")
    return [*(kept.message for kept in compacted.kept), notes]


def _spans(compacted: Compacted) -> str:
    """The handles of the kept messages, as in `M1, M4-M6`."""
    numbers = {kept.number for kept in compacted.kept}
    firsts = sorted(number for number in numbers if number - 1 not in numbers)
    lasts = sorted(number for number in numbers if number + 1 not in numbers)
    return ", ".join(_span("M", first, last) for first, last in zip(firsts, lasts, strict=True))


def _span(letter: str, first: int, last: int) -> str:
    return f"{letter}{first}-{letter}{last}" if last > first else f"{letter}{first}"


def transcript(messages: Sequence[Message], turns: int, calls: int, said: Container[int], limit: int) -> Iterator[str]:
    """A part for each message, to be summarised. A call's arguments, and its result, get `limit` bytes.

    `said` has the numbers of the messages that the user wrote. The others in that role are reminders and reports.
    """
    asked: dict[str, ToolCall] = {}
    for message in messages:
        if isinstance(message, UserMessage):
            turns += 1
            tag, text = ("user", _shown(message)) if turns in said else ("notice", _quoted(message.text))
            yield f'<{tag} handle="M{turns}">\n{text}\n</{tag}>'
        elif isinstance(message, AssistantMessage):
            asked = {call.id: call for call in message.calls}
            if message.text.strip():
                yield f"<agent>\n{_quoted(message.text)}\n</agent>"
        else:
            calls += 1
            yield f'<call handle="T{calls}">\n{_quoted(_call(asked.get(message.call_id), message, limit))}\n</call>'


def _quoted(text: str) -> str:
    """So that a result cannot close its own tag, and go on as the user."""
    return re.sub(_TAG, "&lt;", text)


class Numberer:
    """Gives each summarised message its handle. Feed it the messages newest first."""

    def __init__(self, compacted: Compacted) -> None:
        self._turns = compacted.turns
        self._calls = compacted.calls
        self._results: dict[str, tuple[str, ToolMessage]] = {}
        self._lines: list[str] = []

    def add(self, message: Message) -> Iterator[Original]:
        if isinstance(message, ToolMessage):
            self._results[message.call_id] = f"T{self._calls}", message
            self._calls -= 1
        elif isinstance(message, AssistantMessage):
            for call in reversed(message.calls):
                if call.id in self._results:
                    handle, result = self._results.pop(call.id)
                    self._lines.append(f"[{handle}] {one_line(f'{call.name} {call.arguments}', 120)}")
                    yield Original(handle, _call(call, result))
            if message.text.strip():
                self._lines.append(f"Agent: {message.text}")
        else:
            yield Original(f"M{self._turns}", "\n".join([f"User: {_shown(message)}", *reversed(self._lines)]))
            self._turns -= 1
            self._lines = []


def _call(call: ToolCall | None, result: ToolMessage, limit: int | None = None) -> str:
    arguments = call.arguments if call else ""
    text = _shown(result)
    if limit is not None:
        arguments, text = abridge(arguments, limit), abridge(text, limit)
    return f"{result.name} {arguments}\nResult ({result.status}):\n{text}"


def _shown(message: Message) -> str:
    return message.text + "\n[An image.]" * len(message.images)
