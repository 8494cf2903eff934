import subprocess
import sys
from pathlib import Path

import pytest

from support.postgres import require_postgres

# Faults that hit nothing would prove nothing.
SIGNS = ("turns resumed", "workers fenced", "calls reported as possibly run", "events seen by readers")


def soak(signs, *arguments):
    """The counts of a run that shows these signs. Faults can miss by chance, but no run may have a problem."""
    for seed in "123":
        command = [sys.executable, Path(__file__).with_name("soak.py"), "--seed", seed, *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        counts = {name: int(count) for name, count in (line.split(": ") for line in done.stdout.splitlines())}
        if all(counts[name] for name in signs):
            return counts
    pytest.fail(f"The faults missed in every run. The last gave:\n{done.stdout}")


def test_killed_and_frozen_processes_lose_no_input_and_repeat_no_effect():
    counts = soak(SIGNS, "--faults", "50")
    assert counts["kills"] + counts["freezes"] == 50


def test_nor_does_a_fleet_whose_connections_drop_and_whose_postgres_crashes():
    require_postgres()
    counts = soak((*SIGNS, "errors given to callers in outages"), "--store", "postgres", "--faults", "20")
    assert [counts[kind] for kind in ("kills", "freezes", "drops", "restarts", "crashes")] == [6, 6, 6, 1, 1]
