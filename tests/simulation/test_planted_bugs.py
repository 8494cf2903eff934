import pytest

from simulation.bugs import BUGS
from simulation.invariants import INVARIANTS
from simulation.plan import Plan
from simulation.run import everywhere, simulate
from simulation.scenarios import SCENARIOS


def test_every_invariant_has_a_bug_to_catch():
    assert {bug.caught_by for bug in BUGS} == {invariant.__name__ for invariant in INVARIANTS}


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.plant.__name__)
def test_a_planted_bug_breaks_its_invariant(bug):
    plan = Plan(SCENARIOS[bug.scenario], bug.delivery)
    plans = everywhere(plan, bug.fault, only_acts=True) if bug.fault else [plan]

    with bug.plant():
        exposing = next((plan for plan in plans if bug.caught_by in simulate(plan).violations), None)

    assert exposing, "no run caught it"
    simulate(exposing).check()  # It was the bug that broke it.
