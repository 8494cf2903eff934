"""The journal read as events. A record gives at most one, and its position is the event's cursor."""

from typing import Any

from msgspec import Struct

from libfx.core import records as r
from libfx.core.errors import ErrorInfo
from libfx.core.messages import Status, StopReason, ToolCall, Usage


class Event(Struct, frozen=True, rename="camel"):
    cursor: int
    epoch: int
    message_id: str
    """The prompt whose turn this belongs to."""

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class TextDelta(Event, frozen=True, tag="text_delta"):
    delta: str


class ReasoningDelta(Event, frozen=True, tag="reasoning_delta"):
    delta: str


class ToolStart(Event, frozen=True, tag="tool_start"):
    """The model has asked for a call. A `ToolEnd` always follows, whether or not it runs."""

    id: str
    name: str
    input: dict[str, Any]


class ToolProgress(Event, frozen=True, tag="tool_progress"):
    id: str
    text: str


class ToolEnd(Event, frozen=True, tag="tool_end"):
    id: str
    name: str
    content: str
    status: Status
    is_error: bool
    detail: dict[str, Any] | None


class ModelRetry(Event, frozen=True, tag="model_retry"):
    """A request failed and will be repeated. Drop the text that it had written."""

    error: ErrorInfo
    attempt: int
    attempt_limit: int
    delay: float


class Notice(Event, frozen=True, tag="notice"):
    text: str


class TurnStart(Event, frozen=True, tag="turn_start"):
    input: str


class TurnResume(Event, frozen=True, tag="turn_resume"):
    pass


class ReplyEnd(Event, frozen=True, tag="reply_end"):
    """A model request is over. Its text is kept, even if it was cut before it was `complete`."""

    complete: bool
    usage: Usage


class ToolRun(Event, frozen=True, tag="tool_run"):
    """A call has passed the gate, and an attempt begins."""

    id: str


class TurnEnd(Event, frozen=True, tag="turn_end"):
    stop_reason: StopReason
    usage: Usage
    error: ErrorInfo | None


TurnEvent = TextDelta | ReasoningDelta | ToolStart | ToolProgress | ToolEnd | ModelRetry | Notice
"""What iterating a turn yields. The rest mark out its structure."""


class Projector:
    """Turns entries into events. Start it at or before the prompt of the first turn that matters."""

    def __init__(self) -> None:
        self.turn = ""
        """The open turn's id, if it has seen that turn start."""
        self._queued: dict[str, r.Prompt] = {}

    def project(self, entry: r.Entry) -> Event | None:
        place = entry.position, entry.epoch
        match record := entry.record:
            case r.Prompt():
                self._queued[record.id] = record
                return None
            case r.TurnStarted():
                self.turn = record.turn
                prompt = self._queued.pop(record.turn, None)
                return TurnStart(*place, self.turn, prompt.text if prompt else "")
            case r.TurnEnded():
                self._queued.pop(record.turn, None)
                self.turn = "" if record.turn == self.turn else self.turn
                return TurnEnd(*place, record.turn, record.stop_reason, record.usage, record.error)
        return _within_turn(record, *place, self.turn)


def _within_turn(record: r.Record | r.Damaged, cursor: int, epoch: int, turn: str) -> Event | None:
    at = cursor, epoch, turn
    match record:
        case r.TextWritten():
            return TextDelta(*at, record.text)
        case r.ReasoningWritten():
            return ReasoningDelta(*at, record.text)
        case r.CallRequested():
            return ToolStart(*at, record.call, record.name, ToolCall(record.name, record.arguments).input)
        case r.Replied():
            return ReplyEnd(*at, record.finish != "cut", record.usage)
        case r.CallStarted():
            return ToolRun(*at, record.call)
        case r.CallPrinted():
            return ToolProgress(*at, record.call, record.text)
        case r.CallEnded(status=status):
            return ToolEnd(*at, record.call, record.name, record.content, status, status != "succeeded", record.detail)
        case r.ModelFailed(delay=float() as delay):
            return ModelRetry(*at, record.error, record.attempt, record.attempt_limit, delay)
        case r.TurnResumed():
            return TurnResume(*at)
        case r.Noticed():
            return Notice(*at, record.text)
        case r.LossNoted():
            lost = len(record.positions)
            return Notice(*at, f"The end of this session was damaged: {lost} of its records could not be read.")
    return None
