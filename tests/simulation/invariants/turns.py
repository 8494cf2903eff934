"""Turns, their holders, and what readers are shown."""

from libfx.core import records as r
from simulation.actors import FINAL_REPLY
from simulation.invariants.reading import ended_turns, records, repeated

_SHOWN = (
    r.TurnStarted | r.TurnEnded | r.TurnResumed | r.TurnYielded | r.SteerPlaced
    | r.TextWritten | r.CallRequested | r.CallEnded | r.WaitBegan
)  # fmt: skip


def the_run_ends_cleanly(history):
    yield from history.complaints


def only_the_holder_writes(history):
    for lease, latest in history.appends:
        if lease != latest:
            yield f"epoch {lease.epoch} wrote to {lease.session} during epoch {latest.epoch}"


def every_turn_ends_once_with_every_call_answered(history):
    for journal in history.journals.values():
        ends = [end.turn for end in records(journal, r.TurnEnded)]
        for input in records(journal, r.Prompt | r.TurnStarted):
            if (count := ends.count(id := input.id if isinstance(input, r.Prompt) else input.turn)) != 1:
                yield f"{id} ended {count} times"
        for turn in ended_turns(journal):
            asked, answered = ([call.call for call in records(turn, kind)] for kind in (r.CallRequested, r.CallEnded))
            if sorted(asked) != sorted(answered):
                yield f"{turn[0].record.turn} asked for {asked} and answered {answered}"


def a_step_is_cut_off_at_most_three_times(history):
    for journal in history.journals.values():
        straight = 0
        for record in records(journal, r.TurnYielded | r.Replied | r.CallEnded | r.TurnEnded):
            if isinstance(record, r.TurnYielded):
                straight += record.cut
            elif getattr(record, "finish", None) != "cut":
                straight = 0
            if straight > 3:
                yield "a step was cut off a fourth time"


def a_turn_is_interrupted_only_by_a_fault(history):
    """Yields, waits, retried messages and wakes that come twice are no faults."""
    faults = [fault for fault in history.faults if fault not in ("model_failure", "deploy")]
    for journal in history.journals.values():
        for turn in ended_turns(journal):
            if not faults and len(records(turn, r.TurnResumed)) > len(records(turn, r.TurnYielded)):
                yield f"{turn[0].record.turn} was taken from a healthy worker"


def a_turn_stops_early_only_for_a_reason(history):
    for journal in history.journals.values():
        for turn in ended_turns(journal):
            end = turn[-1].record
            stored = next(e.position for e in journal if isinstance(e.record, r.Said) and e.record.id == end.turn)
            reason = {
                None: end.stop_reason == "end_turn" or records(journal[stored : turn[-1].position], r.Cancel),
                "FX_TOO_MANY_CRASHES": len(history.faults) >= 3,
                "FX_TOO_MANY_CUTOFFS": sum(stop.cut for stop in records(turn, r.TurnYielded)) >= 3,
                "FX_MODEL_FAILED": history.faults.count("model_failure") >= 3,
            }
            if not reason.get(end.error and end.error.code):
                yield f"{end.turn} ended with {end.stop_reason}: {end.error}"


def a_cancel_stops_its_turn(history):
    """Work that begins before its worker can have heard of the cancel is let off: one reply, or one batch of calls."""
    for journal in history.journals.values():
        for turn in ended_turns(journal):
            after = next((turn[index:] for index, entry in enumerate(turn) if isinstance(entry.record, r.Cancel)), [])
            writes = [start for start in records(after, r.CallStarted) if start.effect != "read"]
            if len(records(after, r.Replied)) > 1 or len(writes) > 1:
                yield f"{turn[0].record.turn} went on after the cancel at #{after[0].position}"


def the_holders_lines_all_show_once(history):
    for session, journal in history.journals.items():
        cursors = [line.cursor for line in history.lines[session]]
        if repeated(cursors) or cursors != sorted(cursors):
            yield f"the reader of {session} saw {cursors}"
        if missed := {entry.position for entry in journal if isinstance(entry.record, _SHOWN)} - set(cursors):
            yield f"the reader of {session} missed {sorted(missed)}"


def every_caller_gets_the_stored_result(history):
    for message in history.messages.values():
        ends = [end for end in records(history.journals[message.session], r.TurnEnded) if end.turn == message.id]
        for result in message.results:
            whole = result.stop_reason != "end_turn" or result.ended_by_steer or result.text == "".join(FINAL_REPLY)
            if result.stop_reason != (ends[0].stop_reason if ends else "cancelled") or not whole:
                yield f"{message.id} gave {result}"
