"""`skills`: what fx has found, and the folder that it manages."""

import asyncio
import os
from typing import Any

import libfx
from fx.agent.launch import Launch
from fx.commands.report import Report, columns
from fx.execution.environment import command_environment
from fx.skills import managed
from fx.skills.discovery import Found, discover, managed_folder
from fx.skills.sources import read_source
from libfx.host import find_skill, one_line, skill_body, skill_path, skill_problem


async def skills(launch: Launch, action: str, rest: str, only: str | None = None) -> Report | None:
    """None if the words mean nothing. Raises FxError or OSError."""
    match action, bool(rest):
        case "" | "list", False:
            return _list(await _found(launch))
        case "show", True:
            return _show(launch, find_skill((await _found(launch)).skills, rest))
        case "install" | "add", True:
            return await _install(launch, rest, only)
        case "create", True:
            path = managed.create(rest)
            return Report({"kind": "skill_create", "path": path}, f"Created {path}\nWrite the skill in that file.")
        case "remove", True:
            folder = managed.remove(rest, (await _found(launch)).skills)
            return Report({"kind": "skill_remove", "location": folder}, f"Removed {folder}")
        case "path", False:
            return Report({"kind": "skills_path", "path": managed_folder()}, managed_folder())
    return None


async def _found(launch: Launch) -> Found:
    return await asyncio.to_thread(discover, launch.workspace.root, launch.settings())


def _list(found: Found) -> Report:
    rows: dict[str, list[list[str]]] = {}
    for skill in found.skills:
        rows.setdefault(os.path.dirname(skill.location), []).append(
            [f"  {skill.name}", one_line(skill.description, 160)]
        )
    parts = [f"{root}\n{columns(each)}" for root, each in rows.items()]
    parts = parts or ["There are no skills. To add one, use install SOURCE or create NAME."]
    parts += [f"Skipped {path}: {why}." for path, why in found.skipped.items()]
    skipped = [{"path": path, "reason": why} for path, why in found.skipped.items()]
    data = {"kind": "skills", "count": len(found.skills), "skills": list(map(_facts, found.skills)), "skipped": skipped}
    return Report(data, "\n".join(parts))


def _show(launch: Launch, skill: libfx.Skill) -> Report:
    try:
        body = skill_body(skill, launch.settings().context_limits.skill_file_bytes)
    except (OSError, ValueError) as error:
        raise libfx.FxError(f"Cannot read {skill_path(skill)}: {skill_problem(error)}.", code="InvalidSkill") from None
    text = f"{skill.name}: {skill.description}\n{skill_path(skill)}\n\n{body}"
    return Report({"kind": "skill", **_facts(skill), "instructions": body}, text)


async def _install(launch: Launch, text: str, only: str | None) -> Report:
    source = read_source(text, launch.workspace, only)
    limits = launch.settings().context_limits
    done = await managed.install(source, limits.skill_file_bytes, command_environment(os.environ, ()))
    lines = [f"Installed {skill.name} in {skill.location}" for skill in done.skills]
    data = {"kind": "skill_install", "skills": list(map(_facts, done.skills)), "notes": done.notes}
    return Report(data, "\n".join([*lines, *done.notes]))


def _facts(skill: libfx.Skill) -> dict[str, Any]:
    is_managed = os.path.dirname(skill.location) == managed_folder()
    return {"name": skill.name, "description": skill.description, "location": skill.location, "managed": is_managed}
