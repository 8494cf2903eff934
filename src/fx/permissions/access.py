"""What a call would touch, in the terms that rules are written in."""

from typing import Any

from msgspec import Struct

from fx.config.rules import PERMISSIONS
from fx.workspace.paths import Workspace, is_within

# A change to one of these would get a program run later, without anyone being asked.
_RUN_LATER = frozenset(
    {".git", ".gitconfig", ".ssh", ".profile", ".bashrc", ".bash_profile", ".zshrc", ".zshenv", ".zprofile"}
)


class Access(Struct, frozen=True):
    permission: str
    """`read`, `glob`, `grep`, `edit`, `bash`, or else the tool's name."""
    target: str = ""
    """The command, or the real path: relative inside the workspace, and absolute outside it."""
    contained: bool = False
    """It stays inside the workspace, and away from what is guarded even there."""
    cwd: str = ""


def access_of(tool: str, input: dict[str, Any], workspace: Workspace, profile: str) -> Access:
    if tool == "shell":
        return Access("bash", input["command"], cwd=workspace.name(workspace.resolve(input["cwd"] or ".")))
    if tool not in PERMISSIONS:
        return Access(tool, contained=tool == "read_tool_result")
    permission, path = PERMISSIONS[tool], workspace.resolve(input["path"])
    name = workspace.name(path)
    guarded = permission == "edit" and not _RUN_LATER.isdisjoint(name.lower().split("/"))
    return Access(permission, name, workspace.contains(path) and not guarded and not is_within(path, profile))
