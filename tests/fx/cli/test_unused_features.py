"""What features add to a step that uses none of them. It counts calls, which unlike times do not vary with the load."""

import json
from collections import Counter

from support.fx import call
from support.tool_calls import patch_fx, plant

COUNTING = """
import atexit, collections, json, os, sys, threading
calls, leave = collections.Counter(), os._exit

def count(frame, event, _):
    if event == "call":
        calls[frame.f_globals.get("__name__") or ""] += 1

def save():
    with open(os.path.expanduser("~/calls.json"), "w") as file:
        json.dump(dict(calls), file)

atexit.register(save)
os._exit = lambda status: (save(), leave(status))
threading.setprofile(count)
sys.setprofile(count)
"""
# Each is the name of a module, or the start of several.
SILENT = (
    *("fx.acp", "fx.execution", "fx.mcp", "fx.web", "fx.permissions.shell", "fx.workspace.snapshots"),
    *("libfx.adapters", "libfx.web", "libfx.tools.mcp", "libfx.tools.connectors", "libfx.models.accounts"),
    *("libfx.builtins.plans", "libfx.builtins.tracing", "libfx.builtins.waits", "libfx.stores.postgres"),
    *("libfx.engine.compactor", "libfx.engine.eraser", "libfx.engine.harness", "libfx.engine.serving"),
)
ASKED = (
    *("fx.agent.budget", "fx.agent.snapshotter", "fx.agent.external_tools", "fx.skills", "libfx.builtins"),
    *("libfx.core.compaction", "libfx.core.images", "libfx.engine.images", "libfx.engine.spend", "libfx.engine.waits"),
)
"""These are asked at each step whether they have anything to do."""
MOST_ASKED_CALLS = 40


def test_features_that_are_not_used_add_next_to_nothing_to_a_step(fx):
    plant(fx.work, {f"{number}.txt": "text" for number in range(12)})
    plant(fx.home, {f".fx/skills/s{n}/SKILL.md": f"---\nname: s{n}\ndescription: A skill.\n---\n" for n in range(50)})
    patch_fx(fx, COUNTING)

    def calls_in(steps):
        assert all("text" in each for each in fx.results(*map(read, range(steps)), flags=()))
        return Counter(json.loads((fx.home / "calls.json").read_text()))

    def read(number):
        return call("read_file", path=f"{number}.txt")

    few, more = calls_in(2), calls_in(12)
    in_a_step = {module: count / 10 for module, count in (more - few).items()}
    assert in_a_step["fx.tools.read_file"] >= 1
    assert {module: count for module, count in in_a_step.items() if module.startswith(SILENT)} == {}
    asked = {module: count for module, count in in_a_step.items() if module.startswith(ASKED)}
    assert sum(asked.values()) <= MOST_ASKED_CALLS, asked
