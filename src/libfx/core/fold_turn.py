"""How entries change an open turn. A LookupError means that the entry cannot follow."""

from collections.abc import Callable

from msgspec.structs import replace

from libfx.core import records as r
from libfx.core.errors import SPEND_LIMIT, ErrorInfo
from libfx.core.failures import Cause
from libfx.core.messages import Finish, StopReason
from libfx.core.state import OUTPUT_TOOL, Call, OpenTurn, Wait

_OUTCOMES: dict[Finish, StopReason] = {"stop": "end_turn", "length": "max_output_tokens", "refused": "refused"}


def advance(turn: OpenTurn, entry: r.Entry) -> OpenTurn:
    match record := entry.record:
        case r.TextWritten() | r.ReasoningWritten():
            return replace(turn, streaming=True)
        case r.CallRequested():
            call = Call(record.call, entry.position, entry.at, record.effect, record.writes, record.ordered)
            return replace(turn, streaming=True, calls=(*turn.calls, call))
        case r.Replied():
            return _replied(turn, record)
        case r.CallEnded():
            return _call_ended(turn, record)
        case r.CallStarted() | r.WaitBegan() | r.WaitEnded() | r.TaskPolled():
            changed = _advance_call(turn.call(record.call), record, entry.position)
            return _each_call(turn, lambda call: changed if call.id == changed.id else call)
        case r.ModelFailed(delay=None):
            return replace(turn, streaming=False, error=record.error)
        case r.ModelFailed():
            retry_at = entry.at + (record.delay or 0)
            return replace(turn, streaming=False, failures=record.attempt, spent=record.spent, retry_at=retry_at)
        case r.CallPrinted():
            return turn
        case r.Consulted():
            return replace(turn, usage=turn.usage + record.usage)
        case r.CompactionBegan(trigger):
            return replace(turn, streaming=False, compacting=trigger, compacted=(*turn.compacted, trigger))
        case r.Reminded():
            reminders = turn.output_reminders + (turn.outcome is not None)
            return replace(turn, owes_reminder=False, outcome=None, output_reminders=reminders)
        case r.TurnYielded():
            turn = replace(turn, yielded=True, yield_at=None, retry_at=max(turn.retry_at, entry.at + record.delay))
            if record.cut:
                cutoffs = turn.cutoffs + (not record.closing)
                return replace(_interrupt(turn, "cut_off"), cutoffs=cutoffs, owes_reminder=True)
            return turn
    raise LookupError(f"turn {turn.id} is still open")


def compaction_ended(turn: OpenTurn, error: ErrorInfo | None) -> OpenTurn:
    """If a compaction at the threshold fails, the request may still fit. So then only a spend limit ends the turn."""
    if error and turn.compacting == "threshold" and error.code != SPEND_LIMIT:
        error = None
    return replace(turn, compacting=None, failures=0, spent=0, retry_at=0, cutoffs=0, error=turn.error or error)


def claimed(turn: OpenTurn) -> OpenTurn:
    """A new holder has the turn. It was not cut if it was only waiting, and did not crash if it had yielded."""
    if turn.waits and not turn.yielded and not any(call.attempts for call in turn.calls):
        return turn
    crashed = not (turn.cut or turn.yielded)
    return replace(_interrupt(turn, "crashed"), cut=True, crashes=turn.crashes + crashed)


def asked_to_resume(turn: OpenTurn, resume: r.Resume) -> OpenTurn:
    turn = _each_call(turn, lambda c: replace(c, attempts=0, approved=True) if c.id in resume.rerun else c)
    return replace(turn, yield_at=resume.yield_at)


def resumed(turn: OpenTurn) -> OpenTurn:
    return replace(turn, cut=False, yielded=False, owes_reminder=turn.owes_reminder or not turn.yielded)


def reported_to(turn: OpenTurn) -> OpenTurn:
    """A child has reported, so a reply that would have ended the turn no longer does: the model is asked again."""
    return replace(turn, outcome=None) if turn.outcome == "end_turn" else turn


