"""What a step costs through each adapter, beside the framework alone. Each call is one run."""

import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from figures import Figures, Rows
from model_server import ModelServer, Request, Step
from peers import ADAPTERS, PORT, URL
from sandbox import RunFailed, Sandbox, Site
from sdk_measures import report_of
from turns import marker

STEPS = 50
FRAMEWORKS = [path.stem.replace("_", "-") for path in sorted(Path(__file__).parent.glob("adapter_loops/[a-z]*.py"))]


def rows(site: Site) -> Rows:
    python = ADAPTERS.locate(site.installs)
    return {name: partial(run, name, Sandbox(site, python)) for name in FRAMEWORKS} if python else {}


def script(steps: int) -> Callable[[Request], Step]:
    def answer(request: Request) -> Step:
        if (done := request.body.count(b"result-0")) >= (2 if request.path.startswith("/warm") else steps):
            return "done"
        name = re.search(rb'"name": ?"(\w*lookup)"', request.body)  # A framework may give it a prefix.
        return {"tools": [{"name": name[1].decode() if name else "lookup", "arguments": {"n": done}}]}

    return answer


def run(framework: str, box: Sandbox) -> Figures:
    with ModelServer(script(STEPS), PORT) as server:
        costs = report_of(box, "adapter_driver.py", framework, URL, tempfile.mkdtemp(dir=box.home))
    if (whole := sum(marker(STEPS - 1).encode() in request.body for request in server.requests)) != len(costs):
        raise RunFailed(f"{whole} requests held the last result, and not {len(costs)}")
    return {f"{way}_cpu_ms": seconds / (STEPS + 1) * 1e3 for way, seconds in costs.items()}
