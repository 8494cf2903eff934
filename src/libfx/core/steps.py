"""What a holder does next.

Running and recovering are one decision. It is only ever asked between steps, so anything that the
state shows as in progress was interrupted: by a cancel, a steer, a deadline or a holder's death.
"""

from itertools import takewhile
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from libfx.core import records as r
from libfx.core.errors import AgentSessionFailedError, ErrorInfo
from libfx.core.failures import Cause
from libfx.core.messages import REPEATABLE, StopReason
from libfx.core.state import OUTPUT_TOOL, Call, OpenTurn, State, Wait

MAX_CRASHES = 3
MAX_CUTOFFS = 3
MAX_MALFORMED_REPLIES = 3
MAX_CALL_ATTEMPTS = 3
MAX_OUTPUT_REMINDERS = 2

REMINDER = (
    "[The agent's process stopped in the middle of this turn and has been restarted. "
    "Go on from where you were, and do not repeat work that is already done.]"
)
_OUTPUT_REMINDER = f"[Give your answer by calling {OUTPUT_TOOL}.]"
_CRASHED = ErrorInfo(
    "FxError",
    f"The turn was cancelled because its process died, or lost its store, {MAX_CRASHES} times.",
    "FX_TOO_MANY_CRASHES",
)
_CUT_OFF = ErrorInfo(
    "FxError",
    f"The turn was cancelled because a model request was cut off {MAX_CUTOFFS} times. Raise max_duration.",
    "FX_TOO_MANY_CUTOFFS",
)
_MALFORMED = ErrorInfo(
    "ModelError",
    f"The model's last {MAX_MALFORMED_REPLIES} replies held only tool calls that could not be run. "
    "Try a model that is better at calling tools, or raise its output limit.",
    "FX_MALFORMED_CALLS",
)
_NO_OUTPUT = ErrorInfo("ModelError", f"The model answered without calling {OUTPUT_TOOL}.", "FX_OUTPUT_MISSING")
_STALE_PLAN = ErrorInfo("FxError", "The plan changed before it could be carried out.", "FX_PLAN_STALE")


class Policy(Struct, frozen=True):
    max_steps: int | None = 64
    max_parallel_calls: int = 16
    max_context_bytes: float = inf
    resume_unasked: bool = True
    """If false, a cut turn waits for a `Resume`, and a new prompt closes it."""
    drop_steers_on_cancel: bool = False


class Shift(Struct, frozen=True):
    """How long a holder may work: it starts no request from `yield_at`, and nothing from `cut_off_at`."""

    yield_at: float = inf
    cut_off_at: float = inf


class Write(Struct, frozen=True):
    record: r.Record


class AskModel(Struct, frozen=True):
    pass


class Compact(Struct, frozen=True):
    pass


class RunCalls(Struct, frozen=True):
    """Run these calls, or poll their tasks, at the same time."""

    calls: tuple[Call, ...]


class CloseCall(Struct, frozen=True):
    """Give this call a result without running it."""

    call: Call
    cause: Cause


class CancelTask(Struct, frozen=True):
    call: Call


class Sleep(Struct, frozen=True):
    seconds: float


class Release(Struct, frozen=True):
    due_at: float | None = None
    """When the session needs a worker again, if no input comes first."""


Step = Write | AskModel | Compact | RunCalls | CloseCall | CancelTask | Sleep | Release
UNBOUNDED = Shift()


