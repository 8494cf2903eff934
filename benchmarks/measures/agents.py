"""What a headless agent takes to start and to step, and what it stores."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial

from figures import Figures, Rows, folded_size
from peers import AGENTS, FX, FX_AUTO, Peer
from sandbox import RunFailed, Sandbox, Site
from turns import LONG_STEPS, STEPS, Traffic, command_steps, read_steps, run_turn

PYTHON, FLOOR = "python -c pass", "floor"
BUBBLEWRAP = "bubblewrap"
_BARE_START = ("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "/bin/true")
_BASELINES = {PYTHON: "pass", FLOOR: "import asyncio, sqlite3, msgspec, pyqwest"}


def rows(site: Site, run: Callable[[Peer, Sandbox], Figures], *peers: Peer) -> Rows:
    return {peer.name: partial(run, peer, Sandbox.for_peer(site, peer)) for peer in peers if peer in site.peers}


def baselines(site: Site, *names: str) -> Rows:
    names = names if site.python.exists() else ()
    return {name: partial(_baseline, Sandbox(site, site.python), _BASELINES[name]) for name in names}


def loop_rows(site: Site) -> Rows:
    bare: Rows = {BUBBLEWRAP: _bare_start} if FX_AUTO in site.peers else {}
    return bare | rows(site, _loop, *AGENTS)


def _baseline(box: Sandbox, code: str) -> Figures:
    return {"process_ms": box.run("-c", code).seconds * 1e3}


def _bare_start() -> Figures:
    times = []
    for _ in range(STEPS):
        began = time.monotonic()
        if status := subprocess.call(_BARE_START):
            raise RunFailed(f"bwrap's exit status was {status}")
        times.append((time.monotonic() - began) * 1e3)
    return {"command_ms": statistics.median(times)}


def start(peer: Peer, box: Sandbox) -> Figures:
    version = box.run("--version")
    finished, traffic = run_turn(peer, box, [])
    request = traffic.requests[0]
    return {
        "process_ms": finished.seconds * 1e3,
        "version_ms": version.seconds * 1e3,
        "first_request_ms": (request.arrived - finished.started) * 1e3,
        "request_bytes": len(request.body),
        "tools": len(request.json["tools"]),
        "peak_mb": traffic.usage[0].peak_bytes / 1e6,
    }


def _loop(peer: Peer, box: Sandbox) -> Figures:
    if peer is FX_AUTO and json.loads(box.run("status", "--json").output)["sandbox"] != BUBBLEWRAP:
        raise RunFailed("fx cannot use bubblewrap here; `fx doctor` says why")
    scripts = {"read": read_steps(peer.read, box, STEPS)} if peer.read else {}
    scripts["command"] = command_steps(peer.shell, STEPS)
    turns: dict[str, Traffic] = {}
    figures: Figures = {}
    for kind, steps in scripts.items():
        finished, turn = run_turn(peer, box, steps)
        turns[kind] = turn
        figures[f"{kind}_ms"] = statistics.median(turn.gaps_ms)
        figures[f"{kind}_p90_ms"] = statistics.quantiles(turn.gaps_ms, n=10)[-1]
        figures[f"{kind}_cpu_ms"] = (turn.usage[-1].cpu_seconds - turn.usage[0].cpu_seconds) / STEPS * 1e3
        # A median hides what is done once: a first step's imports, a login shell, a snapshot.
        figures[f"{kind}_first_ms"], figures[f"{kind}_process_ms"] = turn.gaps_ms[0], finished.seconds * 1e3
    return figures | {
        "peak_mb": max(turn.usage[-1].peak_bytes for turn in turns.values()) / 1e6,
        "connections": max(len({request.connection for request in turn.requests}) for turn in turns.values()),
        "side_requests": max(len(turn.side_requests) for turn in turns.values()),
    }


def storage(site: Site) -> Figures:
    empty, _ = _stored_after_reads(site, 0)
    figures: Figures = {"empty_bytes": empty}
    for count in (STEPS, LONG_STEPS):
        stored, last_request = _stored_after_reads(site, count)
        if stored <= empty:
            raise RunFailed(f"{count} steps left {stored} bytes of sessions, and none left {empty}")
        figures[f"added_bytes_{count}"] = stored - empty
        figures[f"step_bytes_{count}"] = (stored - empty) / count
        figures[f"last_request_bytes_{count}"] = last_request
    return figures


def _stored_after_reads(site: Site, count: int) -> tuple[int, int]:
    """Return the bytes that a turn leaves in a new HOME's sessions, and those of its last request."""
    assert FX.read
    box = Sandbox.for_peer(site, FX)
    steps = read_steps(FX.read, box, LONG_STEPS)[:count]  # Every turn sees the same files.
    _, traffic = run_turn(FX, box, steps)
    return folded_size(box.home / ".fx/sessions"), len(traffic.requests[-1].body)
