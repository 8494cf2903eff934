import subprocess
import sys
from pathlib import Path


def test_killed_and_frozen_processes_lose_no_input_and_repeat_no_effect():
    command = [sys.executable, Path(__file__).with_name("soak.py"), "--faults", "50", "--seed", "1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    counts = {name: int(count) for name, count in (line.split(": ") for line in done.stdout.splitlines())}
    assert counts["kills"] + counts["freezes"] == 50
    # Faults that hit nothing would prove nothing.
    assert all(counts[name] for name in ("turns resumed", "workers fenced", "calls reported as possibly run"))
