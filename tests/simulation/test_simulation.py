"""The short form. `python -m simulation --help`, in tests/, gives the long one."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from simulation.bugs.turns import no_fence
from simulation.plan import DELIVERIES, PROCESS_FAULTS, REQUEST_FAULTS, Plan
from simulation.run import everywhere, simulate
from simulation.scenarios import SCENARIOS, random_plan

each_scenario = pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=SCENARIOS)


def survives(plans):
    assert plans
    for plan in plans:
        assert plan.faults[0].kind in simulate(plan).check().history.faults


def replayed(arguments):
    """In another interpreter, whose strings hash differently."""
    return subprocess.run(
        [sys.executable, "-m", "simulation", *shlex.split(arguments)],
        cwd=Path(__file__).parents[1],
        env={**os.environ, "PYTHONHASHSEED": "random"},
        capture_output=True,
        text=True,
        check=True,
    ).stdout


@each_scenario
def test_a_crash_after_any_act_is_survived(scenario):
    survives(everywhere(Plan(scenario), "crash", only_acts=True))


@pytest.mark.parametrize("fault", ["crash", "freeze"])
def test_a_write_is_made_at_most_once_whichever_await_its_worker_stops_at(fault):
    survives(everywhere(Plan(SCENARIOS["non_idempotent_write"], "queue"), fault))


def test_the_compaction_scenario_compacts_more_than_once():
    lines = simulate(Plan(SCENARIOS["compaction"])).check().history.lines["s"]
    assert sum(line.type == "compaction_finished" and bool(line.summary) for line in lines) > 1


@each_scenario
def test_every_kind_of_fault_is_survived(scenario):
    random = Random(scenario.name)
    for fault in PROCESS_FAULTS + REQUEST_FAULTS:
        plans = everywhere(Plan(scenario, random.choice(DELIVERIES)), fault, only_acts=True)
        survives([random.choice(plans)])


@pytest.mark.parametrize("seed", range(20))
def test_a_random_schedule_keeps_every_invariant(seed):
    simulate(random_plan(seed)).check()


@pytest.mark.parametrize("seed", [2, 3])
def test_a_seed_always_gives_the_same_run(seed):
    report = simulate(random_plan(seed)).report()

    assert simulate(random_plan(seed + 100)).history.trace() not in report
    assert simulate(random_plan(seed)).report() == report
    assert replayed(f"--seed {seed}") == report + "\n"


def test_a_failure_shows_what_broke_how_it_came_about_and_how_to_replay_it():
    plans = everywhere(Plan(SCENARIOS["plain_reply"]), "freeze", only_acts=True)

    with no_fence(), pytest.raises(AssertionError) as failure:
        survives(plans)

    trace, _, arguments = str(failure.value).partition("python -m simulation ")
    assert "Broken: only_the_holder_writes: epoch 1 wrote to s during epoch 2" in trace
    up_to_the_fault = trace[: trace.index("!! freeze")].lstrip("\n")
    assert "user    prompts s p" in up_to_the_fault
    assert replayed(arguments).startswith(up_to_the_fault)