def next_step(state: State, now: float, policy: Policy, shift: Shift = UNBOUNDED) -> Step:
    if state.damaged:
        return Write(r.LossNoted(state.damaged))
    if dismissed := dismissals(state):
        return Write(dismissed[0])
    if (turn := state.turn) is None:
        return _between_turns(state, now, shift)
    if turn.cancelled:
        if policy.drop_steers_on_cancel and state.steers:
            return Write(r.SteerDropped(state.steers[0].id))
        return _wind_up(turn, "cancelled")
    if turn.cut:
        return _recover(state, turn, policy)
    if turn.yielded:
        return Release(max(now, turn.retry_at) if policy.resume_unasked or state.resume_request else None)
    if turn.error:
        return _wind_up(turn, "error", turn.error)
    if turn.streaming:
        return Write(r.Replied("cut"))
    if turn.calls:
        return _next_calls(state, turn, now, policy, shift)
    if turn.compacting:
        if turn.cutoffs >= MAX_CUTOFFS:
            return Write(r.CompactionFailed(_CUT_OFF))
        return _delay(turn, now, shift) or Compact()
    if turn.only_compacts:
        return _end(turn, "end_turn")
    return _ending(state, turn, policy) or _next_request(state, turn, now, shift)


def dismissals(state: State) -> list[r.TurnEnded | r.SteerDropped]:
    """The records that close the inputs which were cancelled in the queue. They may be written during a step."""
    if not state.queue:
        return []
    cancelled = (queued for queued in state.queue if queued.cancelled)
    return [r.SteerDropped(q.id) if q.steer else r.TurnEnded(q.id, "cancelled", compacts=q.compacts) for q in cancelled]


def _between_turns(state: State, now: float, shift: Shift) -> Step:
    if state.queue:
        if (first := state.queue[0]).only_joins:
            return Write(r.SteerDropped(first.id))
        return Release(now) if now >= shift.yield_at else Write(r.TurnStarted(first.id, first.compacts))
    return Write(r.NothingToResume(state.resume_request)) if state.resume_request else Release()


def _recover(state: State, turn: OpenTurn, policy: Policy) -> Step:
    if not (state.resume_request or policy.resume_unasked):
        prompted = any(not queued.steer for queued in state.queue)
        return _wind_up(turn, "cancelled") if prompted else Release()
    if turn.crashes >= MAX_CRASHES:
        return _wind_up(turn, "cancelled", _CRASHED)
    return Write(r.TurnResumed())


def _next_calls(state: State, turn: OpenTurn, now: float, policy: Policy, shift: Shift) -> Step:
    """Calls that don't write run together; one that writes runs alone, in the model's order."""
    for call in turn.calls:
        if step := _settle(call, now, state.at):
            return step
        if call.attempts and (call.effect not in REPEATABLE or call.attempts >= MAX_CALL_ATTEMPTS):
            # It may already have taken effect, so another run could double it.
            return CloseCall(call, call.interruption or "crashed")
    first = turn.calls[0]
    if turn.finish == "length":
        return CloseCall(first, "output_limit")
    if first.ordered and turn.write_failed:
        return CloseCall(first, "skipped")
    if turn.cutoffs >= MAX_CUTOFFS:
        return CloseCall(first, "cut_off")
    together = (first,) if first.writes else takewhile(lambda call: not call.writes, turn.calls)
    ready = tuple(call for call in together if not call.wait or _poll_is_due(call.wait, now))
    if not ready:
        return Release(min((wait.until for wait in turn.waits if wait.until), default=None))
    return Write(r.TurnYielded()) if now >= shift.cut_off_at else RunCalls(ready[: policy.max_parallel_calls])


def _poll_is_due(wait: Wait, now: float) -> bool:
    return wait.kind == "task" and (wait.until or inf) <= now


def _settle(call: Call, now: float, heard_until: float) -> Step | None:
    """End a wait that has been answered or has run out, and then a call that this leaves nothing to do."""
    if call.settled:
        return CloseCall(call, call.settled)
    if (wait := call.wait) is None or wait.kind == "task":
        return None
    if wait.verdict:
        return Write(r.WaitEnded(call.id, wait.id, wait.kind, wait.verdict, wait.text))
    if wait.until is None:
        return None
    if wait.kind == "timer":
        return Write(r.WaitEnded(call.id, wait.id, wait.kind, "elapsed")) if now >= wait.until else None
    # An answer may be stored and not yet heard of, so only an entry from past the deadline shows that none came.
    if heard_until >= wait.until:
        return Write(r.WaitEnded(call.id, wait.id, wait.kind, "expired"))
    return None


