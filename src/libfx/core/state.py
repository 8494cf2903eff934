"""Where a session stands. `fold` makes it, and `next_step` reads it.

It holds ids, positions and counts, not messages. So a step costs the same however long the session
is, and the state is its own checkpoint. It is plain data with no cycle, which the collector is told: `gc=False`.
"""

from typing import Any

from msgspec import Struct

from libfx.core.errors import ErrorInfo
from libfx.core.failures import Cause
from libfx.core.messages import Effect, Finish, StopReason, Usage
from libfx.core.plans import Plan
from libfx.core.records import Erased, Trigger, Verdict, WaitKind

OUTPUT_TOOL = "final_output"
READ_RESULT_TOOL = "read_tool_result"


class Wait(Struct, frozen=True):
    id: str
    kind: WaitKind
    position: int
    until: float | None
    verdict: Verdict | None = None
    """Set by the first input that settles it, so the journal's order decides every race."""
    text: str = ""


class Call(Struct, frozen=True, gc=False):
    """A tool call that has no result yet."""

    id: str
    position: int
    requested_at: float
    effect: Effect
    writes: bool
    ordered: bool
    attempts: int = 0
    approved: bool = False
    wait: Wait | None = None
    interruption: Cause | None = None
    """What stopped its latest attempt."""
    settled: Verdict | None = None
    """Its wait ended in a way that leaves nothing to run."""


class Queued(Struct, frozen=True):
    """A prompt whose turn has not started, or a steer that no request has carried."""

    id: str
    position: int
    steer: bool = False
    behind_another: bool = False
    """When it came, a turn was open or another input was waiting."""
    ends_turn: str | None = None
    """The turn that it cannot join, because it has more than text, and so ends."""
    cancelled: bool = False
    plan_mode: bool | None = None
    executes: int | None = None
    wants_output: bool = False
    yield_at: float | None = None
    compacts: bool = False
    only_joins: bool = False


class OpenTurn(Struct, frozen=True, gc=False):
    id: str
    position: int
    """The position of its prompt."""
    planning: bool = False
    executes: int | None = None
    wants_output: bool = False
    yield_at: float | None = None
    steps: int = 0
    usage: Usage = Usage()

    # The request in progress
    streaming: bool = False
    failures: int = 0
    spent: float = 0
    """Seconds that its attempts and delays have taken."""
    retry_at: float = 0

    # Compaction
    only_compacts: bool = False
    compacting: Trigger | None = None
    compacted: tuple[Trigger, ...] = ()
    """What has been tried for the request in progress. Nothing is tried twice, so it cannot loop."""

    # The latest reply
    finish: Finish | None = None
    calls: tuple[Call, ...] = ()
    write_failed: bool = False
    malformed_replies: int = 0

    # Why it may have to end
    outcome: StopReason | None = None
    """What the latest reply would end it with, if that asked for no call."""
    has_output: bool = False
    output_reminders: int = 0
    error: ErrorInfo | None = None
    cancelled: bool = False

    # Changes of holder
    yielded: bool = False
    cut: bool = False
    """Its holder died or yielded, and the next has claimed it but not yet resumed it."""
    crashes: int = 0
    cutoffs: int = 0
    owes_reminder: bool = False
    """The model has yet to be told that it was interrupted."""

    @property
    def waits(self) -> list[Wait]:
        return [call.wait for call in self.calls if call.wait]

    def call(self, id: str) -> Call:
        for call in self.calls:
            if call.id == id:
                return call
        raise LookupError(f"call {id} is not open")


class State(Struct, frozen=True, gc=False):
    position: int = 0
    at: float = 0
    """When the latest entry was stored."""
    queue: tuple[Queued, ...] = ()
    turn: OpenTurn | None = None
    resume_request: str | None = None
    plan: Plan | None = None
    grants: tuple[str, ...] = ()
    memos: dict[str, Any] = {}
    awaited: tuple[str, ...] = ()
    """The children whose reports it has yet to hear."""
    context_bytes: int = 0
    """The size of the live conversation."""
    erased: Erased = Erased()
    failure: str | None = None
    damaged: tuple[int, ...] = ()
    """Unreadable positions that no holder has yet noted."""

    @property
    def steers(self) -> list[Queued]:
        return [queued for queued in self.queue if queued.steer and not queued.cancelled]
