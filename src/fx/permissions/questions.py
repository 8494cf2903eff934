"""How the gate asks the user. Each front end brings its own asker."""

from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct

import libfx
from fx.permissions.access import ON_COMMANDS, ON_PATHS, Need
from fx.permissions.consent import Grant
from fx.workspace.paths import Workspace

Choice = Literal["once", "session", "workspace", "no"]


class Question(Struct, frozen=True):
    request: libfx.PermissionRequest
    needs: list[Need]
    grants: list[Grant]
    """What the answer "session" gives."""
    caution: str = ""
    """What the reviewer said, if it held the call."""

    @property
    def subagent(self) -> str:
        """Its name, if it is one that asks."""
        return " > ".join(kin.name for kin in self.request.lineage[1:])

    @property
    def offers_network(self) -> bool:
        """Whether "workspace" is an answer: it lets every command here use the network, from now on."""
        return any(need.access.permission == "network" and need.rule is None for need in self.needs)

    def granted(self, workspace: Workspace) -> str:
        """What the answer "session" allows, in words."""
        return ", ".join(dict.fromkeys(_covered(grant, workspace) for grant in self.grants))


class Answer(Struct, frozen=True):
    choice: Choice
    note: str = ""
    """For the model."""


Asker = Callable[[Question], Awaitable[Answer]]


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
