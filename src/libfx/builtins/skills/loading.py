"""The `skill` tool, and the text in which a skill reaches the model."""

import os
from collections.abc import Callable
from itertools import islice
from typing import Any

from libfx.builtins.skills.skill import (
    SKILL_FILE,
    Skill,
    SkillLimits,
    read_text,
    resources_of,
    skill_body,
    skill_path,
    skill_problem,
)
from libfx.core.errors import FxError, ToolExecutionError
from libfx.core.text import well_formed
from libfx.tools.outcomes import ToolResult
from libfx.tools.tool import Tool, ToolContext
from libfx.tools.validation import validated

LISTED_FILES = 40
_SCHEMA = {
    "type": "object",
    "properties": {
        "location": {"type": "string", "description": "Its location or name"},
        "resource": {"type": "string", "description": "A file in its folder, to read instead"},
        "offset": {"type": "integer", "minimum": 0},
    },
    "required": ["location"],
}


def skill_tool(find: Callable[[str], Skill], limits: SkillLimits, warn: Callable[[str], None]) -> Tool:
    """The `skill` tool. `find` gives the skill with a name or a location, or raises FxError."""

    def check(input: dict[str, Any]) -> dict[str, Any]:
        """A gate sees which skill is meant, however the model spelled it."""
        given = {"location": input.get("name"), **input}
        input = validated(_SCHEMA, {key: value for key, value in given.items() if value is not None})
        try:
            skill = find(input["location"])
        except FxError:  # The call is well formed, and its result will say what is wrong.
            return input | {"name": input["location"]}
        return input | {"location": well_formed(skill.location) or skill.name, "name": skill.name}

    async def load(input: dict[str, Any], ctx: ToolContext) -> ToolResult:
        try:
            skill = find(input["location"])
        except FxError as error:
            advice = "Give a location exactly as the list of skills has it."
            raise ToolExecutionError(str(error), suggestion=advice, kind="not_found") from None
        resource = input.get("resource") or ""
        fitted = SkillLimits(chunk=min(limits.chunk, ctx.max_result_bytes // 2), file=limits.file)
        try:
            text = skill_text(skill, fitted, warn, resource, input.get("offset") or 0)
        except (OSError, ValueError) as error:
            files = _files(skill)
            raise ToolExecutionError(
                f"Cannot read {resource[:300] or SKILL_FILE} of the skill {skill.name}: {skill_problem(error)}.",
                suggestion=f"The skill's other files are: {files}." if files else "The skill has no other files.",
                kind="not_found" if isinstance(error, FileNotFoundError) else "file_error",
            ) from None
        return ToolResult(text, {"skill": skill.name})

    return Tool("skill", "Load a skill's instructions.", _SCHEMA, load, effect="read", check=check)


def skill_text(
    skill: Skill, limits: SkillLimits, warn: Callable[[str], None], resource: str = "", offset: int = 0
) -> str:
    """One chunk of its instructions, or of a file beside them. Raises OSError or ValueError, for `skill_problem`."""
    is_main = os.path.normpath(resource or SKILL_FILE) in (SKILL_FILE, skill_path(skill))
    text = skill_body(skill, limits.file) if is_main else read_text(_inside(skill, resource), limits.file)
    data = text.encode()
    if offset and offset >= len(data):
        raise ValueError(f"it has only {len(data)} bytes")
    end = offset + max(limits.chunk, 4)
    if end < len(data):
        end = data.rfind(b"\n", offset + limits.chunk // 2, end) + 1 or end
        while data[end] & 0xC0 == 0x80:  # Inside a character.
            end -= 1
    parts = [data[offset:end].decode(errors="ignore")]
    if end < len(data):
        warn(f"{skill.name}/{resource or SKILL_FILE} is over skill_chunk_bytes, so the model reads it in parts.")
        parts.append(f"[Cut at skill_chunk_bytes ({limits.chunk}). For the rest, call skill with offset={end}.]")
    if is_main and not offset:
        source = f", from {skill.location}" if skill.location else ""
        parts.insert(0, f"The skill {skill.name}{source}:")
        if files := _files(skill):
            parts.append(f"[Paths start in that folder. To read a file, pass it as resource: {files}]")
    return well_formed("\n\n".join(parts))


def _files(skill: Skill) -> str:
    files = list(islice(resources_of(skill.location), LISTED_FILES + 1)) if skill.location else []
    if len(files) > LISTED_FILES:
        files[-1] = "and more"
    return ", ".join(files)


def _inside(skill: Skill, resource: str) -> str:
    path = os.path.normpath(os.path.join(skill.location, resource))
    if not skill.location or not path.startswith(f"{skill.location}/"):
        raise ValueError("it is outside the skill's folder")
    if os.path.realpath(path) != path:
        raise ValueError("it is reached by a link")
    return path
