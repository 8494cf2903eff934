"""What fx costs once a user has many skills, many sessions, long replies or a long session."""

import json
import statistics
from functools import cache

from figures import Figures
from peers import FX
from sandbox import RunFailed, Sandbox, Site
from turns import run_turn

SKILLS = 0, 200
SESSIONS = 10, 10_000
REPEATS = 5
BLOCKS = "paragraph", "list", "code", "table"
_SKILL = "---\nname: skill-{0}\ndescription: {1}\n---\n\n" + "A step of the task, as a skill explains it.\n" * 100


def skills(site: Site) -> Figures:
    times: dict[int, list[float]] = {count: [] for count in SKILLS}
    for _ in range(REPEATS + 1):
        for count in SKILLS:
            finished, traffic = run_turn(FX, _with_skills(site, count), [])
            if (b"- skill-0 " in traffic.requests[0].body) != bool(count):
                raise RunFailed(f"the catalog is not that of {count} skills")
            times[count].append((traffic.requests[0].arrived - finished.started) * 1e3)
    return {f"first_request_ms_{count}": statistics.median(each[1:]) for count, each in times.items()}


def listing(site: Site) -> Figures:
    times: dict[int, list[float]] = {count: [] for count in SESSIONS}
    for _ in range(REPEATS + 1):
        for count in SESSIONS:
            finished = _with_sessions(site, count).run("sessions", "--json")
            if json.loads(finished.output)["count"] != min(count, 100):
                raise RunFailed(f"the page is not the first of {count} sessions")
            times[count].append(finished.seconds * 1e3)
    return {f"list_ms_{count}": statistics.median(each[1:]) for count, each in times.items()}


def view(measure: str, site: Site) -> Figures:
    return Sandbox(site, site.python).drive("view_driver.py", measure)


@cache
def _with_skills(site: Site, count: int) -> Sandbox:
    box = Sandbox.for_peer(site, FX)
    for number in range(count):
        (folder := box.home / f".fx/skills/skill-{number}").mkdir(parents=True)
        (folder / "SKILL.md").write_text(_SKILL.format(number, "Use it for one kind of task. " * 8))
    return box


@cache
def _with_sessions(site: Site, count: int) -> Sandbox:
    box = Sandbox.for_peer(site, FX)
    Sandbox(site, site.python).drive("growth_driver.py", box.home / ".fx/sessions", box.workspace.resolve(), count)
    return box
