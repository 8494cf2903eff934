"""The state after each entry: inputs and the session's own records here, an open turn's in `fold_turn`."""

from msgspec.structs import replace

from libfx.core import fold_turn
from libfx.core import records as r
from libfx.core.errors import FxJournalInvalidError
from libfx.core.state import OpenTurn, Queued, State


def fold(state: State, entry: r.Entry) -> State:
    """Raises FxJournalInvalidError if the entry cannot follow."""
    try:
        if entry.position != state.position + 1:
            raise LookupError(f"it follows record {state.position}")
        state = _apply(state, entry)
        context_bytes = state.context_bytes + r.weight(entry.record)
        return replace(state, position=entry.position, at=entry.at, context_bytes=context_bytes)
    except LookupError as error:
        raise FxJournalInvalidError(
            f"The session's journal is damaged at record {entry.position}: {error}. "
            "Its records were left as they are. Restore a backup, or start a new session."
        ) from None


def _apply(state: State, entry: r.Entry) -> State:
    turn = state.turn
    if turn and type(entry.record) in r.ROUTINE and not state.damaged:
        return replace(state, turn=fold_turn.advance(turn, entry))
    match record := entry.record:
        case r.Damaged():
            return replace(state, damaged=(*state.damaged, entry.position))
        case r.Said():
            return _enqueue(state, record, entry)
        case r.Cancel():
            return _cancel(state, record.turn)
        case r.Resume():
            return replace(state, resume_request=record.id, turn=turn and fold_turn.asked_to_resume(turn, record))
        case r.Answer():
            return replace(state, turn=turn and fold_turn.answered(turn, record, entry.at))
        case r.Memo():
            return replace(state, memos=state.memos | {record.kind: record.data})
        case r.Claimed():
            return replace(state, turn=turn and fold_turn.claimed(turn))
        case r.LossNoted():
            damaged = tuple(position for position in state.damaged if position not in record.positions)
            return replace(state, damaged=damaged, turn=turn and fold_turn.distrusted(turn))
        case _ if state.damaged:
            # Only a damaged end can be mended. Past a hole, nothing says which calls have run.
            raise LookupError(f"record {state.damaged[0]} before it is unreadable")
    return _apply_to_session(state, record) or _apply_to_turn(state, entry)


def _apply_to_session(state: State, record: r.Record) -> State | None:
    match record:
        case r.Created() | r.Copied() | r.Noticed() | r.Relayed():
            return state
        case r.NothingToResume():
            return replace(state, resume_request=None)
        case r.SteerDropped():
            return _dequeue(state, record.steer)
        case r.PlanChanged():
            return replace(state, plan=record.plan, turn=state.turn and replace(state.turn, executes=None))
        case r.Granted():
            return replace(state, grants=(*state.grants, record.tool))
        case r.Delegated(child):
            return state if child in state.awaited else replace(state, awaited=(*state.awaited, child))
        case r.Reported(child):
            awaited = tuple(each for each in state.awaited if each != child)
            return replace(state, awaited=awaited, turn=state.turn and fold_turn.reported_to(state.turn))
        case r.SessionFailed():
            return replace(state, failure=record.reason)
        case r.Compacted():
            turn = state.turn and fold_turn.compaction_ended(state.turn, None)
            return replace(state, context_bytes=record.context_bytes, turn=turn)
        case r.Erased():
            return replace(state, erased=record)
        case r.HeadMoved() if state.turn is None:
            return replace(state, context_bytes=record.context_bytes, failure=None, awaited=())
    return None


def _apply_to_turn(state: State, entry: r.Entry) -> State:
    turn = state.turn
    match record := entry.record:
        case r.TurnStarted() if turn is None:
            return _start(state, _queued(state, record.turn))
        case r.TurnEnded() if turn and turn.id == record.turn:
            # The steers that ended a turn go ahead of the prompts that were waiting for it.
            queue = sorted(state.queue, key=lambda queued: not queued.steer) if record.by_steer else state.queue
            return replace(state, turn=None, queue=tuple(queue), resume_request=None)
        case r.TurnEnded():
            return _dequeue(state, record.turn)
        case r.TurnResumed() if turn:
            return replace(state, turn=fold_turn.resumed(turn), resume_request=None)
        case r.SteerPlaced() if turn:
            return replace(_dequeue(state, record.steer), turn=replace(turn, outcome=None))
        case r.CompactionFailed() if turn:
            return replace(state, turn=fold_turn.compaction_ended(turn, record.error))
        case r.WaitBegan() if turn:
            turn = fold_turn.advance(turn, entry)
            return replace(state, turn=fold_turn.settle_waits(turn, "steered") if state.steers else turn)
        case _ if turn:
            return replace(state, turn=fold_turn.advance(turn, entry))
    raise LookupError("no turn is open")


def _enqueue(state: State, said: r.Said, entry: r.Entry) -> State:
    turn = state.turn
    steer = isinstance(said, r.Steer)
    joins = all(isinstance(block, r.Text) for block in said.content)
    queued = Queued(
        said.id,
        entry.position,
        steer=steer,
        behind_another=bool(turn or state.queue),
        ends_turn=turn.id if steer and turn and not joins else None,
        plan_mode=said.plan_mode,
        executes=said.executes,
        wants_output=said.output_schema is not None,
        yield_at=said.yield_at,
        compacts=said.compacts,
        only_joins=isinstance(said, r.Steer) and said.only_joins,
    )
    if steer and turn:
        turn = fold_turn.settle_waits(fold_turn.ring_timers(turn, entry.at), "steered")
    return replace(state, queue=(*state.queue, queued), turn=turn)


def _start(state: State, first: Queued) -> State:
    has_draft = state.plan is not None and state.plan.status == "draft"
    planning = first.executes is None and (has_draft if first.plan_mode is None else first.plan_mode)
    turn = OpenTurn(
        first.id,
        first.position,
        planning=planning,
        executes=first.executes,
        wants_output=first.wants_output and not planning,
        yield_at=first.yield_at,
        cancelled=first.cancelled,
        only_compacts=first.compacts,
        compacting="request" if first.compacts else None,
    )
    return replace(_dequeue(state, first.id), turn=turn, resume_request=None)


def _cancel(state: State, target: str | None) -> State:
    if state.turn and target in (None, state.turn.id):
        return replace(state, turn=replace(fold_turn.settle_waits(state.turn, "cancelled"), cancelled=True))
    # A cancel that names no turn, and comes just after one has ended, must not hit the prompt that waited for it.
    if target is None and state.queue and not (first := state.queue[0]).behind_another:
        # It was about to start a turn. So even if it is a steer, that turn is seen to end.
        return replace(state, queue=(replace(first, steer=False, cancelled=True), *state.queue[1:]))
    return replace(state, queue=tuple(replace(q, cancelled=True) if q.id == target else q for q in state.queue))


def _queued(state: State, id: str) -> Queued:
    for queued in state.queue:
        if queued.id == id:
            return queued
    raise LookupError(f"input {id} is not waiting")


def _dequeue(state: State, id: str) -> State:
    index = state.queue.index(_queued(state, id))
    return replace(state, queue=state.queue[:index] + state.queue[index + 1 :])
