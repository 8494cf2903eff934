"""What a session is seen to do. A record gives at most one, and its position is the event's cursor."""

from typing import Any, Literal

from msgspec import Struct

from libfx.core.errors import ErrorInfo
from libfx.core.messages import Image, Status, StopReason, Usage
from libfx.core.plans import Plan
from libfx.core.records import Trigger, Verdict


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
    images: tuple[Image, ...]


class SteerMessage(Event, frozen=True, tag="user_message"):
    """A steer has joined the turn, and the next request carries it."""

    id: str
    text: str


class CallInfo(Struct, frozen=True):
    id: str
    name: str
    input: dict[str, Any]


class InterruptRaised(Event, frozen=True, tag="interrupt_raised"):
    """The turn waits for `resolve_interrupt` or `answer_question`."""

    id: str
    kind: Literal["approval", "question"]
    call: CallInfo
    question: str
    choices: tuple[str, ...]
    allows_free_text: bool
    deadline: float | None
    subagent: str | None = None
    """The id of the session that asks, if it is one below this."""


class InterruptResolved(Event, frozen=True, tag="interrupt_resolved"):
    id: str
    outcome: Verdict
    text: str
    """The answer, or the message that came with the decision."""


class TimerStarted(Event, frozen=True, tag="timer_started"):
    call_id: str
    reason: str
    deadline: float


class TaskStarted(Event, frozen=True, tag="tool_task_started"):
    call_id: str
    task_id: str
    interval: float


class PlanUpdated(Event, frozen=True, tag="plan_updated"):
    plan: Plan


class ModelRetry(Event, frozen=True, tag="model_retry"):
    """A request failed and will be repeated. Drop the text that it had written."""

    error: ErrorInfo
    attempt: int
    attempt_limit: int
    delay: float


class CompactionStarted(Event, frozen=True, tag="compaction_started"):
    """A `CompactionFinished` always follows. On `request`, it takes the place of a `TurnStart`."""

    trigger: Trigger


class CompactionFinished(Event, frozen=True, tag="compaction_finished"):
    """With no summary, it failed or was stopped, and the conversation is as it was. The tokens are estimates."""

    summary: str | None
    error: ErrorInfo | None = None
    tokens_before: int = 0
    tokens_after: int = 0
    removed_turn_count: int = 0
    """The user messages that the summary stands for, those of earlier summaries included."""
    compaction_count: int = 0


class Notice(Event, frozen=True, tag="notice"):
    text: str


class TurnStart(Event, frozen=True, tag="turn_start"):
    session_id: str
    input: str
    images: tuple[Image, ...] = ()


class TurnResume(Event, frozen=True, tag="turn_resume"):
    pass


class TurnYield(Event, frozen=True, tag="turn_yield"):
    """Its worker is near a deadline, and has left the turn to the next."""


class Idle(Event, frozen=True, tag="idle"):
    """A resume found nothing to do."""

    request_id: str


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
    ended_by_steer: bool
    repeated: bool = False
    """Set only in the view of a prompt whose message id had been used before."""


TurnEvent = (
    TextDelta
    | ReasoningDelta
    | SteerMessage
    | ToolStart
    | ToolProgress
    | ToolEnd
    | ModelRetry
    | Notice
    | InterruptRaised
    | InterruptResolved
    | TimerStarted
    | TaskStarted
    | PlanUpdated
    | CompactionStarted
    | CompactionFinished
)
"""What iterating a turn yields. The rest mark out its structure."""
