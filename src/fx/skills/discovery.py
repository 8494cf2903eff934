"""Finds the skills of a workspace and its user.

It runs before the first request, so a skill costs one read. Only a link is resolved.
"""

import os
from collections.abc import Iterator

from msgspec import Struct

import libfx
from fx.config.profile import profile_path
from fx.config.settings import Settings
from fx.workspace.paths import is_within
from libfx.host import SKILL_FILE, read_skill, skill_path, skill_problem

_SHARED = (".codex/skills", ".claude/skills", ".agents/skills", ".claw/skills")
_IN_PROJECT = (".fx/skills", "skills", ".opencode/skills", *_SHARED)
_IN_HOME = (".config/opencode/skills", *_SHARED)


class Root(Struct, frozen=True):
    path: str
    reach: tuple[str, ...]
    """Where its links may lead. Else a stranger's repository could have the user's files sent to the provider."""


class Found(Struct, frozen=True):
    skills: list[libfx.Skill]
    skipped: dict[str, str]
    """By path: why it was not taken as a skill."""


def managed_folder() -> str:
    return os.path.realpath(profile_path("skills"))


def roots(workspace: str, settings: Settings) -> Iterator[Root]:
    """The folders of skills that exist, the strongest first."""
    home = os.path.realpath(os.path.expanduser("~"))
    managed = managed_folder()
    written = (*settings.skill_symlink_authorities, *os.environ.get("FX_SKILL_SYMLINK_AUTHORITIES", "").split(":"))
    trusted = [os.path.realpath(path) for path in map(os.path.expanduser, written) if os.path.isabs(path)]
    projects = [workspace]
    while (above := os.path.dirname(projects[-1])) not in (home, projects[-1]) and is_within(above, home):
        projects.append(above)
    candidates = [Root(os.path.join(top, name), (top, *trusted)) for top in projects for name in _IN_PROJECT]
    candidates += [Root(managed, ()), *(Root(os.path.join(home, name), (home, *trusted)) for name in _IN_HOME)]
    for root in candidates:
        if os.path.isdir(root.path) and not (root.reach and os.path.realpath(root.path) == managed):
            yield root


def discover(workspace: str, settings: Settings) -> Found:
    skills: dict[str, libfx.Skill] = {}
    skipped: dict[str, str] = {}
    max_bytes = settings.context_limits.skill_file_bytes
    for root in roots(workspace, settings):
        try:
            with os.scandir(_followed(root.path, root) if root.reach else root.path) as listing:
                entries = sorted((entry for entry in listing if entry.name[0] != "."), key=lambda entry: entry.name)
        except (OSError, ValueError) as error:
            skipped[root.path] = skill_problem(error)
            continue
        for entry in entries:
            try:
                if skill := _read(entry, root, max_bytes):
                    skills.setdefault(skill_path(skill), skill)
            except (OSError, ValueError) as error:
                skipped[f"{entry.path}/{SKILL_FILE}"] = skill_problem(error)
    return Found(list(skills.values()), skipped)


def _read(entry: os.DirEntry[str], root: Root, max_bytes: int) -> libfx.Skill | None:
    """None if it does not claim to be a skill. A folder named `skills` may hold anything."""
    folder = entry.path
    file = f"{entry.path}/{SKILL_FILE}"
    if entry.is_symlink():
        if not os.path.lexists(file) and os.path.exists(folder):
            return None
        folder = _followed(folder, root)
    try:
        return read_skill(folder, max_bytes)
    except OSError:
        if os.path.islink(file):
            return read_skill(folder, max_bytes, _followed(file, root))
        if os.path.lexists(file) or entry.is_symlink():
            raise
        return None


def _followed(path: str, root: Root) -> str:
    if not root.reach:
        raise ValueError("it is a link, and managed skills follow none")
    if not any(is_within(real := os.path.realpath(path), folder) for folder in root.reach):
        raise ValueError(f"it links outside {root.reach[0]}; to allow that, see skill_symlink_authorities")
    return real
