"""Measure fx and libfx beside their peers, against a scripted model that answers at once.

Fill FOLDER with benchmarks/install first. Needs Linux, with unshare, ip, git and rg. The agents run in a
network namespace that has only loopback, each with a scratch HOME and none of your environment, and with
update checks and telemetry off. So are permission checks, sandboxes and snapshots, except in the row
"fx-auto", which is fx as it comes: auto mode, with all three. That row needs bubblewrap.

measures:
  start    --version, and a headless prompt with a one-word reply, after one run to warm the caches.
           process_ms is a whole process: that prompt, `python -c pass`, or the floor, which is
           `python -c "import asyncio, sqlite3, msgspec, pyqwest"` on fx's interpreter. So the floor includes
           Python's exit, and first_request_ms does not.
  tui      The interactive shell on a pseudo-terminal, after one run to warm the caches: the time until its first
           frame, until a key typed at that frame shows, and until Home moves the cursor, which takes the whole
           editor. After three seconds: its memory, and how often any of its threads wakes in two more.
           fx has its permission checks and sandbox on in both rows.
  loop     A turn of 50 file reads (codex has no such tool) and one of 50 shell builtins. A step lasts from the
           end of one response to the arrival of the next request. Beside the median are the first step and the
           whole process. side_requests are model requests outside the loop, as for a title; `connections` leaves
           them out. The row "bubblewrap" is the sandbox's bare start: `true` in new namespaces, with a read-only
           root.
  storage  fx only. What turns of 50 and 500 reads leave in a new ~/.fx/sessions, less what a turn
           without steps leaves.
  crash    Kill the agent with SIGKILL during a command, then resume with a new prompt. Did the command
           run on, or run again, and what is the model still told?
  recover  The same, with the agent's recovery command before the new prompt. Only fx has one.
  sdk-many 200 sessions at once, each one turn of 5 tool steps, on each SDK with its storage in SQLite.
           Imports and set-up are left out, and the CPU time of the half second after the last answer is counted.
  sdk-serial  The same turn in 50 sessions, one after another, after one to warm up. Nothing is shared or contended.
  sdk-long One turn of 500 tool steps. history_kb is the messages of its last request, as compact JSON.
  sdk-idle libfx only. What the process still holds of 10,000 sessions, half idle and half awaiting approval.
  sdk-open libfx only. Opening a session of 1,000 records, and one of 10,000, on a new agent that has connected.
  sdk-compact  libfx only. One turn of 2,000 steps with 1 KB results, in a window of 32,768 tokens of 4 bytes. A run
           fails unless every request for a step holds the prompt. Early is the first 500 steps, and late the last.
  postgres libfx and pydantic-ai, each on a new Postgres server with default settings, after one turn to warm up.
           First sdk-many's work, in a process that is also a worker, with the server's CPU counted. Then
           handover_ms: the median of 30 prompts, each from when one process begins to store it until another's
           first model request arrives. DBOS polls its queue: here every 100 ms, and in the other columns every
           1,000 (its default) and every 10. "libfx-sleeping" first stores a session that awaits a timer, which
           the database copies until there are 100,000.
  wires    libfx only. Turns of 50 and 500 tool steps on each protocol. step_ms is the median of the last 50.
  adapters CPU time for a step of a 50-step turn on each framework: through its adapter, with storage in SQLite and
           a tool that only reads; alone, stopped before each step's tools and resumed from memory; and alone,
           uninterrupted.
  index    fx, git and ripgrep on a repository of 50,000 files, all in the page cache, in CPU time. A listing
           is cold with no snapshot, saved when a new process finds one in the profile, and warm when the
           process has it in memory; nothing has changed in between, and Python's start is left out. git's
           figure is a whole `git ls-files -co --exclude-standard`. A search is a whole step of fx in its
           default mode, on a warm index, against a whole `rg -n` or `rg -c`. Its pattern is in 1% of the
           files, in all (common), or in 30% (some), which is near fx's worst: from a third on, it leaves ripgrep out.
           fx's totals must be ripgrep's. fx stops at 2,000 matches unless it is counting, so grep_common_ms is less
           work than ripgrep's, and has no target. ripgrep uses every core and fx's scanner one: see the wall columns.
  snapshot CPU time for rewind's snapshots of the same repository, before a turn's first write (begin) and at its
           end, in a new process whose start is left out. The first also copies every file. `relisted` begins
           after a change to .gitignore. git's figure is a whole `git status`.
  mcp      fx only. A headless prompt with no MCP server, and with ten that have 50 tools each and are not used.
           An earlier run has started them, and kept their catalogs.
  delta    fx only. CPU time for the shell's views to take 8 characters of a reply and make the live rows, from
           line 5 and from line 5,000 of one paragraph, list, code block or table. No terminal is written to.
  resume   fx only. From starting `fx --resume` on a pseudo-terminal until the last reply is on it, for sessions
           of 10 and 1,000 turns that each read a file and answer. fx draws only the latest turns.
  skills   fx only. From its start to its first request, with no skills and with 200 of 4.5 KB each.
  listing  fx only. A whole `fx sessions --json`, which lists a page of 100, with 10 and 10,000 sessions saved.
  js       The JavaScript package in Node, on each backend with its default store: a turn of 50 calls to a JavaScript
           tool. start_ms is from the import until the first agent exists. loaded_kb is the uncompressed files that
           the backend needs, apart from Python and its packages on native.
  x10-*    fx only, and only if named. Work of the usual size and of ten times that, in cost per unit.
           x10-files is index at 500,000 files, per file, and needs 4 GB of disk. The rest are per model
           request, on SQLite: x10-steps is a turn of 5,000 steps, x10-chat 2,000 turns of one session, x10-sessions
           10,000 sessions, 200 at a time, and x10-turns 2,000 turns at once. A request carries the whole history:
           send_ms is what copying that many bytes to a socket takes with no libfx, and rest_ms is the remainder of
           cpu_ms. collector_ms is the part of it that Python's garbage collector takes.
           memory_kb is how far the peak rose after one turn to warm up.

A turn counts only if its last request holds every tool result. peak_mb sums the peak resident sizes of the
agent's processes when that request arrives. Runs go round-robin, so that load falls on all rows alike, and
tables give medians. Scratch files go under TMPDIR, whose file system sets the cost of a sync.

The exit status is 1 if any run failed. A missed target does not change it.
"""

