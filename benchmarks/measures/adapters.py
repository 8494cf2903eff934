"""What a step costs through each adapter, beside the framework alone."""

import re
from functools import partial

from figures import Figures, Rows
from model_server import ModelServer, Request, Step
from peers import ADAPTERS, PORT, URL
from sandbox import HERE, Sandbox, Site
from turns import STEPS, check_lookups, lookup_step

FRAMEWORKS = [path.stem.replace("_", "-") for path in sorted(HERE.glob("adapter_loops/[a-z]*.py"))]


def rows(site: Site) -> Rows:
    return {name: partial(_run, name, Sandbox.for_peer(site, ADAPTERS)) for name in FRAMEWORKS}


def _answer(request: Request) -> Step:
    if (done := request.body.count(b"result-0")) >= (2 if request.path.startswith("/warm") else STEPS):
        return "done"
    name = re.search(rb'"name": ?"(\w*lookup)"', request.body)  # A framework may give it a prefix.
    return lookup_step(done, name[1].decode() if name else "lookup")


def _run(framework: str, box: Sandbox) -> Figures:
    with ModelServer(_answer, PORT) as server:
        costs = box.drive("adapter_driver.py", framework, URL, box.new_folder())
    check_lookups(server.requests, STEPS, len(costs))
    return {f"{way}_cpu_ms": seconds / (STEPS + 1) * 1e3 for way, seconds in costs.items()}
