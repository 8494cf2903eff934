"""What a journal holds. These classes are the stored format.

A record holds only what is new, and only retention changes it. To extend the format, add a record
or a field with a default.

*Inputs* come from any process and are unique by id. Every other record is written by the session's
holder. An input may land between a holder's decision and its record, so the fold accepts them in
either order.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct, field

from libfx.core.errors import ErrorInfo
from libfx.core.ids import new_id
from libfx.core.messages import Effect, Finish, Image, Message, Status, StopReason, Usage, UserMessage, WebSource
from libfx.core.plans import Plan

WaitKind = Literal["approval", "question", "timer", "task"]
Trigger = Literal["request", "threshold", "overflow"]
Verdict = Literal["approved", "denied", "answered", "elapsed", "expired", "steered", "cancelled"]


class _Stored(Struct, frozen=True, omit_defaults=True):
    """A field at its default takes no space."""


class Text(_Stored, frozen=True, tag="text"):
    """A block of a prompt."""

    text: str


class Resource(_Stored, frozen=True, tag="resource"):
    """A document that comes with a prompt."""

    uri: str
    text: str


Block = Text | Resource | Image


class Settings(_Stored, frozen=True):
    """What a session object overrides of its agent."""

    model: str | None = None
    instructions: str | None = None
    effort: str | None = None
    mode: Literal["ask", "code"] = "code"
    fast: bool | None = None
    ultrafast: bool | None = None


class Created(_Stored, frozen=True, tag="created"):
    """Always first, and written with the first input."""

    agent: str
    parent: str | None = None


class Copied(_Stored, frozen=True, tag="copied"):
    """A message of the conversation that this session was started from."""

    message: Message


# Inputs


class Said(_Stored, frozen=True):
    """What a user said. A turn that starts with it takes its id."""

    id: str
    content: tuple[Block, ...]
    context: Any = None
    settings: Settings = Settings()
    scope: str | None = None
    plan_mode: bool | None = None
    """With None, its turn plans if there is a draft."""
    executes: int | None = None
    """The revision of the plan that its turn carries out."""
    output_schema: dict[str, Any] | None = None
    yield_at: float | None = None
    compacts: bool = False
    """Its turn only compacts the conversation, and its text says what the summary should cover."""
    confined: bool = False
    """A session that was created under another `scope`, or none, refuses it."""

    @property
    def text(self) -> str:
        return "\n\n".join(
            block.text if isinstance(block, Text) else f'<resource uri="{block.uri}">\n{block.text}\n</resource>'
            for block in self.content
            if not isinstance(block, Image)
        )

    @property
    def images(self) -> tuple[Image, ...]:
        return tuple(block for block in self.content if isinstance(block, Image))


class Prompt(Said, frozen=True, tag="prompt"):
    """Asks for a turn of its own."""


class Steer(Said, frozen=True, tag="steer"):
    """Joins the turn in hand, or starts one if there is none."""

    only_joins: bool = False
    """It is dropped where it would start one."""


class Cancel(_Stored, frozen=True, tag="cancel"):
    """Stops the named turn or unplaced steer, or else the current turn."""

    id: str
    turn: str | None = None


class Resume(_Stored, frozen=True, tag="resume"):
    """Asks for a cut turn to be finished. A context given here replaces the turn's."""

    id: str
    context: Any = None
    yield_at: float | None = None
    rerun: tuple[str, ...] = ()
    """Interrupted calls that the host says are safe to run again."""


class Answer(_Stored, frozen=True, tag="answer"):
    """Answers an approval or a question. Its id comes from the wait's, so only one is ever stored."""

    id: str
    wait: str
    verdict: Literal["approved", "denied", "answered"]
    text: str = ""


class Memo(_Stored, frozen=True, tag="memo"):
    """An application's own record. The state keeps the latest of each kind, and the engine reads none."""

    kind: str
    data: Any = None
    id: str = field(default_factory=new_id)


# A turn


class Claimed(_Stored, frozen=True, tag="claimed"):
    """A holder's first record. Whatever an earlier one left running is cut."""


class TurnStarted(_Stored, frozen=True, tag="turn_started"):
    turn: str
    compacts: bool = False


class TurnResumed(_Stored, frozen=True, tag="turn_resumed"):
    pass


class TurnYielded(_Stored, frozen=True, tag="turn_yielded"):
    """The holder leaves the turn to the next delivery, which is due after `delay`."""

    cut: bool = False
    """It had to stop a step that was running."""
    delay: float = 0
    closing: bool = False
    """It was cut because its agent closed, which does not show that the step is too long for a delivery."""


