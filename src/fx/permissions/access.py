"""What a call would touch, in the terms that rules are written in."""

from typing import Literal

from msgspec import Struct

from fx.config.rules import Action

_VERBS = {
    "bash": "run",
    "network": "use the network for",
    "unsandboxed": "run outside the sandbox",
    "edit": "change",
    "read": "read",
    "glob": "list",
    "grep": "search",
}
ON_COMMANDS = ("bash", "network", "unsandboxed")
ON_PATHS = ("read", "edit", "glob", "grep")


class Access(Struct, frozen=True):
    permission: str
    """A key of the rules: one of ON_COMMANDS or ON_PATHS, or else a tool's name."""
    target: str = ""
    """A command, a domain, or a real path: relative inside the workspace, and absolute outside it."""
    cwd: str = ""

    def __str__(self) -> str:
        return f"{_VERBS.get(self.permission, f'use {self.permission}')} {self.target}".strip()


class Need(Struct, frozen=True):
    """An access, and what is known about it before the session has its say."""

    access: Access
    rule: Action | None
    otherwise: Literal["free", "auto", "review", "ask", "required", "closed"]
    """With no rule: free, free in auto mode, reviewed in auto mode, up to the user, or up to them even in yolo mode.
    No rule opens "closed"."""
    reason: str = ""
    singular: bool = False
    """Leave to use the folder around it does not cover it."""
