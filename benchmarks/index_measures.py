"""Listing and searching a large repository, beside git and ripgrep. Each call is one run, in CPU time."""

import functools
import hashlib
import itertools
import json
import resource
import shutil
from functools import partial
from pathlib import Path

from figures import Figures, Rows
from index_tree import COMMON, FILES, RARE, plant
from model_server import ModelServer, Request, Step
from peers import FX, FX_AUTO, PORT
from processes import descendants_usage
from sandbox import RunFailed, Sandbox, Site

_LIST = "ls-files", "-co", "--exclude-standard"
# For each column: fx's arguments, what its result must say, and ripgrep's arguments.
_SEARCHES = {
    "grep_ms": ({"pattern": RARE}, "of {rare}.", ("-n", RARE)),
    "grep_regex_ms": ({"pattern": r"\w+_call\(\d+\)"}, "of {rare}.", ("-n", r"\w+_call\(\d+\)")),
    "grep_common_ms": ({"pattern": COMMON}, "of over 2000.", ("-n", COMMON)),
    "count_common_ms": ({"pattern": COMMON, "mode": "count"}, "matching lines in", ("-c", COMMON)),
}


def rows(site: Site) -> Rows:
    programs = {name: Path(path) for name in ("git", "rg") if (path := shutil.which(name))}
    found: Rows = {FX.name: partial(fx, site), "git": partial(git, site, programs["git"])}
    return found | ({"rg": partial(ripgrep, site, programs["rg"])} if "rg" in programs else {})


def fx(site: Site, files: int = FILES) -> Figures:
    box = _in_tree(site, Sandbox(site, site.python), files)
    (box.home / ".fx").mkdir()
    driver = str(Path(__file__).resolve().with_name("index_driver.py"))
    by_git = sorted(_in_tree(site, Sandbox(site, Path("git")), files).run(*_LIST).output.splitlines())
    cold, saved = (json.loads(box.run(driver).output) for _ in range(2))
    digest = hashlib.sha256("\n".join(by_git).encode()).hexdigest()
    if len(by_git) != files or {cold["digest"], saved["digest"]} != {digest}:
        raise RunFailed("fx and git list different files")
    listings = {"cold_ms": cold["first_ms"], "saved_ms": saved["first_ms"], "warm_ms": cold["later_ms"]}
    return listings | {"peak_mb": cold["peak_mb"]} | _searches(site, files)


def snapshot_rows(site: Site) -> Rows:
    return {FX.name: partial(snapshots, site), "git": partial(git_status, site, Path(shutil.which("git") or "git"))}


def snapshots(site: Site, files: int = FILES) -> Figures:
    box = _in_tree(site, Sandbox(site, site.python), files)
    driver = str(Path(__file__).resolve().with_name("snapshot_driver.py"))
    first, warm = (json.loads(box.run(driver).output) for _ in range(2))
    (box.workspace / ".gitignore").touch()
    relisted = json.loads(box.run(driver).output)
    if not all(each.pop("is_right") for each in (first, warm, relisted)):
        raise RunFailed("the snapshots did not find just the one change")
    return {"first_ms": first["begin_ms"], **warm, "relisted_ms": relisted["begin_ms"]}


def git_status(site: Site, program: Path) -> Figures:
    box = _in_tree(site, Sandbox(site, program))
    box.run("status")  # It may have an index to refresh.
    return {"begin_ms": _cpu_ms(box, "status")}


def _searches(site: Site, files: int) -> Figures:
    """Whole steps of the real command, with its permission gate on, after one that warms the index."""
    columns = ["warming", *_SEARCHES]
    spent: list[float] = []

    def script(request: Request) -> Step:
        spent.append(descendants_usage().cpu_seconds)
        if len(spent) > len(columns):
            return "done"
        arguments = _SEARCHES.get(columns[len(spent) - 1], _SEARCHES["grep_ms"])[0]
        return {"tools": [{"name": "grep_files", "arguments": {**arguments, "head_limit": 100}}]}

    box = _in_tree(site, Sandbox.for_peer(site, FX_AUTO), files)
    with ModelServer(script, PORT) as server:
        box.run(*FX_AUTO.ask, "Go.")
    if len(spent) != len(columns) + 1:
        raise box.failure(f"{len(spent)} requests, not {len(columns) + 1}")
    costs: Figures = {}
    steps = zip(columns, itertools.pairwise(spent), server.requests[1:], strict=True)
    for column, (before, after), request in itertools.islice(steps, 1, None):
        if _SEARCHES[column][1].format(rare=_counted(files // 100)) not in request.json["messages"][-1]["content"]:
            raise box.failure(f"the result for {column} is wrong")
        costs[column] = (after - before) * 1e3
    return costs


def _counted(matches: int) -> str:
    return str(matches) if matches <= 2000 else "over 2000"


def git(site: Site, program: Path) -> Figures:
    return {"warm_ms": _cpu_ms(_in_tree(site, Sandbox(site, program)), *_LIST)}


def ripgrep(site: Site, program: Path) -> Figures:
    box = _in_tree(site, Sandbox(site, program))
    return {column: _cpu_ms(box, *arguments, ".") for column, (_, _, arguments) in _SEARCHES.items()}


def _cpu_ms(box: Sandbox, *arguments: str) -> float:
    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    box.run(*arguments)
    return (spent() - before) * 1e3


def _in_tree(site: Site, box: Sandbox, files: int = FILES) -> Sandbox:
    box.workspace, box.seconds = _tree(site, files), box.seconds * files // FILES
    return box


@functools.cache
def _tree(site: Site, files: int) -> Path:
    plant(root := Sandbox(site, site.python).workspace, files)
    return root
