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
    """An access, and what is known about it before the session's mode and grants are looked at."""

    access: Access
    rule: Action | None
    """What the user's rules say, if any matches."""
    otherwise: Literal["free", "auto", "review", "ask", "required", "closed"]
    """What happens if no rule matches.

    free: it runs.
    auto: it runs in auto mode, and the user is asked in ask mode.
    review: a model reviews it in auto mode, and the user is asked in ask mode.
    ask: the user is asked.
    required: the user is asked, even in yolo mode.
    closed: it is denied, even if a rule allows it.
    """
    reason: str = ""
    """Why it is held, for the user and the reviewer."""
    needs_own_grant: bool = False
    """Whether a grant for the folder around it is not enough."""
