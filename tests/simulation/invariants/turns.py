"""Turns, their holders, and what readers are shown."""

import re
from itertools import dropwhile

from libfx.core import records as r
from simulation.actors import DEED, FINAL_REPLY
from simulation.invariants.reading import ended_turns, records, repeated

_SHOWN = (
    r.TurnStarted | r.TurnEnded | r.TurnResumed | r.TurnYielded | r.SteerPlaced
    | r.CompactionBegan | r.Compacted | r.CompactionFailed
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


def every_compaction_ends_once(history):
    for journal in history.journals.values():
        marks = records(journal, r.CompactionBegan | r.Compacted | r.CompactionFailed)
        if [isinstance(mark, r.CompactionBegan) for mark in marks] != [True, False] * (len(marks) // 2):
            yield f"compactions went {marks}"


def each_result_reaches_the_model_once_whole_or_summarised(history):
    for request in history.requests:
        stored = re.findall(DEED, " ".join(end.content for end in records(request.journal, r.CallEnded)))
        carried = re.findall(DEED, " ".join(message.text for message in request.messages))
        if request.by_holder and carried != stored:
            yield f"a request carried {carried}, and the journal held {stored}"


def a_step_is_cut_off_at_most_three_times(history):
    for journal in history.journals.values():
        straight = 0
        for record in records(journal, r.TurnYielded | r.Replied | r.CallEnded | r.TurnEnded):
            if isinstance(record, r.TurnYielded):
                straight += record.cut and not record.closing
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
        for index, entry in enumerate(journal):
            if isinstance(end := entry.record, r.TurnEnded):
                reason = {
                    None: end.stop_reason == "end_turn" or _was_cancelled(end.turn, journal[:index]),
                    "FX_TOO_MANY_CRASHES": len(history.faults) >= 3,
                    "FX_TOO_MANY_CUTOFFS": sum(stop.cut for stop in records(journal[:index], r.TurnYielded)) >= 3,
                    "FX_MODEL_FAILED": history.faults.count("model_failure") >= 3,
                }
                if not reason.get(end.error and end.error.code):
                    yield f"{end.turn} ended with {end.stop_reason}: {end.error}"


def a_cancel_stops_its_turn(history):
    """One reply may have been on its way already. No write may begin."""
    wrote = {run.call_id for run in history.runs if run.effect != "read"}
    for journal in history.journals.values():
        for turn in ended_turns(journal):
            id = turn[0].record.turn
            after = list(dropwhile(lambda entry, id=id: not _cancels(entry.record, id, None), turn))
            begun = {start.call for start in records(turn[: len(turn) - len(after)], r.CallStarted)}
            if len(records(after, r.Replied)) > 1 or wrote & {s.call for s in records(after, r.CallStarted)} - begun:
                yield f"{id} went on after the cancel at #{after[0].position}"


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


def _was_cancelled(turn, journal):
    """A cancel that names no turn is for the one that has started, or that had none to wait for."""
    unfinished, is_current = set(), False
    for record in records(journal, r.Record):
        if _cancels(record, turn) or (is_current and _cancels(record, None)):
            return True
        match record:
            case r.Said(id):
                is_current = is_current or (id == turn and not unfinished)
                unfinished.add(id)
            case r.TurnStarted(id):
                is_current = is_current or id == turn
            case r.TurnEnded(id) | r.SteerPlaced(id):
                unfinished.discard(id)
    return False


def _cancels(record, *turns):
    return isinstance(record, r.Cancel) and record.turn in turns
