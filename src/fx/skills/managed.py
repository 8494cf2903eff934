"""Changes the managed folder. A skill is put together beside its place, and then moved in whole."""

import asyncio
import contextlib
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import libfx
from fx.config.profile import create_profile
from fx.skills.discovery import managed_folder
from fx.skills.fetching import fetch
from fx.skills.sources import Source
from fx.workspace.paths import is_within
from libfx.host import SKILL_FILE, find_skill, read_skill, skill_problem, to_json

MAX_FILES = 20_000
MAX_BYTES = 100 << 20
_REPLACED = ".replaced"
_PASSED_OVER = (".git", "node_modules", _REPLACED)
_TEMPLATE = """\
---
name: {name}
description: Say what this skill does, and when to use it. The model chooses it by this line alone.
---

Write the steps here. Put long references and scripts in files beside this one, and name them by relative paths.
"""


_ByName = dict[str, libfx.Skill]
"""The names are in lower case."""


class Installed(NamedTuple):
    skills: list[libfx.Skill]
    notes: list[str]
    """What was replaced or left out."""


async def install(
    source: Source, max_bytes: int, environment: Mapping[str, str], may_read: Callable[[str], bool] = lambda _: True
) -> Installed:
    """`max_bytes` limits a SKILL.md. `may_read` is asked about each file of a local source.

    Raises FxError or OSError.
    """
    with _staging() as staging:
        top = source.place
        if not source.is_local:
            clone = f"{staging}/clone/{_plain(os.path.basename(top.rstrip('/')).removesuffix('.git')) or 'skill'}"
            await fetch(source, clone, environment)
            top = os.path.realpath(os.path.join(clone, source.folder))
            if not is_within(top, clone):
                raise _invalid(f"{source.folder} leads out of the repository.")
        notes: list[str] = []
        readable = may_read if source.is_local else lambda _: True

        def stage() -> list[libfx.Skill]:
            chosen = _choose(_find(source, top, max_bytes, readable, notes), source.skills)
            room = MAX_BYTES
            for skill in chosen:
                room = _copy(skill, f"{staging}/new/{skill.name}", room, readable, notes)
            return chosen

        skills = await asyncio.to_thread(stage)
        return Installed([_move_in(skill, staging, notes) for skill in skills], notes)


def create(name: str) -> str:
    """Write a skill's template, and return the path of its SKILL.md. Raises FxError or OSError."""
    folder = _place(name)
    if os.path.lexists(folder):
        raise libfx.FxError(f"{folder} already exists. Edit it, or choose another name.", code="SkillExists")
    create_profile()
    os.makedirs(folder, 0o700)
    path = f"{folder}/{SKILL_FILE}"
    with open(path, "x", encoding="utf-8") as file:
        file.write(_TEMPLATE.format(name=name if name.replace("-", "").isalnum() else to_json(name)))
    return path


def remove(name: str, skills: list[libfx.Skill]) -> str:
    """A managed skill, by its name or its folder's. Raises FxError or OSError."""
    folder = _place(name)
    if not os.path.lexists(folder):
        managed = [skill for skill in skills if os.path.dirname(skill.location) == managed_folder()]
        folder = find_skill(managed if any(skill.name == name for skill in managed) else skills, name).location
    if os.path.dirname(folder) != managed_folder():
        raise libfx.FxError(f"fx removes only the skills that it manages. Delete {folder} yourself.", code="NotManaged")
    with _staging() as staging:
        os.rename(folder, f"{staging}/old")
    return folder


@contextlib.contextmanager
def _staging() -> Iterator[str]:
    create_profile()
    os.makedirs(managed_folder(), 0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".staging-", dir=managed_folder(), ignore_cleanup_errors=True) as folder:
        yield folder