def _ending(state: State, turn: OpenTurn, policy: Policy) -> Step | None:
    """With every call answered: the step that ends the turn, unless it has another request to make."""
    steers = state.steers
    at_limit = policy.max_steps is not None and turn.steps >= policy.max_steps
    if turn.has_output:
        return _end(turn, "end_turn")
    if any(steer.ends_turn == turn.id for steer in steers):
        return Write(
            r.TurnEnded(turn.id, turn.outcome or "end_turn", turn.usage, by_steer=True, compacts=turn.only_compacts)
        )
    if turn.outcome and (at_limit or not steers):
        if not (turn.wants_output and turn.outcome == "end_turn"):
            return _end(turn, turn.outcome)
        gives_up = at_limit or turn.output_reminders >= MAX_OUTPUT_REMINDERS
        return _end(turn, "error", _NO_OUTPUT) if gives_up else Write(r.Reminded(_OUTPUT_REMINDER))
    if state.failure:
        return _end(turn, "error", AgentSessionFailedError(state.failure).info)
    if state.context_bytes > policy.max_context_bytes:
        limit = f"its state limit of {policy.max_context_bytes:.0f} bytes"
        return Write(r.SessionFailed(f"The session has grown past {limit}. It can still be read; start a new one."))
    if turn.malformed_replies >= MAX_MALFORMED_REPLIES:
        return _end(turn, "error", _MALFORMED)
    if turn.cutoffs >= MAX_CUTOFFS:
        return _end(turn, "cancelled", _CUT_OFF)
    return _end(turn, "max_model_turns") if at_limit else None


def _next_request(state: State, turn: OpenTurn, now: float, shift: Shift) -> Step:
    if turn.executes is not None:
        if state.plan is None or state.plan.revision != turn.executes:
            return _end(turn, "error", _STALE_PLAN)
        return Write(r.PlanChanged(replace(state.plan, status="active")))
    if step := _delay(turn, now, shift):
        return step
    if turn.owes_reminder:
        return Write(r.Reminded(REMINDER))
    return Write(r.SteerPlaced(state.steers[0].id)) if state.steers else AskModel()


def _delay(turn: OpenTurn, now: float, shift: Shift) -> Step | None:
    """What keeps a model from being asked now."""
    if max(now, turn.retry_at) >= min(shift.yield_at, inf if turn.yield_at is None else turn.yield_at):
        return Write(r.TurnYielded())
    return Sleep(turn.retry_at - now) if now < turn.retry_at else None


def _wind_up(turn: OpenTurn, reason: StopReason, error: ErrorInfo | None = None) -> Step:
    """End a turn early, after keeping its partial reply and giving every call a result."""
    if turn.outcome and not turn.wants_output:
        return _end(turn, turn.outcome)  # A stored final reply stands, whatever came after it.
    if turn.streaming:
        return Write(r.Replied("cut"))
    if turn.compacting:
        return Write(r.CompactionFailed())
    if not turn.calls:
        return _end(turn, reason, error)
    call = turn.calls[0]
    if call.wait and call.wait.kind == "task":
        return CancelTask(call)
    if call.wait:
        wait = call.wait
        return Write(r.WaitEnded(call.id, wait.id, wait.kind, wait.verdict or "cancelled", wait.text))
    if call.settled:
        return CloseCall(call, call.settled)
    return CloseCall(call, (call.interruption or "stopped") if call.attempts else "not_run")


def _end(turn: OpenTurn, reason: StopReason, error: ErrorInfo | None = None) -> Step:
    return Write(r.TurnEnded(turn.id, reason, turn.usage, error, compacts=turn.only_compacts))
