"""What a tool may return besides a plain value."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from libfx.core.errors import ErrorInfo, ToolExecutionError, ToolOutcomeUnknownError
from libfx.core.plans import PlanTask

DAY = 86_400


class ToolResult(Struct, frozen=True):
    """Text and images for the model, and JSON `detail` that is stored and shown in events but not sent to it."""

    text: str
    detail: dict[str, Any] | None = None
    images: Sequence[bytes] = ()


class ToolInputRequested(Struct, frozen=True):
    """Asks the user. The tool is then run again from its start, with `ctx.answer` set."""

    question: str
    choices: Sequence[str] = ()
    allows_free_text: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.choices, str) or not all(isinstance(text, str) for text in (self.question, *self.choices)):
            raise ToolExecutionError("A question is a string, and its choices are a list of strings.")
        if not self.question.strip() or not (self.choices or self.allows_free_text):
            raise ToolExecutionError("Nothing was asked. Give a question, and either give choices or allow free text.")


class ToolTaskStarted(Struct, frozen=True):
    """The work goes on elsewhere. The tool's `poll_task` is called every `interval` seconds until it is done."""

    task_id: str
    interval: float = 5

    def __post_init__(self) -> None:
        if not (isinstance(self.task_id, str) and isinstance(self.interval, int | float) and 1 <= self.interval <= DAY):
            raise ToolOutcomeUnknownError("A task needs a string id, and an interval from 1 second to 1 day.")


class Pause(Struct, frozen=True):
    seconds: float
    reason: str


class PlanWritten(Struct, frozen=True):
    tasks: Sequence[PlanTask]


class ApprovalNeeded(Struct, frozen=True):
    """The tool did nothing, having found that this call needs an approval. With one, it is run again."""


class Halt(Struct, frozen=True):
    """Fails the call, and ends the turn with this error."""

    error: ErrorInfo
