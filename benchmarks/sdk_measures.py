"""The measures of libfx beside other agent SDKs. Each call is one run."""

import json
import statistics
import tempfile
from functools import partial
from pathlib import Path

from figures import Figures, Rows, folded_size
from model_server import ModelServer, Request, Step
from peers import LIBFX, PORT, URL, Sdk
from sandbox import RunFailed, Sandbox, Site
from turns import Traffic, marker

SESSIONS, SHORT_STEPS, LONG_STEPS = 200, 5, 500
COMPACTED_STEPS, WINDOW_TOKENS = 2000, 32_768
WIRE_STEPS = (50, LONG_STEPS)
CHAT, *OTHER_PROTOCOLS = "openai-chat-completions", "openai-responses", "anthropic-messages", "ai-gateway"
_HERE = Path(__file__).resolve().parent


def rows(measure: str, site: Site, sdks: list[Sdk]) -> Rows:
    boxes = {sdk.name: Sandbox(site, python) for sdk in sdks if (python := sdk.locate(site.installs))}
    if measure == "wires":
        box = boxes.get(LIBFX.name)
        return {protocol: partial(wire, protocol, box) for protocol in (CHAT, *OTHER_PROTOCOLS)} if box else {}
    if measure == "sdk-compact":
        return {name: partial(compacted, box) for name, box in boxes.items() if name == LIBFX.name}
    if measure in ("sdk-idle", "sdk-open"):
        return {name: partial(_scale, measure, box) for name, box in boxes.items() if name == LIBFX.name}
    return {name: partial(many if measure == "sdk-many" else long, name, box) for name, box in boxes.items()}


def many(sdk: str, box: Sandbox) -> Figures:
    costs, _, _ = _drive(sdk, box, SESSIONS, SHORT_STEPS)
    return {"turns_per_cpu_s": SESSIONS / costs["cpu_seconds"], "turns_per_s": SESSIONS / costs["seconds"]}


def long(sdk: str, box: Sandbox) -> Figures:
    costs, requests, state = _drive(sdk, box, 1, LONG_STEPS)
    gaps = Traffic(requests).gaps_ms
    return {
        "step_cpu_ms": costs["cpu_seconds"] / len(requests) * 1e3,
        "first_steps_ms": statistics.median(gaps[:10]),
        "last_steps_ms": statistics.median(gaps[-10:]),
        "stored_kb": folded_size(state) / 1e3,
        "history_kb": len(json.dumps(requests[-1].json["messages"], separators=(",", ":"))) / 1e3,
    }


def compacted(box: Sandbox) -> Figures:
    prompt, steps = "Look up every record, and change none.", list[bool]()

    def script(request: Request) -> Step:
        if b'"tools"' not in request.body:
            return "These are my notes. " * 100
        steps.append(prompt.encode() in request.body)
        call = {"name": "lookup", "arguments": {"n": len(steps) - 1}}
        return {"tools": [call]} if len(steps) <= COMPACTED_STEPS + 1 else "done"

    with ModelServer(script, PORT) as server:
        state = tempfile.mkdtemp(dir=box.home)
        figures = report_of(box, "compaction_driver.py", f"{URL}/v1", state, str(WINDOW_TOKENS), prompt)
    if not all(steps):
        raise RunFailed(f"{steps.count(False)} requests lacked the prompt")
    largest = max(len(request.body) for request in server.requests) / 4
    return figures | {"summaries": len(server.requests) - len(steps), "largest_request_tokens": largest}


def wire(protocol: str, box: Sandbox) -> Figures:
    figures: Figures = {}
    for steps in WIRE_STEPS:
        costs, requests, _ = _drive(LIBFX.name, box, 1, steps, protocol)
        figures[f"step_ms_{steps}"] = statistics.median(Traffic(requests).gaps_ms[-WIRE_STEPS[0] :])
        figures[f"step_cpu_ms_{steps}"] = costs["cpu_seconds"] / len(requests) * 1e3
    return figures


def _drive(sdk: str, box: Sandbox, sessions: int, steps: int, *protocol: str) -> tuple[Figures, list[Request], Path]:
    def script(request: Request) -> Step:
        done = request.body.count(b"result-")
        return {"tools": [{"name": "lookup", "arguments": {"n": done}}]} if done < steps else "done"

    state = Path(tempfile.mkdtemp(dir=box.home))
    with ModelServer(script, PORT) as server:
        costs = report_of(box, "sdk_driver.py", sdk, f"{URL}/v1", str(state), str(sessions), *protocol)
    if failures := costs["failures"]:
        raise RunFailed(f"{len(failures)} sessions failed, the first with {failures[0]}")
    if (whole := sum(marker(steps - 1).encode() in request.body for request in server.requests)) < sessions:
        raise RunFailed(f"only {whole} of {sessions} sessions sent their last result")
    return costs, server.requests, state


def _scale(measure: str, box: Sandbox) -> Figures:
    return report_of(box, "sdk_scale.py", measure.removeprefix("sdk-"), tempfile.mkdtemp(dir=box.home))


def report_of(box: Sandbox, script: str, *arguments: str) -> Figures:
    lines = box.run(str(_HERE / script), *arguments).output.splitlines()
    return dict(json.loads(next(line for line in reversed(lines) if line.startswith("{"))))
