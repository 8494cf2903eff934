"""A skill, and reading one from its folder. Nothing here follows a link."""

import errno
import os
import stat
from collections.abc import Iterator, Sequence

from msgspec import Struct

from libfx.builtins.skills import front_matter
from libfx.core.errors import FxError
from libfx.core.text import decode_text, one_line, well_formed

SKILL_FILE = "SKILL.md"
MAX_NAME_BYTES = 256
MAX_DESCRIPTION_BYTES = 4096


class _SkillByPosition(Struct, frozen=True):
    name: str
    description: str
    instructions: str = ""


class Skill(_SkillByPosition, frozen=True, kw_only=True):
    """It has either `instructions`, or a folder at `location` from which they are read at each use."""

    location: str = ""


class _LinkedSkill(Skill, frozen=True, kw_only=True):
    file: str
    """Where the link that is its SKILL.md leads."""


class SkillLimits(Struct, frozen=True):
    """In bytes."""

    description: int = 1024
    catalog: int = 16_384
    chunk: int = 20_480
    file: int = 1_048_576


def read_skill(folder: str, max_bytes: int, file: str = "") -> Skill:
    """Read a folder's SKILL.md, or the `file` that it links to. A skill that gives no name has its folder's.

    Raises OSError or ValueError, which `skill_problem` puts into words.
    """
    fields, body = front_matter.split(read_text(file or f"{folder}/{SKILL_FILE}", max_bytes))
    name = well_formed(fields.get("name") or os.path.basename(folder))
    description = well_formed(fields.get("description") or _opening(body))
    if not description:
        raise ValueError("it is empty")
    if len(name.encode()) > MAX_NAME_BYTES or not name.isprintable() or "/" in name or name.startswith("."):
        raise ValueError(f"its name is a path, holds control characters, or is over {MAX_NAME_BYTES} bytes")
    if len(description.encode()) > MAX_DESCRIPTION_BYTES:
        raise ValueError(f"its description is over {MAX_DESCRIPTION_BYTES} bytes")
    if file:
        return _LinkedSkill(name, description, location=folder, file=file)
    return Skill(name, description, location=folder)


def skill_path(skill: Skill) -> str:
    """The path of its SKILL.md."""
    return skill.file if isinstance(skill, _LinkedSkill) else f"{skill.location}/{SKILL_FILE}"


def read_text(path: str, max_bytes: int) -> str:
    """Raises OSError or ValueError, which `skill_problem` puts into words."""
    fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    try:
        status = os.fstat(fd)
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("it is not a regular file")
        if status.st_size > max_bytes:
            raise ValueError(f"it is larger than skill_file_bytes ({max_bytes})")
        text = decode_text(os.read(fd, status.st_size))
    finally:
        os.close(fd)
    if "\0" in text:
        raise ValueError("it is not text")
    return text


def skill_problem(error: OSError | ValueError) -> str:
    if not isinstance(error, OSError):
        return str(error)
    return "it is a link" if error.errno == errno.ELOOP else (error.strerror or str(error)).lower()


def skill_body(skill: Skill, max_bytes: int) -> str:
    """Its instructions, or its description if it has none. Raises as `read_text` does."""
    body = skill.instructions
    if not body:
        _, body = front_matter.split(read_text(skill_path(skill), max_bytes))
    return body.strip() or skill.description


def resources_of(folder: str) -> Iterator[str]:
    """The relative paths of the other files, from the top down, without hidden ones."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        for name in sorted(files):
            path = os.path.join(parent, name)
            if not (name.startswith(".") or path == f"{folder}/{SKILL_FILE}" or os.path.islink(path)):
                yield path[len(folder) + 1 :]


def find_skill(skills: Sequence[Skill], wanted: str) -> Skill:
    """By name or location. Raises FxError."""
    wanted = wanted.strip().removeprefix("$")
    place = os.path.expanduser(wanted).removesuffix(f"/{SKILL_FILE}").rstrip("/")
    found = (
        [skill for skill in skills if place and well_formed(skill.location) == well_formed(place)]
        or [skill for skill in skills if skill.name == wanted]
        or [skill for skill in skills if skill.name.lower() == wanted.lower()]
    )
    if len(found) == 1:
        return found[0]
    if found:
        places = ", ".join(skill.location for skill in found)
        message = f"{len(found)} skills are named {wanted}. In place of the name, give one of their locations: {places}"
        raise FxError(message, code="AmbiguousSkill")
    from difflib import get_close_matches

    near = get_close_matches(os.path.basename(place)[:MAX_NAME_BYTES], {skill.name for skill in skills}, 3)
    advice = f" Did you mean {' or '.join(near)}?" if near else ""
    raise FxError(f"There is no skill {wanted[:300]}.{advice}", code="SkillNotFound")


def _opening(body: str) -> str:
    """The first line of prose, or else the first heading."""
    lines = [line.strip() for line in body.lstrip()[:4096].split("\n") if line.strip()]
    candidates = [line for line in lines if not line.startswith("#")] or [line.lstrip("# ") for line in lines]
    return one_line(candidates[0], 200) if candidates else ""
