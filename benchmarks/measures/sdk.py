"""The measures of libfx beside other agent SDKs."""

import json
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

from figures import Figures, Rows, folded_size
from model_server import ModelServer, Request, Step
from peers import LIBFX, OTHER_SDKS, PORT, URL
from sandbox import RunFailed, Sandbox, Site
from turns import LONG_STEPS, STEPS, Traffic, check_lookups, lookup_step, lookups

SESSIONS, SERIAL_TURNS, SHORT_STEPS = 200, 50, 5
COMPACTED_STEPS, WINDOW_TOKENS = 2000, 32_768
WIRE_STEPS = STEPS, LONG_STEPS
CHAT, *OTHER_PROTOCOLS = "openai-chat-completions", "openai-responses", "anthropic-messages", "ai-gateway"


def rows(site: Site, run: Callable[[str, Sandbox], Figures]) -> Rows:
    sdks = [sdk for sdk in (LIBFX, *OTHER_SDKS) if sdk in site.peers]
    return {sdk.name: partial(run, sdk.name, Sandbox.for_peer(site, sdk)) for sdk in sdks}


def wire_rows(site: Site) -> Rows:
    return {name: partial(_wire, name, Sandbox.for_peer(site, LIBFX)) for name in (CHAT, *OTHER_PROTOCOLS)}


def many(sdk: str, box: Sandbox) -> Figures:
    costs, _, _ = _drive(sdk, box, SESSIONS, SHORT_STEPS)
    return {"turns_per_cpu_s": SESSIONS / costs["cpu_seconds"], "turns_per_s": SESSIONS / costs["seconds"]}


def serial(sdk: str, box: Sandbox) -> Figures:
    with ModelServer(lookups(SHORT_STEPS), PORT) as server:
        costs = box.drive("serial_driver.py", sdk, f"{URL}/v1", box.new_folder(), SERIAL_TURNS)
    check_lookups(server.requests, SHORT_STEPS, SERIAL_TURNS + 1, costs["failures"])
    return {"turns_per_cpu_s": SERIAL_TURNS / costs["cpu_seconds"], "turns_per_s": SERIAL_TURNS / costs["seconds"]}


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


def compacted(site: Site) -> Figures:
    box = Sandbox.for_peer(site, LIBFX)
    prompt, steps = "Look up every record, and change none.", list[bool]()

    def script(request: Request) -> Step:
        if b'"tools"' not in request.body:
            return "These are my notes. " * 100
        steps.append(prompt.encode() in request.body)
        return lookup_step(len(steps) - 1) if len(steps) <= COMPACTED_STEPS + 1 else "done"

    with ModelServer(script, PORT) as server:
        figures = box.drive("compaction_driver.py", f"{URL}/v1", box.new_folder(), WINDOW_TOKENS, prompt)
    if not all(steps):
        raise RunFailed(f"{steps.count(False)} requests lacked the prompt")
    largest = max(len(request.body) for request in server.requests) / 4
    return figures | {"summaries": len(server.requests) - len(steps), "largest_request_tokens": largest}


def at_rest(measure: str, site: Site) -> Figures:
    box = Sandbox.for_peer(site, LIBFX)
    return box.drive("idle_driver.py", measure, box.new_folder())


def _wire(protocol: str, box: Sandbox) -> Figures:
    figures: Figures = {}
    for steps in WIRE_STEPS:
        costs, requests, _ = _drive(LIBFX.name, box, 1, steps, protocol)
        figures[f"step_ms_{steps}"] = statistics.median(Traffic(requests).gaps_ms[-STEPS:])
        figures[f"step_cpu_ms_{steps}"] = costs["cpu_seconds"] / len(requests) * 1e3
    return figures


def _drive(sdk: str, box: Sandbox, sessions: int, steps: int, *protocol: str) -> tuple[Figures, list[Request], Path]:
    state = box.new_folder()
    with ModelServer(lookups(steps), PORT) as server:
        costs = box.drive("sdk_driver.py", sdk, f"{URL}/v1", state, sessions, *protocol)
    check_lookups(server.requests, steps, sessions, costs["failures"])
    return costs, server.requests, state
