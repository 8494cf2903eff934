"""Bugs in how tools are run."""

from unittest.mock import patch

from msgspec.structs import replace

from libfx.core import fold_turn, steps
from libfx.core import records as r
from libfx.engine.calls import CallRunner
from libfx.engine.hold import Hold
from libfx.engine.invocation import Invoker
from simulation.bugs.planting import at_once, bug, deciding, folding, wrapped


@bug("a_write_starts_after_its_intent_is_on_the_disk", "non_idempotent_write")
def an_effect_before_its_record():
    async def record_start(runner, asked, tool, **_):
        runner._journal.add(r.CallStarted(asked.id, tool.effect))

    return patch.object(CallRunner, "_record_start", record_start)


@bug("a_non_idempotent_call_starts_at_most_once", "non_idempotent_write", fault="power_cut")
def a_start_that_is_not_synced():
    return patch.object(r, "needs_sync", lambda record: isinstance(record, r.TurnEnded))


@bug("a_non_idempotent_call_starts_at_most_once", "non_idempotent_write", fault="crash")
def a_new_holder_forgets_what_was_started():
    def claimed(original, turn):
        return original(replace(turn, calls=tuple(replace(call, attempts=0) for call in turn.calls)))

    return wrapped(fold_turn, "claimed", claimed)


@bug("an_ordered_write_follows_only_a_success", "ordered_writes", fault="crash")
def ordered_writes_go_on_after_an_unknown_outcome():
    return wrapped(fold_turn, "_call_ended", lambda original, *args: replace(original(*args), write_failed=False))


@bug("two_workers_are_active_only_if_one_froze", "slow_write", "in_process")
def a_lease_is_not_renewed():
    return patch.object(Hold, "_renew", lambda _: at_once())


@bug("a_write_has_one_execution_id_of_its_own", "idempotent_write", fault="crash")
def an_execution_id_changes_between_attempts():
    def context(original, invoker, call, *args):
        return original(invoker, replace(call, position=call.attempts), *args)

    return wrapped(Invoker, "_context", context)


@bug("no_call_has_more_than_three_attempts", "cut_offs")
def a_fourth_attempt():
    return patch.multiple(steps, MAX_CUTOFFS=4, MAX_CALL_ATTEMPTS=4)


@bug("a_stored_result_is_true_and_never_recomputed", "cancel")
def a_stopped_write_is_said_not_to_have_run():
    return deciding(lambda step: replace(step, cause="not_run") if isinstance(step, steps.CloseCall) else step)


@bug("writes_run_alone_and_in_order", "ordered_writes")
def writes_run_together():
    return folding(r.CallRequested, lambda request: replace(request, writes=False))


@bug("a_wait_is_never_cut_short", "timer")
def a_timer_fires_early():
    return folding(r.WaitBegan, lambda wait: replace(wait, until=wait.until - 0.5))


@bug("an_answer_that_was_said_to_count_does", "approval")
def an_approval_is_taken_for_a_denial():
    return folding(r.Answer, lambda answer: replace(answer, verdict="denied"))
