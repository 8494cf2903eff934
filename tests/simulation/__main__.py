"""The long form, and replays. Run it in tests/: `python -m simulation --help`."""

import argparse
import itertools
import sys
import time
from collections import Counter

from simulation.plan import DELIVERIES, PROCESS_FAULTS, REQUEST_FAULTS, Fault, Plan
from simulation.run import everywhere, simulate
from simulation.scenarios import SCENARIOS, random_plan

KINDS = PROCESS_FAULTS + REQUEST_FAULTS


def fault(text):
    kind, at = text.split("@")
    if kind not in KINDS:
        raise ValueError(kind)
    return Fault(kind, int(at))


def arguments():
    parser = argparse.ArgumentParser("python -m simulation", description="Exits with 1 if an invariant is broken.")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--explore", type=float, metavar="SECONDS", help="run random schedules for this long")
    what.add_argument("--sweep", nargs="*", choices=SCENARIOS, help="every fault at every point of these, or of all")
    what.add_argument("--seed", type=int, help="replay a random schedule, and print its trace")
    what.add_argument("--scenario", choices=SCENARIOS, help="replay a scenario, and print its trace")
    parser.add_argument("--only-acts", action="store_true", help="for --sweep: skip steps that nobody else can see")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS, help="for --sweep: only these faults")
    parser.add_argument("--first-seed", type=int, default=0, help="for --explore")
    parser.add_argument("--delivery", choices=DELIVERIES, help="for --scenario, or to narrow --sweep")
    parser.add_argument("--fault", type=fault, action="append", default=[], metavar="KIND@POINT", help="for --scenario")
    return parser.parse_args()


def exploration(first_seed, seconds):
    end = time.monotonic() + seconds
    return map(random_plan, itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(first_seed)))


def sweep(names, deliveries, kinds, only_acts):
    for name, delivery, kind in itertools.product(names, deliveries, kinds):
        yield from everywhere(Plan(SCENARIOS[name], delivery), kind, only_acts=only_acts)


def run_all(plans):
    counts, faults = Counter(), Counter()
    for plan in plans:
        outcome = simulate(plan)
        history = outcome.history
        counts.update(runs=1, failed=bool(outcome.violations), steps=len(outcome.points.steps))
        counts.update(messages=len(history.messages), model_requests=len(history.requests), tool_runs=len(history.runs))
        faults.update(history.faults)
        for name, how in outcome.violations.items():
            print(f"{plan}: {name}: {how}", flush=True)
    for tally in (counts, faults):
        print(", ".join(f"{name} {count:,}" for name, count in tally.items()))
    return bool(counts["failed"])


def replay(plan):
    outcome = simulate(plan)
    print(outcome.report())
    return bool(outcome.violations)


def main():
    given = arguments()
    if given.explore is not None:
        return run_all(exploration(given.first_seed, given.explore))
    if given.sweep is not None:
        deliveries = [given.delivery] if given.delivery else DELIVERIES
        return run_all(sweep(given.sweep or SCENARIOS, deliveries, given.kinds, given.only_acts))
    if given.seed is not None:
        return replay(random_plan(given.seed))
    return replay(Plan(SCENARIOS[given.scenario], given.delivery or "in_process", tuple(given.fault)))


sys.exit(main())
