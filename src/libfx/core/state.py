"""Where a session stands: the fold of its journal.

The state holds ids and counts, not messages, so a step costs the same however long the session is.
"""

from msgspec import Struct
from msgspec.structs import replace

from libfx.core import records as r
from libfx.core.errors import ErrorInfo, FxJournalInvalidError
from libfx.core.messages import Effect, Finish, StopReason, Usage

_OUTCOMES: dict[Finish, StopReason] = {"stop": "end_turn", "length": "max_output_tokens", "refused": "refused"}


class Call(Struct, frozen=True):
    """A tool call that has no result yet."""

    id: str
    position: int
    requested_at: float
    effect: Effect
    writes: bool
    ordered: bool
    attempts: int = 0
    cut: bool = False
    """Its latest attempt was running when a holder died."""


class OpenTurn(Struct, frozen=True):
    id: str
    steps: int = 0
    usage: Usage = Usage()

    # The request in progress
    streaming: bool = False
    failures: int = 0
    retry_at: float = 0

    # The latest reply
    finish: Finish | None = None
    calls: tuple[Call, ...] = ()
    write_failed: bool = False
    malformed_replies: int = 0

    # Why it may have to end
    outcome: StopReason | None = None
    error: ErrorInfo | None = None
    cancelled: bool = False

    # Recovery
    cut: bool = False
    crashes: int = 0
    owes_reminder: bool = False

    def call(self, id: str) -> Call:
        for call in self.calls:
            if call.id == id:
                return call
        raise LookupError(f"call {id} is not open")


class Queued(Struct, frozen=True):
    """A prompt whose turn has not started."""

    id: str
    behind_another: bool
    cancelled: bool = False


class State(Struct, frozen=True):
    position: int = 0
    queue: tuple[Queued, ...] = ()
    turn: OpenTurn | None = None
    resume_wanted: bool = False
    damaged: tuple[int, ...] = ()
    """Unreadable positions that no holder has yet noted."""


def fold(state: State, entry: r.Entry) -> State:
    """The state after one more entry. Raises FxJournalInvalidError if the entry cannot follow."""
    try:
        if entry.position != state.position + 1:
            raise LookupError(f"it follows record {state.position}")
        return replace(_apply(state, entry), position=entry.position)
    except LookupError as error:
        raise FxJournalInvalidError(
            f"The session's journal is damaged at record {entry.position}: {error}. "
            "Its records were left as they are. Restore a backup, or start a new session."
        ) from None


def _apply(state: State, entry: r.Entry) -> State:
    match entry.record:
        case r.Damaged():
            return replace(state, damaged=(*state.damaged, entry.position))
        case r.Prompt(id=id):
            return replace(state, queue=(*state.queue, Queued(id, bool(state.turn or state.queue))))
        case r.Cancel(turn=target):
            return _cancel(state, target)
        case r.Resume():
            return replace(state, resume_wanted=True)
        case r.Claimed():
            return replace(state, turn=state.turn and _cut(state.turn))
        case r.LossNoted(positions=positions):
            damaged = tuple(position for position in state.damaged if position not in positions)
            return replace(state, damaged=damaged, turn=state.turn and _distrust(state.turn))
        case _ if state.damaged:
            # Only a damaged end can be mended. Past a hole, nothing says which calls have run.
            raise LookupError(f"record {state.damaged[0]} before it is unreadable")
    return _apply_decision(state, entry)


