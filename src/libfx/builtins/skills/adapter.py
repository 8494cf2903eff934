"""Gives any agent skills."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from libfx.builtins.skills.catalog import skill_catalog
from libfx.builtins.skills.loading import skill_tool
from libfx.builtins.skills.skill import SKILL_FILE, Skill, SkillLimits, find_skill, read_skill, skill_problem
from libfx.core.errors import FxError
from libfx.tools.tool import Tool


class SkillsAdapter(NamedTuple):
    tools: list[Tool]
    instructions: str
    """The catalog. Add it to the agent's own."""


def create_skills_adapter(skills: Iterable[Skill | str | os.PathLike[str]]) -> SkillsAdapter:
    """Each is a `Skill`, a skill's folder, or a folder of such folders. Raises FxError at one that is not valid."""
    limits = SkillLimits(catalog=2**31)  # Nothing else would find a skill that was left out.
    given = [skills] if isinstance(skills, str | os.PathLike | Skill) else skills
    found = list(dict.fromkeys(skill for each in given for skill in _read(each, limits)))
    places = [skill.location or skill.name for skill in found]
    if len(set(places)) < len(places):
        raise ValueError(f"Two skills are named {max(places, key=places.count)}. Rename one of them.")
    tools = [skill_tool(partial(find_skill, found), limits, lambda _: None)] if found else []
    return SkillsAdapter(tools, skill_catalog(found, limits, lambda _: None))


def _read(given: Skill | str | os.PathLike[str], limits: SkillLimits) -> Iterator[Skill]:
    if isinstance(given, Skill):
        if not (given.name and given.description and (given.instructions or given.location)):
            raise ValueError("A Skill needs a name, a description and instructions.")
        location = given.location and os.path.realpath(given.location)
        yield replace(given, description=" ".join(given.description.split()), location=location)
        return
    top = os.path.realpath(os.path.expanduser(given).removesuffix(SKILL_FILE))
    folder = top  # The one that an error is about.
    try:
        for folder in _skill_folders(top):
            yield read_skill(folder, limits.file)
    except (OSError, ValueError) as error:
        raise FxError(f"Cannot load {folder}/{SKILL_FILE}: {skill_problem(error)}.", code="FX_SKILL_INVALID") from None


def _skill_folders(top: str) -> list[str]:
    """The folder itself if it is a skill or holds none, and else the skills that it holds."""
    names = sorted(os.listdir(top))
    below = [os.path.realpath(f"{top}/{name}") for name in names if os.path.lexists(f"{top}/{name}/{SKILL_FILE}")]
    return [top] if SKILL_FILE in names or not below else below