def _find(source: Source, top: str, max_bytes: int, may_read: Callable[[str], bool], notes: list[str]) -> _ByName:
    """The valid skills under `top`. `notes` gets a line for each of the others."""
    found: _ByName = {}
    for folder, below, files in _walk(top):
        if SKILL_FILE in files and may_read(f"{folder}/{SKILL_FILE}"):
            if not (folder == top and source.skills):
                below.clear()  # What is below a skill is part of it.
            try:
                skill = read_skill(folder, max_bytes)
                _place(skill.name)
                if found.setdefault(skill.name.lower(), skill) is not skill:
                    raise ValueError(f"an earlier one is named {skill.name} too")
            except (OSError, ValueError, libfx.FxError) as error:
                why = str(error).rstrip(".") if isinstance(error, libfx.FxError) else skill_problem(error)
                notes.append(f"{os.path.relpath(f'{folder}/{SKILL_FILE}', top)} was skipped: {why}.")
    if not found:
        raise _invalid(" ".join([f"There is no valid {SKILL_FILE} in that source.", *notes]))
    return found


def _choose(found: _ByName, wanted: tuple[str, ...]) -> list[libfx.Skill]:
    """The skills that are wanted, by their own name or their folder's, or else all."""
    known = {os.path.basename(skill.location).lower(): skill for skill in found.values()} | found
    if missing := [name for name in wanted if name.lower() not in known]:
        raise _invalid(f"That source has no skill {missing[0]}. It has: {', '.join(sorted(found)[:100])}.")
    return list(dict.fromkeys(known[name.lower()] for name in wanted) or found.values())


def _copy(skill: libfx.Skill, target: str, room: int, may_read: Callable[[str], bool], notes: list[str]) -> int:
    """Regular files only. Returns the bytes that are still free."""
    for folder, below, files in _walk(skill.location):
        copy = target + folder[len(skill.location) :]
        os.makedirs(copy, 0o700)
        for name in (*files, *(name for name in below if os.path.islink(f"{folder}/{name}"))):
            path = f"{folder}/{name}"
            status = os.lstat(path)
            if not stat.S_ISREG(status.st_mode) or not may_read(path):
                why = "the rules hide it" if stat.S_ISREG(status.st_mode) else "it is a link, or no regular file"
                notes.append(f"{skill.name}{path[len(skill.location) :]} was left out: {why}.")
            elif (room := room - status.st_size) < 0:
                raise _invalid(f"Those skills take more than {MAX_BYTES >> 20} MiB. Name the one that you want.")
            else:
                shutil.copyfile(path, f"{copy}/{name}")
                os.chmod(f"{copy}/{name}", 0o700 if status.st_mode & 0o100 else 0o600)
    return room


def _walk(top: str) -> Iterator[tuple[str, list[str], list[str]]]:
    seen = 0
    for folder, below, files in os.walk(top):
        below[:] = sorted(name for name in below if name not in _PASSED_OVER and name[:9] != ".staging-")
        if (seen := seen + len(below) + len(files)) > MAX_FILES:
            raise _invalid(f"That source has more than {MAX_FILES:,} files. Give the skill's own folder.")
        yield folder, below, [name for name in files if name != ".git"]


def _move_in(skill: libfx.Skill, staging: str, notes: list[str]) -> libfx.Skill:
    place = _place(skill.name)
    if os.path.lexists(place):
        # The user may have written or edited it, and no snapshot covers this folder.
        shelf = f"{managed_folder()}/{_REPLACED}"
        os.makedirs(shelf, 0o700, exist_ok=True)
        kept = f"{tempfile.mkdtemp(prefix=time.strftime('%Y%m%d-'), dir=shelf)}/{skill.name}"
        os.rename(place, kept)
        notes.append(f"{skill.name} replaced the skill of that name, which is kept in {kept}")
    os.rename(f"{staging}/new/{skill.name}", place)
    return libfx.Skill(skill.name, skill.description, location=place)


def _place(name: str) -> str:
    """The managed folder of a skill of this name. Raises FxError if no skill can have it."""
    if not name or name != _plain(name) or len(os.fsencode(name)) > 255:
        raise libfx.FxError(
            f"{name[:80]!r} cannot name a skill. Give a short name, not a path.", code="InvalidSkillName"
        )
    return f"{managed_folder()}/{name}"


def _plain(name: str) -> str:
    return "".join(letter for letter in name if letter.isprintable() and letter not in "/\\").strip().lstrip(".")


def _invalid(message: str) -> libfx.FxError:
    return libfx.FxError(message, code="InvalidSkillSource")
