"""The journal read as messages: the one place where stored history becomes a model's context."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from libfx.core import failures
from libfx.core import records as r
from libfx.core.messages import AssistantMessage, Effect, Image, Message, ToolCall, ToolMessage, UserMessage
from libfx.core.originals import preface
from libfx.core.sizes import tokens_in
from libfx.core.text import abridge

PRINTED_BYTES = 8 * 1024
LOSS = "[Some steps at this point were lost from storage. They may have taken effect: check before you go on.]"
_MESSAGES = frozenset(
    {r.Replied, r.CallEnded, r.TurnStarted, r.SteerPlaced, r.Reminded, r.Reported, r.LossNoted, r.Copied}
)
"""The kinds of record that may complete a message."""


class OpenCall(Struct):
    """A call that has no result yet: what the model asked, and what has been printed and answered since."""

    asked: ToolCall
    output: list[str] = []
    approved_input: dict[str, Any] | None = None
    answers: list[str] = []
    note: str = ""
    """What the user said when denying it."""
    wait: r.WaitBegan | None = None

    @property
    def task_id(self) -> str:
        return self.wait.text if self.wait else ""

    @property
    def printed(self) -> str:
        return abridge("".join(self.output), PRINTED_BYTES)

    def closed(self, effect: Effect, cause: failures.Cause) -> r.CallEnded:
        """Its result, if it is not to run, or not to run again."""
        return failures.closed(self.asked, effect, cause, self.printed, self.note)


class Measure(Struct, frozen=True):
    """The provider's count of the tokens in a request and its reply, and our estimate for the same messages."""

    counted: int
    estimated: int


def makes_message(record: r.Record | r.Damaged) -> bool:
    if type(record) is r.TurnStarted:
        return not record.compacts
    return bool(record.text) if type(record) is r.Reported else type(record) in _MESSAGES


def placed_input(record: r.Record | r.Damaged) -> str | None:
    """The id of the input that this record brings into the conversation."""
    if type(record) is r.TurnStarted:
        return record.turn
    return record.steer if type(record) is r.SteerPlaced else None


