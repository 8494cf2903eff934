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
    notes, most = [], limits.description
    if long := [skill.name for skill in skills if len(skill.description.encode()) > most]:
        notes.append(f"Descriptions were cut at skill_description_bytes ({most}): {', '.join(long[:5])}.")
    lines = [entry(skill, most) for skill in skills]
    if (excess := sum(len(line.encode()) + 1 for line in lines) - limits.catalog) > 0:
        share = (sum(min(len(skill.description.encode()), most) for skill in skills) - excess) // len(skills)
        lines, room = [], limits.catalog
        for skill in skills:
            line = entry(skill, min(most, max(share, _LEAST_DESCRIPTION_BYTES)))
            if (room := room - len(line.encode()) - 1) < 0:
                break
            lines.append(line)
        what = f"lists {len(lines)} of {len(skills)}" if room < 0 else "has shortened descriptions"
        advice = f" {finder} finds them all." if finder else ""
        notes.append(f"To keep within skill_catalog_bytes ({limits.catalog}), the catalog of skills {what}.{advice}")
    for note in notes:
        warn(note)
    return "\n".join([_HEADING, *lines, *(f"[{note}]" for note in notes)])


def entry(skill: Skill, most: int) -> str:
    description = skill.description
    if len(data := description.encode()) > most:
        description = data[: max(most - 3, 0)].decode(errors="ignore") + "…"
    return f"- {skill.name} ({skill.location or skill.name}): {description}"
