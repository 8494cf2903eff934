"""Listing and searching a large repository, beside git and ripgrep. Times are CPU time unless they say wall."""

import functools
import hashlib
import resource
from functools import partial
from pathlib import Path

from figures import Figures, Rows
from index_tree import COMMON, FILES, RARE, SOME, plant
from model_server import ModelServer, Request, Step
from peers import FX, FX_AUTO, PORT
from processes import descendants_usage
from sandbox import RunFailed, Sandbox, Site

_LIST = "ls-files", "-co", "--exclude-standard"
# For each column: a pattern, and whether its lines are counted or shown.
SEARCHES = {
    "grep_ms": (RARE, False),
    "grep_regex_ms": (r"\w+_call\(\d+\)", False),
    "grep_common_ms": (COMMON, False),
    "count_common_ms": (COMMON, True),
    "count_some_ms": (SOME, True),
}
_MOST_SHOWN = 2000


def rows(site: Site) -> Rows:
    return {FX.name: partial(fx, site), "git": partial(_git, site), "rg": partial(_ripgrep, site)}


def fx(site: Site, files: int = FILES) -> Figures:
    box = _in_tree(site, Sandbox(site, site.python), files)
    (box.home / ".fx").mkdir()
    by_git = sorted(_program(site, "git", files).run(*_LIST).output.splitlines())
    cold, saved = (box.drive("index_driver.py") for _ in range(2))
    digest = hashlib.sha256("\n".join(by_git).encode()).hexdigest()
    if len(by_git) != files or {cold["digest"], saved["digest"]} != {digest}:
        raise RunFailed("fx and git list different files")
    listings = {"cold_ms": cold["first_ms"], "saved_ms": saved["first_ms"], "warm_ms": cold["later_ms"]}
    return listings | {"peak_mb": cold["peak_mb"]} | _searches(site, files)


def snapshot_rows(site: Site) -> Rows:
    return {FX.name: partial(_snapshots, site), "git": partial(_git_status, site)}


def _snapshots(site: Site) -> Figures:
    box = _in_tree(site, Sandbox(site, site.python))
    first, warm = (box.drive("snapshot_driver.py") for _ in range(2))
    (box.workspace / ".gitignore").touch()
    relisted = box.drive("snapshot_driver.py")
    if not all(each.pop("is_right") for each in (first, warm, relisted)):
        raise RunFailed("the snapshots did not find just the one change")
    return {"first_ms": first["begin_ms"], **warm, "relisted_ms": relisted["begin_ms"]}


def _git_status(site: Site) -> Figures:
    box = _program(site, "git")
    box.run("status")  # It may have an index to refresh.
    return _costs("begin_ms", box, "status")


def _searches(site: Site, files: int) -> Figures:
    """Whole steps of the real command, with its permission gate on, after one that warms the index."""
    calls = [
        {"pattern": pattern, "mode": "count" if counts else "matches", "head_limit": 100}
        for pattern, counts in [(RARE, False), *SEARCHES.values()]
    ]
    spent: list[float] = []

    def script(request: Request) -> Step:
        spent.append(descendants_usage().cpu_seconds)
        step = len(spent) - 1
        return {"tools": [{"name": "grep_files", "arguments": calls[step]}]} if step < len(calls) else "done"

    box = _in_tree(site, Sandbox.for_peer(site, FX_AUTO), files)
    with ModelServer(script, PORT) as server:
        box.run(*FX_AUTO.ask, "Go.")
    if len(spent) != len(calls) + 1:
        raise box.failure(f"{len(spent)} requests, not {len(calls) + 1}")
    costs: Figures = {}
    for step, (column, (pattern, counts)) in enumerate(SEARCHES.items(), 1):
        asked, answered = server.requests[step : step + 2]
        if _ending(site, files, pattern, counts) not in answered.json["messages"][-1]["content"]:
            raise box.failure(f"fx and ripgrep differ on {column}")
        costs[column] = (spent[step + 1] - spent[step]) * 1e3
        costs[_wall(column)] = (answered.arrived - asked.arrived) * 1e3
    return costs


@functools.cache
def _ending(site: Site, files: int, pattern: str, counts: bool) -> str:
    """What fx must say of its totals, going by ripgrep's."""
    found = [int(line) for line in _program(site, "rg", files).run("-cI", pattern, ".").output.split()]
    if counts:
        return f"[{sum(found)} matching lines in {len(found)} files.]"
    return f"of {sum(found)}." if sum(found) <= _MOST_SHOWN else f"of over {_MOST_SHOWN}."


def _git(site: Site) -> Figures:
    return _costs("warm_ms", _program(site, "git"), *_LIST)


def _ripgrep(site: Site) -> Figures:
    costs: Figures = {}
    for column, (pattern, counts) in SEARCHES.items():
        costs |= _costs(column, _program(site, "rg"), "-c" if counts else "-n", pattern, ".")
    return costs


def _costs(column: str, box: Sandbox, *arguments: str) -> Figures:
    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, seconds = spent(), box.run(*arguments).seconds
    return {column: (spent() - before) * 1e3, _wall(column): seconds * 1e3}


def _wall(column: str) -> str:
    return column.replace("_ms", "_wall_ms")


def _program(site: Site, name: str, files: int = FILES) -> Sandbox:
    """It is found as fx would find it, on the sandbox's own PATH."""
    return _in_tree(site, Sandbox(site, Path(name)), files)


def _in_tree(site: Site, box: Sandbox, files: int = FILES) -> Sandbox:
    box.workspace, box.seconds = _tree(site, files), box.seconds * files // FILES
    return box


@functools.cache
def _tree(site: Site, files: int) -> Path:
    plant(root := Sandbox(site, site.python).workspace, files)
    return root
