"""Bugs to plant in the engine, to show that the invariants can fail. Each is a patch, and the runs that expose it."""

from collections.abc import Callable
from dataclasses import dataclass
from unittest.mock import patch

from msgspec.structs import replace

from libfx.api.intake import Intake
from libfx.api.wakes import Wakes
from libfx.core import fold, fold_turn, steps
from libfx.core import records as r
from libfx.core.conversation import Conversation
from libfx.engine.calls import CallRunner
from libfx.engine.hold import Hold
from libfx.engine.images import ImageStore
from libfx.stores.memory import MemoryStore

BUGS = []


@dataclass
class Bug:
    plant: Callable
    caught_by: str
    scenario: str
    delivery: str
    fault: str | None


def bug(caught_by, scenario, delivery="in_process", fault=None):
    def register(plant):
        BUGS.append(Bug(plant, caught_by, scenario, delivery, fault))
        return plant

    return register


def wrapped(owner, name, wrapper):
    """Replace a function with `wrapper(original, *its arguments)`."""
    original = getattr(owner, name)
    return patch.object(owner, name, lambda *args, **options: wrapper(original, *args, **options))


@bug("only_the_holder_writes", "plain_reply", fault="freeze")
def no_fence():
    return patch.object(MemoryStore, "_held", lambda store, lease: store._logs[lease.session])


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


@bug("the_run_ends_cleanly", "late_steer", "queue", fault="pause")
def a_wake_is_lost_at_release():
    return wrapped(MemoryStore, "release", lambda release, store, lease, _, due=None: release(store, lease, None, due))


@bug("the_run_ends_cleanly", "timer", "queue")
def no_wake_is_queued_for_a_timer():
    def enqueue(original, wakes, wake, delay):
        return original(wakes, wake, delay) if not delay else _nothing()

    return wrapped(Wakes, "_enqueue", enqueue)


@bug("a_message_is_stored_once_if_accepted_and_else_never", "plain_reply", fault="fail_after")
def a_repeated_message_id_is_stored_again():
    def submit(original, store, session, input, origin):
        if (log := store._logs.get(session)) and len(log.entries) < 10:
            log.inputs.clear()
        return original(store, session, input, origin)

    return wrapped(MemoryStore, "submit", submit)


@bug("each_message_reaches_the_model_exactly_once", "steer")
def a_steer_is_placed_twice():
    def add(original, conversation, entry):
        original(conversation, entry)
        if isinstance(entry.record, r.SteerPlaced):
            conversation.messages.append(conversation.messages[-1])

    return wrapped(Conversation, "add", add)


@bug("each_message_reaches_the_model_exactly_once", "steer")
def a_steer_is_dropped():
    def next_step(original, *args):
        match step := original(*args):
            case steps.Write(r.SteerPlaced(steer)):
                return steps.Write(r.SteerDropped(steer))
        return step

    return wrapped(steps, "next_step", next_step)


@bug("a_cancel_stops_its_turn", "cancel")
def a_cancel_is_ignored():
    return patch.object(fold, "_cancel", lambda state, _: state)


@bug("an_ordered_write_follows_only_a_success", "ordered_writes", fault="crash")
def ordered_writes_go_on_after_an_unknown_outcome():
    return wrapped(fold_turn, "_call_ended", lambda original, *args: replace(original(*args), write_failed=False))


@bug("a_step_is_cut_off_at_most_three_times", "cut_offs")
def a_fourth_cut_off():
    return patch.object(steps, "MAX_CUTOFFS", 4)


@bug("two_workers_are_active_only_if_one_froze", "slow_write", "queue")
def a_lease_is_not_renewed():
    return patch.object(Hold, "_renew", lambda _: _nothing())


@bug("an_image_is_stored_before_it_is_named", "image_prompt")
def an_image_is_not_stored():
    return patch.object(ImageStore, "put", lambda _, session, image, data: _nothing(image))


@bug("prompts_given_together_are_stored_in_order", "image_prompt")
def a_prompt_overtakes_an_image():
    return wrapped(Intake, "in_order", lambda in_order, intake, _: in_order(intake, object()))


@bug("work_runs_on_the_owner_with_the_senders_store_and_context", "routing", "run_in_request")
def a_forwarded_prompt_runs_where_it_was_sent():
    return wrapped(Wakes, "send", lambda send, wakes, session, id, _: send(wakes, session, id, wakes._runtime.agent))


async def _nothing(result=None):
    return result
