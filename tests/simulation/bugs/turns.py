"""Bugs in how turns are held, ended and shown."""

from unittest.mock import patch

from msgspec.structs import replace

from libfx.api.tracker import Tracker
from libfx.api.wakes import Wakes
from libfx.core import fold, fold_turn, steps
from libfx.core import records as r
from libfx.core.projection import Projector
from libfx.stores.memory import MemoryStore
from simulation.bugs.planting import at_once, bug, wrapped


@bug("only_the_holder_writes", "plain_reply", fault="freeze")
def no_fence():
    return patch.object(MemoryStore, "_held", lambda store, lease: store._logs[lease.session])


@bug("the_run_ends_cleanly", "late_steer", "queue", fault="pause")
def a_wake_is_lost_at_release():
    return wrapped(MemoryStore, "release", lambda release, store, lease, _, due=None: release(store, lease, None, due))


@bug("the_run_ends_cleanly", "timer", "queue")
def no_wake_is_queued_for_a_timer():
    def enqueue(original, wakes, wake, delay):
        return original(wakes, wake, delay) if not delay else at_once()

    return wrapped(Wakes, "_enqueue", enqueue)


@bug("a_cancel_stops_its_turn", "cancel")
def a_cancel_is_ignored():
    return patch.object(fold, "_cancel", lambda state, _: state)


@bug("a_step_is_cut_off_at_most_three_times", "cut_offs")
def a_fourth_cut_off():
    return patch.object(steps, "MAX_CUTOFFS", 4)


@bug("every_turn_ends_once_with_every_call_answered", "cancel")
def a_cancel_leaves_a_call_open():
    return patch.object(steps, "_wind_up", steps._end)


@bug("a_turn_stops_early_only_for_a_reason", "cancel")
def a_cancel_hits_the_next_turn_too():
    def cancel(original, state, target):
        return original(original(state, target), state.queue[0].id)

    return wrapped(fold, "_cancel", cancel)


@bug("a_turn_is_interrupted_only_by_a_fault", "approval")
def a_wait_is_taken_for_a_crash():
    return patch.object(fold_turn, "claimed", lambda turn: replace(turn, cut=True))


@bug("the_holders_lines_all_show_once", "plain_reply")
def a_reader_misses_text():
    def project(original, projector, entry):
        return None if isinstance(entry.record, r.TextWritten) else original(projector, entry)

    return wrapped(Projector, "project", project)


@bug("every_caller_gets_the_stored_result", "plain_reply")
def a_result_lacks_its_text():
    return wrapped(Tracker, "result", lambda original, *args: (result := original(*args)) and replace(result, text=""))
