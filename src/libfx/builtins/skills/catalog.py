"""What a model is told of the skills before it has loaded any."""

from collections.abc import Callable, Sequence

from libfx.builtins.skills.skill import Skill, SkillLimits

_HEADING = (
    "Skills, each as name (location): description. When one fits your task, or the user names one, "
    "first load it with the skill tool, unless it is loaded already, and follow it."
)
_LEAST_DESCRIPTION_BYTES = 128


def skill_catalog(skills: Sequence[Skill], limits: SkillLimits, warn: Callable[[str], None], finder: str = "") -> str:
    """Past its limit, descriptions are shortened before a skill is left out. `finder` is a tool that searches all."""
    if not skills:
        return ""
    notes = []
    if long := [skill.name for skill in skills if len(skill.description.encode()) > limits.description]:
        notes.append(f"Descriptions were cut at skill_description_bytes ({limits.description}): {', '.join(long[:5])}.")
    lines = [_line(skill, limits.description) for skill in skills]
    if (excess := sum(len(line.encode()) + 1 for line in lines) - limits.catalog) > 0:
        lines = _shortened(skills, limits, excess)
        what = f"lists {len(lines)} of {len(skills)}" if len(lines) < len(skills) else "has shortened descriptions"
        advice = f" {finder} finds them all." if finder else ""
        notes.append(f"To keep within skill_catalog_bytes ({limits.catalog}), the catalog of skills {what}.{advice}")
    for note in notes:
        warn(note)
    return "\n".join([_HEADING, *lines, *(f"[{note}]" for note in notes)])


def _shortened(skills: Sequence[Skill], limits: SkillLimits, excess: int) -> list[str]:
    """The lines of as many skills as fit, when each description gets an equal share of the room."""
    described = sum(min(len(skill.description.encode()), limits.description) for skill in skills)
    share = max((described - excess) // len(skills), _LEAST_DESCRIPTION_BYTES)
    lines = []
    room = limits.catalog
    for skill in skills:
        line = _line(skill, min(limits.description, share))
        room -= len(line.encode()) + 1
        if room < 0:
            break
        lines.append(line)
    return lines


def _line(skill: Skill, max_bytes: int) -> str:
    description = skill.description
    if len(data := description.encode()) > max_bytes:
        description = data[: max(max_bytes - 3, 0)].decode(errors="ignore") + "…"
    return f"- {skill.name} ({skill.location or skill.name}): {description}"
