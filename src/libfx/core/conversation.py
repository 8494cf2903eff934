"""The journal read as messages: the one place where stored history becomes a model's context."""

from bisect import bisect_right
from typing import Any

from msgspec.structs import replace

from libfx.core import records as r
from libfx.core.messages import AssistantMessage, Message, ToolCall, ToolMessage, UserMessage
from libfx.core.text import abridge

PRINTED_BYTES = 8 * 1024
_LOSS = "[Some steps at this point were lost from storage. They may have taken effect: check before you go on.]"


class Branch:
    """Messages that only ever grow, so a wire can keep what it has encoded of them in `cache`."""

    def __init__(self, messages: list[Message], positions: list[int]) -> None:
        self.messages = messages
        self.positions = positions
        self.cache: dict[str, Any] = {}

    def up_to(self, position: int) -> "Branch":
        count = bisect_right(self.positions, position)
        return Branch(self.messages[:count], self.positions[:count])


class Conversation:
    """Feed it a journal's entries in order, each after it has passed the fold."""

    def __init__(self) -> None:
        self.branch = Branch([], [])
        self.prompt = r.Prompt("", ())
        """The prompt of the latest turn."""
        self.calls: dict[str, ToolCall] = {}
        """Every call of the session, by id."""
        self._left: list[tuple[int, Branch]] = []
        self._queued: dict[str, r.Prompt] = {}
        self._resume_context: Any = None
        self._draft: list[r.TextWritten | r.ReasoningWritten | r.CallRequested] = []
        self._printed: dict[str, str] = {}

    def printed(self, call: str) -> str:
        """The start and end of what an open call has printed."""
        return abridge(self._printed.get(call, ""), PRINTED_BYTES)

    def add(self, entry: r.Entry) -> None:
        self._follow_inputs(entry.record)
        if isinstance(entry.record, r.HeadMoved):
            self._move_head(entry.position, entry.record.to)
        elif message := self._message(entry.record):
            self.branch.messages.append(message)
            self.branch.positions.append(entry.position)

    def _follow_inputs(self, record: r.Record | r.Damaged) -> None:
        match record:
            case r.Prompt():
                self._queued[record.id] = record
            case r.Resume():
                self._resume_context = record.context
            case r.TurnStarted():
                self.prompt, self._resume_context = self._queued.pop(record.turn), None
            case r.TurnResumed() if self._resume_context is not None:
                self.prompt = replace(self.prompt, context=self._resume_context)

    def _message(self, record: r.Record | r.Damaged) -> Message | None:
        match record:
            case r.TextWritten() | r.ReasoningWritten() | r.CallRequested():
                self._draft.append(record)
            case r.Replied():
                return self._reply(record)
            case r.ModelFailed():
                self._draft.clear()
            case r.CallPrinted():
                self._printed[record.call] = self._printed.get(record.call, "") + record.text
            case r.CallEnded():
                self._printed.pop(record.call, None)
                return ToolMessage(record.content, record.call, record.name, record.status, record.detail)
            case r.TurnStarted():
                return UserMessage(self.prompt.text)
            case r.Reminded():
                return UserMessage(record.text)
            case r.LossNoted():
                return UserMessage(_LOSS)
        return None

    def _reply(self, reply: r.Replied) -> AssistantMessage:
        draft, self._draft = self._draft, []
        text = "".join(part.text for part in draft if isinstance(part, r.TextWritten))
        reasoning = "".join(part.text for part in draft if isinstance(part, r.ReasoningWritten))
        calls = tuple(ToolCall(c.name, c.arguments, c.call) for c in draft if isinstance(c, r.CallRequested))
        self.calls.update((call.id, call) for call in calls)
        return AssistantMessage(text, calls, reasoning, reply.origin, reply.replay)

    def _move_head(self, position: int, to: int) -> None:
        # Branches that were left are kept, so that a rewind can itself be undone.
        self._left.append((position, self.branch))
        self.branch = next((branch for left_at, branch in self._left if left_at > to), self.branch).up_to(to)
