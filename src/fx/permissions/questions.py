"""How the gate asks the user. Each front end brings its own asker."""

from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct

import libfx
from fx.permissions.access import ON_COMMANDS, ON_PATHS, Need
from fx.permissions.consent import Grant
from fx.workspace.paths import Workspace
from libfx.host import Approval

Decision = Literal["once", "session", "workspace", "no"]
_NOTE_OPENING = "[The user approved this call, and added: "


class Question(Struct, frozen=True):
    request: libfx.PermissionRequest
    needs: list[Need]
    grants: list[Grant]
    """What the answer "session" gives."""
    caution: str = ""
    """What the reviewer said, if it held the call."""

    @property
    def subagent(self) -> str:
        """The name of the subagent that asks, or "" if the user's own session does."""
        return " > ".join(kin.name for kin in self.request.lineage[1:])

    @property
    def reasons(self) -> list[str]:
        """Why fx holds the call whatever the mode, as sentences."""
        reasons = (need.reason for need in self.needs if need.otherwise == "ask" and need.reason)
        return [f"It is held because {reason}." for reason in dict.fromkeys(reasons)]

    @property
    def offers_network(self) -> bool:
        """Whether "workspace" is an answer: it lets every command here use the network, from now on."""
        return any(need.access.permission == "network" and need.rule is None for need in self.needs)

    def granted(self, workspace: Workspace) -> str:
        """What the answer "session" allows, in words."""
        return ", ".join(dict.fromkeys(_covered(grant, workspace) for grant in self.grants))


class Answer(Struct, frozen=True):
    choice: Decision
    note: str = ""
    """For the model. After an approval, it is added to the end of the call's result."""


Asker = Callable[[Question], Awaitable[Answer]]


def approval_with(note: str) -> Approval:
    return Approval(f"{_NOTE_OPENING}{note}]", {"noted": True})


def without_note(end: libfx.ToolEnd) -> tuple[str, str]:
    """The tool's own result, and the user's note. Only the gate sets `noted`, so no output can pass for a note."""
    result, found, note = end.content.rpartition(f"\n\n{_NOTE_OPENING}")
    if found and (end.detail or {}).get("noted"):
        return result, note.removesuffix("]")
    return end.content, ""


def _covered(grant: Grant, workspace: Workspace) -> str:
    if grant.permission in ON_COMMANDS:
        return "this command"
    if grant.permission not in ON_PATHS:
        return grant.target or "this tool"
    doing = "changing" if grant.permission == "edit" else "reading"
    name = workspace.name(grant.target)
    if not grant.tree:
        return f"{doing} {name}"
    return f"{doing} files in {'the workspace' if grant.target == workspace.root else name}"
