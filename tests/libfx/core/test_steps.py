"""Races that the simulation found, as plain decisions."""

from functools import reduce

from libfx.core import records as r
from libfx.core.fold import fold
from libfx.core.state import State
from libfx.core.steps import Policy, Release, Write, next_step

HELLO = (r.Text("Hello."),)
AWAITING_APPROVAL = (
    r.Created("default"),
    r.Prompt("p", HELLO),
    r.TurnStarted("p"),
    r.CallRequested("c", "refund", "{}"),
    r.Replied(),
    r.WaitBegan("c", "w", "approval", until=10),
)


def after(*records, state=None, at=0):
    return reduce(
        lambda state, record: fold(state, r.Entry(state.position + 1, 1, at, record)), records, state or State()
    )


def test_a_wait_expires_only_once_the_journal_shows_that_no_answer_came_in_time():
    waiting = after(*AWAITING_APPROVAL)
    answered = after(r.Answer("a", "w", "approved"), state=waiting, at=9)

    def step(state):
        return next_step(state, 11, Policy())

    assert step(waiting) == Release(10)
    assert step(after(r.Claimed(), state=waiting, at=11)) == Write(r.WaitEnded("c", "w", "approval", "expired"))
    assert step(after(r.Claimed(), state=answered, at=11)) == Write(r.WaitEnded("c", "w", "approval", "approved"))


def test_a_cancel_that_beats_the_turn_that_a_steer_starts_is_seen_to_end_it():
    state = after(r.Created("default"), r.Steer("s", HELLO), r.Cancel("c"))

    assert next_step(state, 0, Policy()) == Write(r.TurnEnded("s", "cancelled"))
