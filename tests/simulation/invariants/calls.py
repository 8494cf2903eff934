"""Tools and their side effects."""

from itertools import combinations, pairwise
from math import inf

from libfx.core import records as r
from simulation.actors import TIMER, TOOLS
from simulation.invariants.reading import grouped, records, repeated


def a_non_idempotent_call_starts_at_most_once(history):
    for key in repeated(run.key for run in history.runs if run.effect == "non_idempotent_write"):
        yield f"{key} ran again"


def no_call_has_more_than_three_attempts(history):
    for key, runs in grouped(_writes(history), lambda run: run.key):
        if len(runs) > 3:
            yield f"{key} ran {len(runs)} times"


def a_write_starts_after_its_intent_is_on_the_disk(history):
    for run in _writes(history):
        if run.call_id not in [start.call for start in records(run.journal[: run.synced], r.CallStarted)]:
            yield f"{run.key} began when only {run.synced} records were synced"


def a_write_has_one_execution_id_of_its_own(history):
    pairs = sorted({(run.key, run.execution_id) for run in _writes(history)})
    for shared in repeated(part for pair in pairs for part in pair):
        yield f"{shared} is in more than one of {pairs}"


def a_stored_result_is_true_and_never_recomputed(history):
    for run in history.runs:
        if run.by_holder and run.call_id in [end.call for end in records(run.journal, r.CallEnded)]:
            yield f"{run.key} ran after its result was stored"
    ran = {run.call_id for run in history.runs}
    wrote = {run.call_id for run in _writes(history)}
    for journal in history.journals.values():
        for end in records(journal, r.CallEnded):
            if end.status == "succeeded" and end.name in TOOLS and end.call not in ran:
                yield f"{end.call} succeeded without running"
            if end.status in ("failed", "rejected") and end.call in wrote:
                yield f"{end.call} ran, and the model was told: {end.content}"


def writes_run_alone_and_in_order(history):
    for _, runs in grouped((run for run in history.runs if run.by_holder), lambda run: (run.session, run.turn)):
        for first, second in pairwise(runs):
            overlap = first.process is second.process and second.began < first.ended
            if {first.effect, second.effect} != {"read"} and overlap:
                yield f"{second.key} began while {first.key} ran"
        for first, second in pairwise(run for run in runs if run.effect != "read"):
            if second.key < first.key:
                yield f"{second.key} ran after {first.key}"


def an_ordered_write_follows_only_a_success(history):
    for run in history.runs:
        follows = run.tool == "migrate" and not run.key.endswith(".0") and run.by_holder
        if follows and (before := [end.status for end in records(run.journal, r.CallEnded)[-1:]]) != ["succeeded"]:
            yield f"{run.key} ran after the result {before}"


def a_wait_is_never_cut_short(history):
    for run in history.runs:
        waits = {wait.id for wait in records(run.journal, r.WaitBegan) if wait.call == run.call_id}
        if run.tool == "refund" and not waits & {answer.wait for answer in records(run.journal, r.Answer)}:
            yield f"{run.key} ran without approval"
    for journal in history.journals.values():
        asked = {entry.record.call: entry.at for entry in journal if isinstance(entry.record, r.CallRequested)}
        for entry in journal:
            if getattr(entry.record, "verdict", None) == "elapsed" and entry.at < asked[entry.record.call] + TIMER:
                yield f"the timer that ends at #{entry.position} fired early"


def an_answer_that_was_said_to_count_does(history):
    for session, id in history.answers:
        verdicts = [end.verdict for end in records(history.journals[session], r.WaitEnded) if end.id == id]
        if verdicts not in (["approved"], ["answered"]):
            yield f"{id} was answered, and ended as {verdicts}"


def two_workers_are_active_only_if_one_froze(history):
    work = sorted([*history.requests, *history.runs], key=lambda work: work.began)
    for session, works in grouped((w for w in work if not w.process.ever_stalled), lambda work: work.session):
        for first, second in combinations(works, 2):
            if first.process is not second.process and second.began < min(first.ended, first.process.died_at or inf):
                yield f"{first.process.name} and {second.process.name} both worked on {session}"


def _writes(history):
    return [run for run in history.runs if run.effect != "read"]
