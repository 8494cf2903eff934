"""Makes sure that the checkout's `.venv` has the project and the extras named, and prints its path."""

import fcntl
import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"


def run(python: object, *module: object, advice: str) -> None:
    """Nothing in the caller's folder or on their PYTHONPATH is imported, or taken as installed."""
    command = [str(word) for word in (python, "-I", "-m", *module)]
    env = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}\nfx: Could not set up {VENV}. {advice}")


def main(extras: list[str]) -> None:
    wanted = hashlib.sha256(
        bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes() + (ROOT / "constraints.txt").read_bytes()
    )
    stamp, python = VENV / f"installed-{wanted.hexdigest()[:16]}", VENV / "bin/python"
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Two first runs at once would spoil each other's install.
        usable = stamp.exists() and python.exists()
        installed = set(stamp.read_text().split()) if usable else set()
        if not usable or not installed.issuperset(extras):
            sys.stderr.write(f"Installing into {VENV}; this happens once.\n")
            if not usable:
                run(sys.executable, "venv", "--clear", VENV, advice="On Debian or Ubuntu, install python3-venv.")
            project = f"{ROOT}[{','.join(extras)}]" if extras else ROOT
            pins = ROOT / "constraints.txt"
            run(python, "pip", "install", "-c", pins, "-e", project, advice="Check that pip can reach its index.")
            stamp.write_text(" ".join(installed.union(extras)))
    sys.stdout.write(f"{VENV}\n")


if __name__ == "__main__":
    main(sys.argv[1:])
