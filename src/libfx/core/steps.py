"""What a holder does next.

Running and recovering are one decision. It is only ever asked between steps, so anything that the
state shows as in progress was interrupted: by a cancel, or by the death of an earlier holder.
"""

from itertools import takewhile

from msgspec import Struct

from libfx.core import records as r
from libfx.core.errors import ErrorInfo
from libfx.core.failures import Cause
from libfx.core.messages import REPEATABLE, StopReason
from libfx.core.state import Call, OpenTurn, State

MAX_CRASHES = 3
MAX_MALFORMED_REPLIES = 3
MAX_CALL_ATTEMPTS = 3
MAX_PARALLEL_CALLS = 16

REMINDER = (
    "[The agent's process stopped in the middle of this turn and has been restarted. "
    "Go on from where you were, and do not repeat work that is already done.]"
)
_CRASHED = ErrorInfo(
    "FxError", f"The turn was cancelled because its process died {MAX_CRASHES} times.", "FX_TOO_MANY_CRASHES"
)
_MALFORMED = ErrorInfo(
    "ModelError",
    f"The model's last {MAX_MALFORMED_REPLIES} replies held only tool calls that could not be run. "
    "Try a model that is better at calling tools, or raise its output limit.",
    "FX_MALFORMED_CALLS",
)


class Policy(Struct, frozen=True):
    max_steps: int | None = 64
    resume_unasked: bool = True
    """If false, a cut turn waits for a `Resume`, and a new prompt closes it."""


class Write(Struct, frozen=True):
    record: r.Record


class AskModel(Struct, frozen=True):
    pass


class RunCalls(Struct, frozen=True):
    """Run these calls at the same time."""

    calls: tuple[Call, ...]


class CloseCall(Struct, frozen=True):
    """Give this call a result without running it."""

    call: Call
    cause: Cause


class Sleep(Struct, frozen=True):
    seconds: float


class Release(Struct, frozen=True):
    pass


Step = Write | AskModel | RunCalls | CloseCall | Sleep | Release


def next_step(state: State, now: float, policy: Policy) -> Step:
    if state.damaged:
        return Write(r.LossNoted(state.damaged))
    for queued in state.queue:
        if queued.cancelled:
            return Write(r.TurnEnded(queued.id, "cancelled"))
    if (turn := state.turn) is None:
        if state.queue:
            return Write(r.TurnStarted(state.queue[0].id))
        return Write(r.NothingToResume()) if state.resume_wanted else Release()
    if turn.cancelled:
        return _wind_up(turn, "cancelled")
    if turn.cut:
        return _recover(state, turn, policy)
    return _continue(turn, now, policy)


def _recover(state: State, turn: OpenTurn, policy: Policy) -> Step:
    if not (state.resume_wanted or policy.resume_unasked):
        return _wind_up(turn, "cancelled") if state.queue else Release()
    if turn.crashes >= MAX_CRASHES:
        return _wind_up(turn, "cancelled", _CRASHED)
    return Write(r.TurnResumed())


def _continue(turn: OpenTurn, now: float, policy: Policy) -> Step:
    if turn.outcome or turn.error:
        return _wind_up(turn, "error", turn.error)
    if turn.streaming:
        return Write(r.Replied("cut"))
    if turn.calls:
        return _next_calls(turn)
    if turn.malformed_replies >= MAX_MALFORMED_REPLIES:
        return _wind_up(turn, "error", _MALFORMED)
    if policy.max_steps is not None and turn.steps >= policy.max_steps:
        return _wind_up(turn, "max_model_turns")
    if turn.owes_reminder:
        return Write(r.Reminded(REMINDER))
    return Sleep(turn.retry_at - now) if now < turn.retry_at else AskModel()


def _next_calls(turn: OpenTurn) -> Step:
    """Calls that don't write run together; one that writes runs alone, in the model's order."""
    for call in turn.calls:
        if call.attempts and (call.effect not in REPEATABLE or call.attempts >= MAX_CALL_ATTEMPTS):
            # It may already have taken effect, so another run could double it.
            return CloseCall(call, "crashed")
    first = turn.calls[0]
    if turn.finish == "length":
        return CloseCall(first, "output_limit")
    if first.ordered and turn.write_failed:
        return CloseCall(first, "skipped")
    if first.writes:
        return RunCalls((first,))
    return RunCalls(tuple(takewhile(lambda call: not call.writes, turn.calls[:MAX_PARALLEL_CALLS])))


def _wind_up(turn: OpenTurn, reason: StopReason, error: ErrorInfo | None = None) -> Step:
    """End a turn, after keeping its partial reply and giving every call a result."""
    if turn.outcome:
        # A stored final reply stands, whatever came after it.
        return Write(r.TurnEnded(turn.id, turn.outcome, turn.usage))
    if turn.streaming:
        return Write(r.Replied("cut"))
    if turn.calls:
        call = turn.calls[0]
        return CloseCall(call, "crashed" if call.cut else "cancelled" if call.attempts else "not_run")
    return Write(r.TurnEnded(turn.id, reason, turn.usage, error))
