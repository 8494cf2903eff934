"""The JavaScript package's start time, step time and size, on each backend."""

import json
import statistics
from functools import partial

from figures import Figures, Rows, folded_size
from peers import URL
from sandbox import HERE, Sandbox, Site
from turns import STEPS, marker, serve

_DRIVER = HERE / "js_driver.mjs"
# What the wasm backend loads of Pyodide, in Node or in a page.
_WASM_FILES = "pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json"


def rows(site: Site) -> Rows:
    if not (site.node and (site.installs / "js/node_modules/libfx").exists()):
        return {}
    return {backend: partial(turn, site, Sandbox(site, site.node), backend) for backend in ("native", "wasm")}


def turn(site: Site, box: Sandbox, backend: str) -> Figures:
    modules = site.installs / "js/node_modules"
    steps = [{"tools": [{"name": "look_up", "arguments": {"key": marker(n)[::-1]}}]} for n in range(STEPS)]
    with serve([*steps, "done"]) as traffic:
        finished = box.run(str(_DRIVER), str(modules), backend, str(site.python), f"{URL}/v1")
    if not traffic.requests or any(marker(n).encode() not in traffic.requests[-1].body for n in range(STEPS)):
        raise box.failure("the last request lacks some results")
    loaded = folded_size(modules / "libfx/src")
    if backend == "wasm":
        files = [modules / "libfx/dist/libfx.zip", *(modules / "pyodide" / name for name in _WASM_FILES)]
        loaded += sum(path.stat().st_size for path in files)
    return json.loads(finished.output) | {
        "first_request_ms": (traffic.requests[0].arrived - finished.started) * 1e3,
        "step_ms": statistics.median(traffic.gaps_ms),
        "peak_mb": traffic.usage[-1].peak_bytes / 1e6,
        "loaded_kb": loaded / 1e3,
        "tarball_kb": next((site.installs / "js").glob("libfx-*.tgz")).stat().st_size / 1e3,
    }