class Conversation:
    """Feed it the live branch's entries, in order. `inputs` are those that they place but do not include.

    With `compacted`, feed it the entries after that one's cut. A later compaction needs a new conversation.
    """

    def __init__(self, inputs: Iterable[r.Said] = (), compacted: r.Compacted | None = None) -> None:
        self.messages: list[Message] = []
        self.positions: list[int] = []
        """For each message, the position of the entry that completed it."""
        self.images: list[Image] = []
        self.cache: dict[str, Any] = {}
        """Messages are only ever added, so a wire can keep here what it has encoded of them."""
        self.prompt: r.Said = r.Prompt("", ())
        """What the latest turn started with."""
        self.resumed_with: Any = None
        """The context that a resume put in place of the prompt's."""
        self.call_ids: set[str] = set()
        self.open_calls: dict[str, OpenCall] = {}
        self._queued = {said.id: said for said in inputs}
        self._resume_context: Any = None
        self._draft: list[r.TextWritten | r.ReasoningWritten | r.CallRequested] = []

        self.compacted = compacted
        self.summarised = (compacted.turns, compacted.calls) if compacted else (0, 0)
        """How many user messages, and how many calls, the summary stands for."""
        self.said = list(enumerate(compacted.kept if compacted else ()))
        """What the user wrote, unlike the engine's reminders, each with its index in `messages`."""
        self.prompt_number = 0
        """Which user message began the latest turn, counting from 1."""
        self.tokens = 0
        self.measure: Measure | None = None
        self.tokens_when_compacted: int | None = None
        self._turns = self.summarised[0]
        for message in preface(compacted) if compacted else ():
            self._append(message, 0)
        self.preface = len(self.messages)
        """How many of the messages stand for summarised ones."""

    def join_turn(self, prompt: r.Said) -> None:
        """Take up a turn whose start was summarised, before any entry is added."""
        assert self.compacted
        self.prompt = prompt
        self.prompt_number = self.compacted.prompt_number
        self._resume_context = self.compacted.context
        self._note(r.TurnResumed())

    def open_call(self, id: str) -> OpenCall:
        """If the call's record is unreadable, this has no tool's name, and so gets a result without being run."""
        return self.open_calls.get(id) or OpenCall(ToolCall("", id=id))

    def add(self, entry: r.Entry) -> None:
        record = entry.record
        if type(record) not in _MESSAGES or (message := self._message(record)) is None:
            self._note(record)
            return
        if type(message) is UserMessage:
            self._turns += 1
            if not isinstance(record, r.Reminded | r.Reported | r.LossNoted):
                self.said.append((len(self.messages), r.Kept(self._turns, message)))
        self._append(message, entry.position)
        if type(record) is r.Replied and record.usage.input_tokens and not record.usage.estimated:
            self.measure = Measure(record.usage.input_tokens + record.usage.output_tokens, self.tokens)

    def _append(self, message: Message, position: int) -> None:
        self.messages.append(message)
        self.positions.append(position)
        self.images += message.images
        self.tokens += tokens_in(message)

    def _message(self, record: r.Record | r.Damaged) -> Message | None:
        match record:
            case r.Replied():
                return self._reply(record)
            case r.CallEnded():
                self.open_calls.pop(record.call, None)
                return ToolMessage(
                    record.content, record.call, record.name, record.status, record.detail, record.images
                )
            case r.TurnStarted(id) | r.SteerPlaced(id):
                said = self._queued.pop(id, None) or r.Prompt(id, (r.Text(LOSS),))
                if isinstance(record, r.TurnStarted):
                    self.prompt = said
                    self._resume_context = self.resumed_with = None
                    self.prompt_number = 0 if record.compacts else self._turns + 1
                return UserMessage(said.text, said.images) if makes_message(record) else None
            case r.Reminded() | r.Reported() if record.text:
                return UserMessage(record.text)
            case r.LossNoted():
                return UserMessage(LOSS)
            case r.Copied():
                self.call_ids.update(call.id for call in getattr(record.message, "calls", ()))
                return record.message
        return None

    def _note(self, record: r.Record | r.Damaged) -> None:
        match record:
            case r.TextWritten() | r.ReasoningWritten() | r.CallRequested():
                self._draft.append(record)
            case r.CallStarted():  # Common enough to be spared the cases below.
                pass
            case r.ModelFailed() | r.CompactionBegan():
                self._draft.clear()
            case r.Compacted():
                self.tokens_when_compacted = self.tokens
                self.measure = None
            case r.CompactionFailed(error=error) if error:
                self.tokens_when_compacted = self.tokens
            case r.Said():
                self._queued[record.id] = record
            case r.Resume():
                self._resume_context = record.context
            case r.TurnResumed() if self._resume_context is not None:
                self.resumed_with = self._resume_context
                self.prompt = replace(self.prompt, context=self.resumed_with)
            case r.CallPrinted() if call := self.open_calls.get(record.call):
                call.output.append(record.text)
            case r.WaitBegan() if call := self.open_calls.get(record.call):
                call.wait = record
            case r.WaitEnded() if call := self.open_calls.get(record.call):
                if record.verdict == "answered":
                    call.answers.append(record.text)
                elif record.verdict == "approved":
                    call.approved_input = call.wait.input if call.wait else None
                else:
                    call.note = record.text

    def _reply(self, reply: r.Replied) -> AssistantMessage:
        text: list[str] = []
        reasoning: list[str] = []
        calls: list[ToolCall] = []
        for part in self._draft:
            if isinstance(part, r.CallRequested):
                calls.append(ToolCall(part.name, part.arguments, part.call))
                self.call_ids.add(part.call)
            elif isinstance(part, r.TextWritten):
                text.append(part.text)
            else:
                reasoning.append(part.text)
        self._draft.clear()
        self.open_calls = {call.id: OpenCall(call) for call in calls}
        return AssistantMessage(
            "".join(text), tuple(calls), "".join(reasoning), reply.origin, reply.replay, reply.sources
        )
