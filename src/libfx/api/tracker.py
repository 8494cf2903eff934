"""Picks one turn, and its result, out of a session's events."""

from typing import Any

from msgspec import Struct

from libfx.core import events as e
from libfx.core import records as r
from libfx.core.errors import ErrorInfo
from libfx.core.messages import StopReason, Usage
from libfx.core.state import OUTPUT_TOOL
from libfx.stores.base import Receipt
from libfx.tools.tool import Tool


class TurnResult(Struct, frozen=True):
    stop_reason: StopReason
    text: str = ""
    """The model's last reply."""
    usage: Usage = Usage()
    error: ErrorInfo | None = None
    repeated: bool = False
    """The message id had been used before, and this is the first turn's result."""
    ended_by_steer: bool = False
    output: Any = None
    """The typed answer, if the prompt asked for one."""


class Tracker:
    """Feed it a session's events, in order. For a resume, `turn` is None until they show which turn is open."""

    def __init__(self, receipt: Receipt, output: Tool | None) -> None:
        self.turn = record.id if isinstance(record := receipt.entry.record, r.Said) else None
        self._receipt = receipt
        self._output = output
        self._open: str | None = None
        self._draft: list[str] = []
        self._text = ""
        self._offered: dict[str, dict[str, Any]] = {}
        self._answer: dict[str, Any] | None = None

    def is_own(self, event: e.Event) -> bool:
        was_open = self._open
        self._note(event)
        if event.cursor < self._receipt.entry.position:
            return False
        self.turn = self.turn or was_open or self._open
        if isinstance(event, e.Idle):
            return self.turn is None
        # A notice from before its start may tell of damage to the session.
        return event.message_id == self.turn or isinstance(event, e.Notice)

    def result(self, event: e.Event) -> TurnResult | None:
        if isinstance(event, e.Idle):
            return TurnResult("idle")
        if not isinstance(event, e.TurnEnd):
            return None
        reason, error = event.stop_reason, event.error
        output = None
        if self._answer is not None:
            try:
                output = (self._output.check(self._answer) if self._output else self._answer).get("answer")
            except ValueError as problem:  # The worker had only the type's schema.
                reason = "error"
                error = ErrorInfo("ModelError", f"The output is not valid: {problem}", "FX_OUTPUT_INVALID")
        return TurnResult(reason, self._text, event.usage, error, self._receipt.repeated, event.ended_by_steer, output)

    def yielded(self) -> TurnResult:
        return TurnResult("yielded", self._text)

    def _note(self, event: e.Event) -> None:
        match event:
            case e.TurnStart() | e.CompactionStarted(trigger="request"):
                self._open = event.message_id
                self._draft = []
                self._text = ""
                self._answer = None
            case e.TurnEnd() if event.message_id == self._open:
                self._open = None
            case e.TurnEnd() if event.message_id == self.turn:  # It was cancelled before it started.
                self._text = ""
                self._answer = None
            case e.TextDelta():
                self._draft.append(event.delta)
            case e.ReplyEnd():
                self._text = "".join(self._draft)
                self._draft = []
            case e.ModelRetry():
                self._draft = []
            case e.ToolStart() if event.name == OUTPUT_TOOL:
                self._offered[event.id] = event.input
            case e.ToolEnd() if event.id in self._offered and not event.is_error:
                self._answer = self._offered[event.id]
