"""What the user has allowed for as long as this process runs: each session's mode, and its grants."""

import os

from msgspec import Struct

import libfx
from fx.config.settings import MODES, Mode
from fx.permissions.access import ON_COMMANDS, ON_PATHS, Need
from fx.workspace.paths import Workspace, is_within


class Grant(Struct, frozen=True):
    permission: str
    target: str
    """A real path, or else the access's own target."""
    cwd: str = ""
    tree: bool = False
    """Whether it covers all that is below `target` too."""

    def __str__(self) -> str:
        return f"{self.target.rstrip('/')}/**" if self.tree else self.target or "*"

    def covers(self, other: "Grant") -> bool:
        """A grant to read a tree also allows listing and searching it."""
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
    if need.needs_own_grant or need.rule == "ask" or too_wide:
        return Grant(access.permission, path)
    return Grant(access.permission, folder, tree=True)


class Consent(Struct):
    """What the user has allowed in one session."""

    mode: Mode | None = None
    """Once it is set, it holds in place of the mode that a turn began with."""
    grants: list[Grant] = []
    turn: str = ""
    cautions: dict[str, str] = {}
    """Why the reviewer held each call that it held in `turn`."""

    def has(self, wanted: Grant) -> bool:
        return any(grant.covers(wanted) for grant in self.grants)

    def cautions_in(self, turn: str) -> dict[str, str]:
        if turn != self.turn:
            self.turn = turn
            self.cautions = {}
        return self.cautions


class Consents:
    """Every session's consent, and what a subagent inherits from the sessions above it."""

    def __init__(self) -> None:
        self._by_session: dict[str, Consent] = {}
        self._lineages: dict[str, dict[str, str | None]] = {}
        """By subagent: each session from the user's own down to it, with the mode that it was given."""

    def of(self, session: str) -> Consent:
        if session not in self._by_session:
            self._by_session[session] = Consent()
        return self._by_session[session]

    def of_user(self, session: str) -> Consent:
        """The consent of the user's own session, whose grants hold for its subagents too."""
        return self.of(next(iter(self._lineages.get(session, ())), session))

    def note_lineage(self, request: libfx.PermissionRequest) -> None:
        self._lineages[request.session_id] = {kin.session_id: kin.mode for kin in request.lineage}

    def mode(self, session: str, first: Mode) -> Mode:
        """The mode in force. `first` is the one that the turn began with. A subagent gets its lineage's strictest."""
        mode = self.of_user(session).mode or first
        for id, given in self._lineages.get(session, {}).items():
            mode = next(each for each in MODES if each in (mode, given, self.of(id).mode))
        return mode

    def revoke_commands(self) -> None:
        """For when the user's aliases change: a command that was granted may now mean something else."""
        for consent in self._by_session.values():
            consent.grants = [grant for grant in consent.grants if grant.permission not in ON_COMMANDS]