def _apply_decision(state: State, entry: r.Entry) -> State:
    turn = state.turn
    match entry.record:
        case r.Created() | r.Noticed() | r.Memo():
            return state
        case r.NothingToResume():
            return replace(state, resume_wanted=False)
        case r.TurnStarted(turn=id) if turn is None:
            queued, queue = _take(state.queue, id)
            return replace(state, queue=queue, turn=OpenTurn(id, cancelled=queued.cancelled), resume_wanted=False)
        case r.TurnEnded(turn=id) if turn and turn.id == id:
            return replace(state, turn=None, resume_wanted=False)
        case r.TurnEnded(turn=id):
            return replace(state, queue=_take(state.queue, id)[1])
        case r.TurnResumed() if turn:
            return replace(state, turn=replace(turn, cut=False, owes_reminder=True), resume_wanted=False)
        case r.HeadMoved() if turn is None:
            return state
        case _ if turn:
            return replace(state, turn=_advance(turn, entry))
    raise LookupError("no turn is open")


def _advance(turn: OpenTurn, entry: r.Entry) -> OpenTurn:
    match record := entry.record:
        case r.TextWritten() | r.ReasoningWritten():
            return replace(turn, streaming=True)
        case r.CallRequested():
            call = Call(record.call, entry.position, entry.at, record.effect, record.writes, record.ordered)
            return replace(turn, streaming=True, calls=(*turn.calls, call))
        case r.Replied():
            return _replied(turn, record)
        case r.ModelFailed(delay=float() as delay):
            return replace(turn, streaming=False, failures=record.attempt, retry_at=entry.at + delay)
        case r.ModelFailed():
            return replace(turn, streaming=False, error=record.error)
        case r.CallStarted():
            old = turn.call(record.call)
            new = replace(old, effect=record.effect, attempts=old.attempts + 1, cut=False)
            return replace(turn, calls=tuple(new if call is old else call for call in turn.calls))
        case r.CallPrinted():
            return turn
        case r.CallEnded():
            return _call_ended(turn, record)
        case r.Reminded():
            return replace(turn, owes_reminder=False)
    raise LookupError(f"turn {turn.id} is still open")


def _replied(turn: OpenTurn, reply: r.Replied) -> OpenTurn:
    return replace(
        turn,
        steps=turn.steps + (reply.finish != "cut"),
        usage=turn.usage + reply.usage,
        streaming=False,
        failures=0,
        retry_at=0,
        finish=reply.finish,
        write_failed=False,
        # A reply counts as malformed until one of its calls proves not to be.
        malformed_replies=turn.malformed_replies + bool(turn.calls),
        outcome=None if turn.calls else _OUTCOMES.get(reply.finish),
    )


def _call_ended(turn: OpenTurn, result: r.CallEnded) -> OpenTurn:
    ended = turn.call(result.call)
    return replace(
        turn,
        calls=tuple(call for call in turn.calls if call is not ended),
        write_failed=turn.write_failed or (ended.ordered and result.status != "succeeded"),
        malformed_replies=turn.malformed_replies if result.malformed else 0,
        error=turn.error or result.halt,
    )


def _cancel(state: State, target: str | None) -> State:
    if state.turn and target in (None, state.turn.id):
        return replace(state, turn=replace(state.turn, cancelled=True))
    # An unaimed cancel that comes just after a turn's end must not hit the prompt that waited for it.
    if target is None and state.queue and not state.queue[0].behind_another:
        target = state.queue[0].id
    return replace(state, queue=tuple(replace(q, cancelled=True) if q.id == target else q for q in state.queue))


def _cut(turn: OpenTurn) -> OpenTurn:
    calls = tuple(replace(call, cut=call.attempts > 0) for call in turn.calls)
    return replace(turn, calls=calls, cut=True, crashes=turn.crashes + (not turn.cut))


def _distrust(turn: OpenTurn) -> OpenTurn:
    """A lost record may have been the start of any open call."""
    return replace(turn, calls=tuple(replace(c, attempts=c.attempts or 1, cut=True) for c in turn.calls))


def _take(queue: tuple[Queued, ...], id: str) -> tuple[Queued, tuple[Queued, ...]]:
    for index, queued in enumerate(queue):
        if queued.id == id:
            return queued, queue[:index] + queue[index + 1 :]
    raise LookupError(f"prompt {id} is not waiting")
