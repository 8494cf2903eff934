"""The measures. Each call is one run, which returns its figures by column name or raises RunFailed."""

import json
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path

import adapter_measures
import growth_measures
import index_measures
import js_measures
import mcp_measures
import postgres_measures
import sdk_measures
import tenfold_measures
import view_measures
from figures import Figures, Rows, folded_size
from peers import ADAPTERS, FX, FX_AUTO, Peer, Sdk
from sandbox import RunFailed, Sandbox, Site
from tui_measures import tui
from turns import command_steps, marker, marker_command, read_steps, run_turn, serve

MEASURES = (
    "start",
    "tui",
    "loop",
    "storage",
    "crash",
    "recover",
    "sdk-many",
    "sdk-long",
    "sdk-idle",
    "sdk-open",
    "sdk-compact",
    "postgres",
    "wires",
    "adapters",
    "index",
    "mcp",
    "snapshot",
    "delta",
    "resume",
    "skills",
    "listing",
    "js",
)
STEPS = 50
LONG_STEPS = 500
PYTHON, FLOOR = "python -c pass", "floor"
BUBBLEWRAP = "bubblewrap"
_BARE_START = ("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "/bin/true")
_BASELINES = {PYTHON: "pass", FLOOR: "import asyncio, sqlite3, msgspec, pyqwest"}


def _sdk_rows(measure: str, site: Site, sdks: list[Sdk]) -> Rows:
    if measure == "adapters":
        return adapter_measures.rows(site) if ADAPTERS in sdks else {}
    sdks = [sdk for sdk in sdks if sdk is not ADAPTERS]
    return postgres_measures.rows(site, sdks) if measure == "postgres" else sdk_measures.rows(measure, site, sdks)


def rows(measure: str, site: Site, installed: list[Peer | Sdk]) -> Rows:
    if measure.startswith("sdk-") or measure in ("wires", "postgres", "adapters"):
        return _sdk_rows(measure, site, [each for each in installed if isinstance(each, Sdk)])
    peers = [each for each in installed if isinstance(each, Peer)]
    if measure in tenfold_measures.SCALES:
        return tenfold_measures.rows(measure, site) if FX in peers else {}
    if measure in ("mcp", "js"):
        return (js_measures if measure == "js" else mcp_measures).rows(site) if FX in peers else {}
    if measure in ("index", "snapshot"):
        return (
            (index_measures.rows if measure == "index" else index_measures.snapshot_rows)(site) if FX in peers else {}
        )
    if measure in ("delta", "resume"):
        return view_measures.rows(measure, site) if FX in peers else {}
    if measure in ("skills", "listing"):
        return growth_measures.rows(measure, site) if FX in peers else {}
    if measure == "storage":
        return {FX.name: partial(storage, site)} if FX in peers else {}
    if measure != "loop":
        peers = [peer for peer in peers if peer is not FX_AUTO]
    if measure == "recover":
        peers = [peer for peer in peers if peer.recover]
    function = {"start": start, "tui": tui, "loop": loop, "crash": crash, "recover": recover}[measure]
    found: Rows = {}
    if measure == "start" and site.python.exists():
        box = Sandbox(site, site.python)
        found = {name: partial(baseline, box, code) for name, code in _BASELINES.items()}
    if measure == "tui" and site.python.exists():
        found = {PYTHON: partial(baseline, Sandbox(site, site.python), "pass")}
    if FX_AUTO in peers:
        found[BUBBLEWRAP] = bare_start
    for peer in peers:
        found[peer.name] = partial(function, peer, Sandbox.for_peer(site, peer))
    return found


def baseline(box: Sandbox, code: str) -> Figures:
    return {"process_ms": box.run("-c", code).seconds * 1e3}


def bare_start() -> Figures:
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


def loop(peer: Peer, box: Sandbox) -> Figures:
    if peer is FX_AUTO and json.loads(box.run("status", "--json").output)["sandbox"] != BUBBLEWRAP:
        raise RunFailed("fx cannot use bubblewrap here; `fx doctor` says why")
    scripts = {"read": read_steps(peer.read, box, STEPS)} if peer.read else {}
    scripts["command"] = command_steps(peer.shell, STEPS)
    turns = {kind: run_turn(peer, box, steps)[1] for kind, steps in scripts.items()}
    figures: Figures = {}
    for kind, turn in turns.items():
        figures[f"{kind}_ms"] = statistics.median(turn.gaps_ms)
        figures[f"{kind}_p90_ms"] = statistics.quantiles(turn.gaps_ms, n=10)[-1]
        figures[f"{kind}_cpu_ms"] = (turn.usage[-1].cpu_seconds - turn.usage[0].cpu_seconds) / STEPS * 1e3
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


def crash(peer: Peer, box: Sandbox) -> Figures:
    return _kill_and_resume(peer, box, recovery=None)


def recover(peer: Peer, box: Sandbox) -> Figures:
    return _kill_and_resume(peer, box, recovery=peer.recover)


def _kill_and_resume(peer: Peer, box: Sandbox, recovery: tuple[str, ...] | None) -> Figures:
    effects = box.workspace / "effects.txt"
    _kill_during_command(peer, box, effects)
    orphan_ran_on = "ended" in effects.read_text()
    with serve(["done"] * 3) as traffic:
        if recovery:
            box.run(*recovery)
        box.run(*peer.resume, "SECOND-PROMPT")
    if not traffic.requests or b"SECOND-PROMPT" not in traffic.requests[-1].body:
        raise box.failure("the new prompt never reached the model")
    last = traffic.requests[-1]
    traces = {
        "prompt": "FIRST-PROMPT",
        "earlier_result": marker(1),
        "narration": "NARRATION",
        "cut_call": "echo began",
        "partial_output": marker(2),
    }
    history = last.json.get("messages") or last.json["input"]
    return {
        "orphan_ran_on": orphan_ran_on,
        "reran": effects.read_text().count("began") > 1,
        "finished_cut_turn": b"SECOND-PROMPT" not in traffic.requests[0].body,
        **{f"kept_{name}": text.encode() in last.body for name, text in traces.items()},
        "_told": [json.dumps(message)[:700] for message in history[-7:]],
    }


def _kill_during_command(peer: Peer, box: Sandbox, effects: Path) -> None:
    """Send SIGKILL to the agent in its second command, then wait until that command would have ended."""
    seconds = 4
    effects.unlink(missing_ok=True)
    slow = f"{marker_command(2)}; echo began >> {effects.name}; sleep {seconds}; echo ended >> {effects.name}"
    steps = [peer.shell.step(marker_command(1)), {"text": "NARRATION", **peer.shell.step(slow)}]
    with serve([*steps, "done"]), box.start(*peer.ask, "FIRST-PROMPT") as process:
        deadline = time.monotonic() + 90
        while not effects.exists():
            if process.poll() is not None or time.monotonic() > deadline:
                raise box.failure("the command never began")
            time.sleep(0.02)
        time.sleep(1.5)  # Time for the agent to store what the command has printed.
        if process.poll() is not None or "ended" in effects.read_text():
            raise box.failure("the agent or its command ended before the kill")
    time.sleep(seconds)
