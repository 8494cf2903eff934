"""Reads a journal as moves in the session graph: (from, to, cause)."""

import libfx
from libfx.core import records as r
from libfx.core.fold import fold
from libfx.core.state import State
from libfx.core.steps import Write, next_step

SHOWN = {
    (each["from"], each["to"], cause) for each in libfx.render_session_graph()["transitions"] for cause in each["on"]
}

_VERDICTS = {"approved": "resolve_interrupt", "denied": "resolve_interrupt", "answered": "answer_question"}
_VERDICTS |= {"elapsed": "deadline", "expired": "deadline", "steered": "steer", "cancelled": "cancel"}
_WAITS = {
    "approval": "approval_needed",
    "question": "input_requested",
    "timer": "timer_started",
    "task": "task_started",
}
_ENDINGS = {"cancelled": "cancel", "error": "error", "max_model_turns": "max_steps"}
_AGAIN = {r.ModelFailed: "retry", r.SteerPlaced: "steer", r.Reminded: "reminder"}


def moves(entries, policy):
    """Calls wait side by side, so each wait is a move out of `tools` and back."""
    state, here = State(), "user_message"
    for entry in entries:
        before, state, record = state, fold(state, entry), entry.record
        there = _step(state, next_step(state, entry.at, policy)) or here
        if isinstance(record, r.WaitBegan):
            yield here, record.kind, _WAITS[record.kind]
        elif isinstance(record, r.WaitEnded):
            yield record.kind, there, _VERDICTS[record.verdict]
        elif isinstance(record, r.CallEnded) and (wait := before.turn.call(record.call).wait):
            yield wait.kind, here, "cancel" if before.turn.cancelled else "task_ended"
        if there != here:
            yield here, there, _cause(record, before, here)
        elif type(record) in _AGAIN and here in ("model", "compaction") and not state.turn.error:
            yield here, there, _AGAIN[type(record)]
        here = there


def _step(state, next):
    """None if the turn is about to end."""
    if state.failure or not state.turn:
        return "failed" if state.failure else "user_message"
    if state.turn.compacting:
        return "compaction"
    if state.turn.calls and not state.turn.streaming:
        return "tools"
    return None if isinstance(next, Write) and isinstance(next.record, r.TurnEnded | r.SessionFailed) else "model"


def _cause(record, before, here):
    match record:
        case r.TurnStarted():
            return "compact" if record.compacts else "steer" if before.queue[0].steer else "prompt"
        case r.TurnEnded(by_steer=True):
            return "steer"
        case r.TurnEnded():
            finished = {"model": "final_reply", "tools": "final_output", "compaction": "compaction_ended"}
            return _ENDINGS.get(record.stop_reason) or finished[here]
        case r.Replied():
            return "tool_calls"
        case r.CallEnded():
            return "results"
        case r.CompactionBegan():
            return "context_full"
        case r.Compacted() | r.CompactionFailed():
            return "compaction_ended"
        case r.SessionFailed():
            return "state_limit"
    return repr(record)