class TurnEnded(_Stored, frozen=True, tag="turn_ended"):
    """Also ends a turn that was cancelled before it started."""

    turn: str
    stop_reason: StopReason
    usage: Usage = Usage()
    error: ErrorInfo | None = None
    by_steer: bool = False
    compacts: bool = False


class NothingToResume(_Stored, frozen=True, tag="nothing_to_resume"):
    request: str


class SteerPlaced(_Stored, frozen=True, tag="steer_placed"):
    steer: str


class SteerDropped(_Stored, frozen=True, tag="steer_dropped"):
    steer: str


class Reminded(_Stored, frozen=True, tag="reminded"):
    """Something that the engine tells the model."""

    text: str


# A model request


class TextWritten(_Stored, frozen=True, tag="wrote"):
    text: str


class ReasoningWritten(_Stored, frozen=True, tag="reasoned"):
    text: str


class CallRequested(_Stored, frozen=True, tag="call_requested"):
    """Stored together with its `Replied`. The last three fields are the tool's, and plan the run."""

    call: str
    name: str
    arguments: str
    effect: Effect = "read"
    writes: bool = False
    ordered: bool = False


class Replied(_Stored, frozen=True, tag="replied"):
    """Makes one message of the text, reasoning and calls since the last reply or failure."""

    finish: Finish = "stop"
    usage: Usage = Usage()
    origin: str = ""
    replay: dict[str, Any] | None = None
    sources: tuple[WebSource, ...] = ()


class ModelFailed(_Stored, frozen=True, tag="model_failed"):
    """Drops what the request had written. With no `delay`, the turn gives up."""

    error: ErrorInfo
    attempt: int = 1
    attempt_limit: int = 1
    delay: float | None = None
    spent: float = 0
    """Seconds that this request's attempts and delays have taken."""


# A tool call


class CallStarted(_Stored, frozen=True, tag="call_started"):
    call: str
    effect: Effect = "read"


class CallPrinted(_Stored, frozen=True, tag="call_printed"):
    call: str
    text: str


class Consulted(_Stored, frozen=True, tag="consulted"):
    """A call, its gate or (with no `call`) a compaction asked a model on the side. The turn pays for it."""

    call: str
    model: str
    usage: Usage = Usage()


class CallEnded(_Stored, frozen=True, tag="call_ended"):
    call: str
    name: str
    content: str
    status: Status = "succeeded"
    detail: dict[str, Any] | None = None
    malformed: bool = False
    """The model wrote a call that could not be run."""
    halt: ErrorInfo | None = None
    """The turn is to end with this error."""
    images: tuple[Image, ...] = ()


class WaitBegan(_Stored, frozen=True, tag="wait_began"):
    """A call stops, and holds no worker, until it is answered or `until` comes."""

    call: str
    id: str
    kind: WaitKind
    until: float | None = None
    name: str = ""
    input: dict[str, Any] | None = None
    """For an approval: the arguments that were shown, and that the call will run with."""
    text: str = ""
    """A question, a timer's reason, or a task's id."""
    choices: tuple[str, ...] = ()
    free_text: bool = True
    interval: float = 0
    subagent: str | None = None
    """In a copy that is passed up to a parent: the session that waits."""


class WaitEnded(_Stored, frozen=True, tag="wait_ended"):
    """A task's wait has none: it ends with its call."""

    call: str
    id: str
    kind: WaitKind
    verdict: Verdict
    text: str = ""


class TaskPolled(_Stored, frozen=True, tag="task_polled"):
    """The task is still running."""

    call: str
    until: float


# Subagents


class Delegated(_Stored, frozen=True, tag="delegated"):
    """Written before a child is given work. From here the session awaits its report."""

    child: str


class Reported(_Stored, frozen=True, tag="reported"):
    """What the model is told of a child's work. It has no text if a call's result tells it instead."""

    child: str
    text: str = ""
    headline: str = ""
    """What the user is told."""


class Relayed(_Stored, frozen=True, tag="relayed"):
    """A child's approval or question, for those who watch only this session."""

    wait: WaitBegan | WaitEnded


# A compaction


class CompactionBegan(_Stored, frozen=True, tag="compaction_began"):
    trigger: Trigger


class Kept(_Stored, frozen=True):
    """A user's message that stays in the context. It is a copy, so that retention may erase the original."""

    number: int
    message: UserMessage