def distrusted(turn: OpenTurn) -> OpenTurn:
    """Records were lost. Any open call may have started in one of them, so each counts as interrupted."""
    turn = _each_call(turn, lambda call: replace(call, attempts=call.attempts or 1, wait=None))
    return _interrupt(turn, "crashed")


def answered(turn: OpenTurn, answer: r.Answer, at: float) -> OpenTurn:
    def apply(call: Call) -> Call:
        wait = call.wait
        if wait and wait.id == answer.wait and not wait.verdict and (wait.until is None or at < wait.until):
            return replace(call, wait=replace(wait, verdict=answer.verdict, text=answer.text))
        return call

    return _each_call(turn, apply)


def ring_timers(turn: OpenTurn, at: float) -> OpenTurn:
    """A timer that has run out is over, even if no worker has come to say so."""

    def apply(call: Call) -> Call:
        if (wait := call.wait) and wait.kind == "timer" and not wait.verdict and (wait.until or 0) <= at:
            return replace(call, wait=replace(wait, verdict="elapsed"))
        return call

    return _each_call(turn, apply)


def settle_waits(turn: OpenTurn, verdict: r.Verdict) -> OpenTurn:
    """Settle every wait that is open, except a task, which has already taken effect."""

    def apply(call: Call) -> Call:
        if call.wait and not call.wait.verdict and call.wait.kind != "task":
            return replace(call, wait=replace(call.wait, verdict=verdict))
        return call

    return _each_call(turn, apply)


def _replied(turn: OpenTurn, reply: r.Replied) -> OpenTurn:
    whole = reply.finish != "cut"
    return replace(
        turn,
        steps=turn.steps + whole,
        usage=turn.usage + reply.usage,
        streaming=False,
        failures=0,
        spent=0,
        retry_at=0,
        cutoffs=0 if whole else turn.cutoffs,
        compacted=(),
        finish=reply.finish,
        write_failed=False,
        # A reply counts as malformed until one of its calls proves not to be.
        malformed_replies=turn.malformed_replies + bool(turn.calls),
        outcome=None if turn.calls else _OUTCOMES.get(reply.finish),
    )


def _advance_call(call: Call, record: r.CallStarted | r.WaitBegan | r.WaitEnded | r.TaskPolled, position: int) -> Call:
    match record:
        case r.CallStarted():
            return replace(call, effect=record.effect, attempts=call.attempts + 1, approved=True, interruption=None)
        case r.WaitBegan():
            # Any run that it had is over, and ended well.
            return replace(call, attempts=0, wait=Wait(record.id, record.kind, position, record.until))
        case r.TaskPolled():
            return replace(call, wait=call.wait and replace(call.wait, until=record.until))
    goes_on = record.verdict in ("approved", "answered")
    return replace(call, wait=None, approved=goes_on, settled=None if goes_on else record.verdict)


def _call_ended(turn: OpenTurn, result: r.CallEnded) -> OpenTurn:
    ended = turn.call(result.call)
    succeeded = result.status == "succeeded"
    return replace(
        turn,
        calls=tuple(call for call in turn.calls if call is not ended),
        write_failed=turn.write_failed or (ended.ordered and not succeeded),
        malformed_replies=turn.malformed_replies if result.malformed else 0,
        has_output=turn.has_output or (turn.wants_output and succeeded and result.name == OUTPUT_TOOL),
        cutoffs=0,
        error=turn.error or result.halt,
    )


def _interrupt(turn: OpenTurn, cause: Cause) -> OpenTurn:
    return _each_call(turn, lambda c: replace(c, interruption=c.interruption or cause) if c.attempts else c)


def _each_call(turn: OpenTurn, change: Callable[[Call], Call]) -> OpenTurn:
    return replace(turn, calls=tuple(map(change, turn.calls)))
