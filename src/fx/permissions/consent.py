"""What the user has said in one session: its mode, its grants, and the exact calls that it remembers."""

import os
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from msgspec import Struct

from fx.config.settings import Mode
from fx.permissions.access import ON_PATHS, Need
from fx.workspace.paths import Workspace, is_within

MEMO = "fx.remembered.v1"


class Remembered(Struct, frozen=True):
    """Allows or denies one exact call. These are stored with the session."""

    id: int
    action: Literal["allow", "deny"]
    tool: str
    input: dict[str, Any]
    scope: str
    """The workspace that it was made in. A relative path or a command means something else in another."""


def remembered(stored: Any) -> list[Remembered]:
    return msgspec.convert(stored or [], list[Remembered])


class Grant(Struct, frozen=True):
    permission: str
    target: str
    """A real path, or else the access's own target."""
    cwd: str = ""
    tree: bool = False

    def __str__(self) -> str:
        return f"{self.target.rstrip('/')}/**" if self.tree else self.target or "*"

    def covers(self, other: "Grant") -> bool:
        """Leave to read a tree is leave to list and search it."""
        alike = self.permission == other.permission or {self.permission, other.permission} <= {"read", "glob", "grep"}
        return self == other or (self.tree and other.tree and alike and is_within(other.target, self.target))


def grant_for(need: Need, workspace: Workspace) -> Grant:
    """What "for this session" gives: the exact command, or the file's folder and all below it."""
    access = need.access
    if access.permission not in ON_PATHS:
        return Grant(access.permission, access.target, access.cwd and workspace.resolve(access.cwd))
    path = os.path.normpath(os.path.join(workspace.root, access.target))
    folder = path if os.path.isdir(path) else os.path.dirname(path)
    too_wide = not workspace.contains(folder) and is_within(os.path.realpath(os.path.expanduser("~")), folder)
    if need.singular or need.rule == "ask" or too_wide:
        return Grant(access.permission, path)
    return Grant(access.permission, folder, tree=True)


class Consent(Struct):
    """This lasts as long as the process."""

    mode: Mode | None = None
    """Once it is set, it holds in place of the mode that a turn began with."""
    grants: list[Grant] = []
    turn: str = ""
    cautions: dict[str, str] = {}

    def has(self, wanted: Grant) -> bool:
        return any(grant.covers(wanted) for grant in self.grants)

    def cautions_in(self, turn: str) -> dict[str, str]:
        if turn != self.turn:
            self.turn = turn
            self.cautions = {}
        return self.cautions


def recall(memos: Mapping[str, Any], tool: str, input: dict[str, Any], workspace: Workspace) -> str | None:
    """What the session remembers about exactly this call."""
    if not memos.get(MEMO):
        return None
    rules = [rule for rule in remembered(memos[MEMO]) if rule.tool == tool and rule.input == msgspec.to_builtins(input)]
    actions = {rule.action for rule in rules if rule.action == "deny" or rule.scope == ascii(workspace.root)}
    return "deny" if "deny" in actions else next(iter(actions), None)