class Compacted(_Stored, frozen=True, tag="compacted"):
    """From here on, `kept` and `summary` stand for the conversation up to the position `through`."""

    summary: str
    through: int
    kept: tuple[Kept, ...] = ()
    turns: int = 0
    """The user messages that it stands for, those of earlier compactions included."""
    calls: int = 0
    count: int = 1
    is_readable: bool = False
    """Whether the model has the tool that reads the originals."""
    prompt_number: int = 0
    """Which user message began the turn."""
    context: Any = None
    """What a resume had put in place of the turn's context."""
    context_bytes: int = 0
    tokens_before: int = 0
    tokens_after: int = 0
    adapter_state: dict[str, Any] | None = None
    """What an adapter was carrying at the cut."""


class CompactionFailed(_Stored, frozen=True, tag="compaction_failed"):
    """The conversation is as it was. With no `error`, the turn was stopped."""

    error: ErrorInfo | None = None


class Erased(_Stored, frozen=True, tag="erased"):
    """Retention has blanked the records up to a position, except the inputs at `spared`."""

    through: int = 0
    spared: tuple[int, ...] = ()


# The session


class PlanChanged(_Stored, frozen=True, tag="plan_changed"):
    plan: Plan


class Granted(_Stored, frozen=True, tag="granted"):
    """This tool needs no more approvals in this session."""

    tool: str


class SessionFailed(_Stored, frozen=True, tag="session_failed"):
    reason: str


class Noticed(_Stored, frozen=True, tag="noticed"):
    """Something that the user should know."""

    text: str


class LossNoted(_Stored, frozen=True, tag="loss_noted"):
    """Accepts that the records at these positions are unreadable, so that the journal can go on."""

    positions: tuple[int, ...]


class HeadMoved(_Stored, frozen=True, tag="head_moved"):
    """Between turns, sets the conversation to what it was at a position: a rewind, or at 0 a reset."""

    to: int
    context_bytes: int = 0
    """The size of the conversation there."""


Input = Prompt | Steer | Cancel | Resume | Answer | Memo
Record = (
    Input
    | Created
    | Copied
    | Claimed
    | TurnStarted
    | TurnResumed
    | TurnEnded
    | TurnYielded
    | NothingToResume
    | SteerPlaced
    | SteerDropped
    | Reminded
    | TextWritten
    | ReasoningWritten
    | CallRequested
    | Replied
    | ModelFailed
    | CallStarted
    | CallPrinted
    | Consulted
    | CallEnded
    | WaitBegan
    | WaitEnded
    | TaskPolled
    | Delegated
    | Reported
    | Relayed
    | CompactionBegan
    | Compacted
    | CompactionFailed
    | Erased
    | PlanChanged
    | Granted
    | SessionFailed
    | Noticed
    | LossNoted
    | HeadMoved
)


class Damaged(Struct, frozen=True, tag="damaged"):
    """What a store gives in place of a record that is missing or fails its checksum."""


class Entry(Struct, frozen=True, gc=False):
    """A committed record. Positions start at 1 and have no gaps. An input's epoch is 0."""

    position: int
    epoch: int
    at: float
    record: Record | Damaged

    @property
    def stamp(self) -> tuple[int, int, float]:
        """Tells this entry from one at the same position, in a session that was made again under the same id."""
        return self.position, self.epoch, self.at


# What runs for every record goes by its exact type: `isinstance` and class patterns are slow to miss on a Struct.
ROUTINE = frozenset({TextWritten, ReasoningWritten, CallRequested, Replied, CallStarted, CallPrinted, CallEnded})
"""The records of a request or a call that goes as usual. They are nearly all of a journal."""
_SYNCED = frozenset({TurnEnded, TurnYielded, WaitBegan})
_TEXT_OF: dict[type, Callable[[Any], str]] = {
    **dict.fromkeys((Prompt, Steer, TextWritten, ReasoningWritten, Reminded, Reported), attrgetter("text")),
    CallRequested: attrgetter("arguments"),
    CallEnded: attrgetter("content"),
    Copied: attrgetter("message.text"),
}


def needs_sync(record: Record) -> bool:
    """Whether a holder must see this record on the disk before it goes on."""
    return record.effect != "read" if type(record) is CallStarted else type(record) in _SYNCED


def weight(record: Record | Damaged) -> int:
    """About how many bytes a record adds to a model's context."""
    if (text_of := _TEXT_OF.get(type(record))) is None:
        return 0
    text = text_of(record)
    return len(text) if text.isascii() else len(text.encode())
