"""Reads the ways in which people say where a skill comes from."""

import os
import re
import shlex
from typing import NamedTuple

import libfx
from fx.workspace.paths import Workspace

_REPOSITORY = r"(\w[\w.-]*/\w[\w.-]*?)(?:\.git)?"
_FORMS = "a folder, owner/repo, owner/repo@skill, a git or skills.sh address, or an `npx skills add` command"


class Source(NamedTuple):
    place: str
    """A real path, or an address for git."""
    skills: tuple[str, ...] = ()
    """The names of the skills that are wanted. Empty for all."""
    branch: str = ""
    folder: str = ""
    """Where to look in the repository."""

    @property
    def is_local(self) -> bool:
        return self.place.startswith("/")


def read_source(text: str, workspace: Workspace, skill: str | None = None) -> Source:
    """`text` may be a whole command that was pasted. Nothing of it is run. Raises FxError."""
    try:
        words = [text] if os.path.exists(workspace.spell_out(text)) else shlex.split(text)
    except ValueError:
        words = []
    if words[:1] in (["npx"], ["bunx"], ["pnpx"], ["pnpm"]) and "add" in words:
        words = words[words.index("add") + 1 :]
    places = []
    wanted = [skill] if skill else []
    rest = iter(words)
    for word in rest:
        flag, _, value = word.partition("=")
        if flag in ("--skill", "-s"):
            wanted.append(value or next(rest, ""))
        elif word in ("--agent", "-a"):
            next(rest, None)
        elif not word.startswith("-"):
            places.append(word)
    if len(places) != 1 or "" in wanted or not (source := _read_place(places[0], workspace)):
        raise libfx.FxError(f"{text[:200]!r} is not a source of skills. Give {_FORMS}.", code="InvalidSkillSource")
    return source._replace(skills=() if "*" in wanted else tuple(wanted) or source.skills)


def _read_place(word: str, workspace: Workspace) -> Source | None:
    if not word or not word.isprintable():
        return None
    if os.path.exists(workspace.spell_out(word)):
        return Source(workspace.resolve(word).removesuffix("/SKILL.md"))
    listed = re.fullmatch(rf"(?:https?://)?(?:www\.)?skills\.sh/{_REPOSITORY}(?:/([^/]+))?/?", word)
    if found := listed or re.fullmatch(rf"{_REPOSITORY}(?:@([^/]+))?", word):
        return Source(f"https://github.com/{found[1]}.git", (found[2],) if found[2] else ())
    if found := re.fullmatch(rf"(?:https://)?github\.com/{_REPOSITORY}(?:/(?:tree|blob)/([^/]+)(/.*)?)?/?", word):
        folder = (found[3] or "").removesuffix("/SKILL.md").strip("/")
        return Source(f"https://github.com/{found[1]}.git", (), found[2] or "", folder)
    return Source(word) if re.fullmatch(r"((https?|ssh|git|file)://|\w[\w.-]*@\w[\w.-]*:)[^\s-]\S*", word) else None