import argparse
import json
import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TextIO

import machine
import report
from figures import Figures, Runs
from measures import MEASURES, USUAL
from peers import PEERS, Peer, Sdk
from processes import adopt_orphans, end_descendants
from sandbox import RunFailed, Site, isolate_network


def main() -> int:
    options = _parse_arguments()
    try:
        isolate_network()
        adopt_orphans()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"cannot isolate the agents: {error}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # So that cleanup runs.
    try:
        with tempfile.TemporaryDirectory(prefix="fx-benchmark-") as scratch, open(options.out, "a") as out:
            site = Site(folder := options.folder.resolve(), Path(scratch), _installed(folder, options.only))
            failures = _benchmark(site, options.what, options.runs, out)
    except OSError as error:
        sys.exit(str(error))
    if failures:
        print(f"failed runs: {failures}", file=sys.stderr)
    return 1 if failures else 0


def _benchmark(site: Site, what: list[str], count: int, out: TextIO) -> int:
    """Print the tables, and return the number of runs that failed."""
    possible = [measure for measure in what if MEASURES[measure].needs in (None, *site.peers)]
    tables = {measure: rows for measure in possible if (rows := MEASURES[measure].rows(site))}
    if not tables:
        sys.exit("none of these measures applies to these agents")
    setup = machine.describe(site)
    print(json.dumps({"what": "setup", **setup}), file=out, flush=True)
    print(report.setup_table(setup), flush=True)
    results: dict[str, Runs] = {}
    failures = 0
    for measure, rows in tables.items():
        runs = results[measure] = {name: [] for name in rows}
        for number in range(0 if MEASURES[measure].warms else 1, count + 1):
            for name, run in rows.items():
                figures = _attempt(run)
                label = {"what": measure, "peer": name, "run": number, "load": os.getloadavg()[0]}
                print(json.dumps(label | figures), file=out, flush=True)
                if "error" in figures:
                    failures += 1
                    print(f"{measure}, {name}, run {number}: {figures['error']}", file=sys.stderr)
                elif number > 0:
                    runs[name].append(figures)
        print(report.measure_table(measure, runs), flush=True)
    print(report.targets_table(results), end="", flush=True)
    return failures


def _attempt(run: Callable[[], Figures]) -> Figures:
    try:
        return run()
    except (RunFailed, OSError, sqlite3.Error) as error:
        return {"error": str(error)}
    finally:
        end_descendants()


def _installed(folder: Path, only: list[str] | None) -> list[Peer | Sdk]:
    """Return the agents to measure. A missing one is skipped, unless it was asked for by name."""
    names = only or list(PEERS)
    found = [PEERS[name] for name in names if PEERS[name].locate(folder)]
    if missing := [name for name in names if PEERS[name] not in found]:
        message = f"not installed in {folder}: {', '.join(missing)}"
        if only or not found:
            sys.exit(message)
        print(f"skipped, as {message}", file=sys.stderr)
    return found


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="where benchmarks/install put the agents")
    parser.add_argument(
        "--only", type=_names_from(PEERS), metavar="AGENTS", help=f"some of {','.join(PEERS)} (default: all)"
    )
    parser.add_argument(
        "--what",
        type=_names_from(MEASURES),
        default=list(USUAL),
        metavar="MEASURES",
        help=f"some of {','.join(MEASURES)} (default: all but x10-*)",
    )
    parser.add_argument("--runs", type=int, default=5, metavar="N", help="runs for each row (default: 5)")
    parser.add_argument("--out", default=os.devnull, metavar="FILE", help="append each run as a line of JSON")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    return options


def _names_from(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.split(",")
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return names

    return parse


if __name__ == "__main__":
    sys.exit(main())
