"""What a journal holds. These classes are the stored format.

A record holds only what is new, and never changes. To extend the format, add a record or a field
with a default.

*Inputs* come from any process and are unique by id. Every other record is written by the session's
holder. An input may land between a holder's decision and its record, so the fold accepts them in
either order.
"""

from typing import Any

from msgspec import Struct

from libfx.core.errors import ErrorInfo
from libfx.core.messages import Effect, Finish, Status, StopReason, Usage


class _Stored(Struct, frozen=True, omit_defaults=True):
    """A field at its default takes no space."""


class Text(_Stored, frozen=True, tag="text"):
    """A block of a prompt."""

    text: str


class Settings(_Stored, frozen=True):
    """What a session object overrides of its agent."""

    model: str | None = None
    instructions: str | None = None


class Created(_Stored, frozen=True, tag="created"):
    """Always first, and written with the first input."""

    agent: str
    parent: str | None = None


# Inputs


class Prompt(_Stored, frozen=True, tag="prompt"):
    """Asks for a turn, which takes this id."""

    id: str
    content: tuple[Text, ...]
    context: Any = None
    settings: Settings = Settings()
    scope: str | None = None

    @property
    def text(self) -> str:
        return "\n\n".join(block.text for block in self.content)


class Cancel(_Stored, frozen=True, tag="cancel"):
    """Stops the named turn, or else the current one."""

    id: str
    turn: str | None = None


class Resume(_Stored, frozen=True, tag="resume"):
    """Asks for a cut turn to be finished. A context given here replaces the turn's."""

    id: str
    context: Any = None


# A turn


class Claimed(_Stored, frozen=True, tag="claimed"):
    """A holder's first record. Whatever an earlier one left running is cut."""


class TurnStarted(_Stored, frozen=True, tag="turn_started"):
    turn: str


class TurnResumed(_Stored, frozen=True, tag="turn_resumed"):
    pass


class TurnEnded(_Stored, frozen=True, tag="turn_ended"):
    """Also ends a turn that was cancelled before it started."""

    turn: str
    stop_reason: StopReason
    usage: Usage = Usage()
    error: ErrorInfo | None = None


class NothingToResume(_Stored, frozen=True, tag="nothing_to_resume"):
    pass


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


class ModelFailed(_Stored, frozen=True, tag="model_failed"):
    """Drops what the request had written. With no `delay`, the turn gives up."""

    error: ErrorInfo
    attempt: int = 1
    attempt_limit: int = 1
    delay: float | None = None


# A tool call


class CallStarted(_Stored, frozen=True, tag="call_started"):
    call: str
    effect: Effect = "read"


class CallPrinted(_Stored, frozen=True, tag="call_printed"):
    call: str
    text: str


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


# The session


class Noticed(_Stored, frozen=True, tag="noticed"):
    """Something that the user should know."""

    text: str


class LossNoted(_Stored, frozen=True, tag="loss_noted"):
    """Accepts that the records at these positions are unreadable, so that the journal can go on."""

    positions: tuple[int, ...]


class HeadMoved(_Stored, frozen=True, tag="head_moved"):
    """Between turns, sets the conversation to what it was at a position: a rewind, or at 0 a reset."""

    to: int


class Memo(_Stored, frozen=True, tag="memo"):
    """An application's own record. The engine keeps it and reads nothing from it."""

    kind: str
    data: Any = None


Input = Prompt | Cancel | Resume
Record = (
    Input
    | Created
    | Claimed
    | TurnStarted
    | TurnResumed
    | TurnEnded
    | NothingToResume
    | Reminded
    | TextWritten
    | ReasoningWritten
    | CallRequested
    | Replied
    | ModelFailed
    | CallStarted
    | CallPrinted
    | CallEnded
    | Noticed
    | LossNoted
    | HeadMoved
    | Memo
)


class Damaged(Struct, frozen=True):
    """What a store gives in place of a record that is missing or fails its checksum."""


class Entry(Struct, frozen=True):
    """A committed record. Positions start at 1 and have no gaps. An input's epoch is 0."""

    position: int
    epoch: int
    at: float
    record: Record | Damaged


def needs_sync(record: Record) -> bool:
    """Whether a holder must see this record on the disk before it goes on."""
    return isinstance(record, TurnEnded) or (isinstance(record, CallStarted) and record.effect != "read")
