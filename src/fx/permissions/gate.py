"""Decides whether a call runs, is refused, or is put to the user."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal

import libfx
from fx.config.profile import profile_path
from fx.config.rules import Action, Rule
from fx.config.settings import Mode
from fx.permissions.access import Access, access_of
from fx.permissions.rules import decide, localized
from fx.workspace.paths import Workspace, is_within
from libfx.host import Denial, one_line

Answer = Literal["once", "session", "no"]
Asker = Callable[[Access, libfx.PermissionRequest], Awaitable[Answer]]

_VERBS = {"bash": "run", "edit": "change", "read": "read", "glob": "list", "grep": "search"}


def describe(access: Access) -> str:
    return f"{_VERBS.get(access.permission, f'use {access.permission}')} {access.target}".strip()


def judge(mode: Mode, rule_sets: Sequence[Sequence[Rule]], access: Access) -> Action:
    if mode == "yolo":
        return "allow"
    if action := decide(rule_sets, access):
        return action
    return "allow" if access.contained and (access.permission != "edit" or mode == "auto") else "ask"


class Gate:
    """With no `asker`, a call that needs approval ends the turn instead of waiting."""

    def __init__(
        self, workspace: Workspace, mode: Mode, rule_sets: Sequence[Sequence[Rule]], asker: Asker | None
    ) -> None:
        self._workspace = workspace
        self._mode = mode
        self._rule_sets = [[localized(rule, workspace) for rule in rules] for rules in rule_sets]
        self._asker = asker
        self._profile = os.path.realpath(profile_path())
        self._grants: set[tuple[str, Access]] = set()
        self._asking = asyncio.Lock()

    async def __call__(self, request: libfx.PermissionRequest) -> Denial | None:
        if self._mode == "yolo":
            return None
        try:
            access = access_of(request.name, request.input, self._workspace, self._profile)
        except (ValueError, OSError) as error:
            return Denial("policy_denied", f"The path cannot be resolved: {error}.", "Correct it, and call again.")
        match judge(self._mode, self._rule_sets, access):
            case "allow":
                return None
            case "deny":
                return Denial("policy_denied", f"The user's rules do not let you {one_line(describe(access), 200)}.")
        return await self._ask(access, request)

    def shows(self, path: str) -> bool:
        """Whether a search that was allowed may show what this file holds."""
        if self._mode == "yolo":
            return True
        name = self._workspace.name(path)
        if decide(self._rule_sets, Access("grep", name)) == "deny":
            return False
        action = decide(self._rule_sets, Access("read", name))
        return action == "allow" if action else not is_within(path, self._profile)

    async def _ask(self, access: Access, request: libfx.PermissionRequest) -> Denial | None:
        if self._asker is None:
            return _nobody_to_ask(access)
        async with self._asking:
            if (request.session_id, access) in self._grants:
                return None
            answer = await self._asker(access, request)
        if answer == "session":
            self._grants.add((request.session_id, access))
        return Denial("user_denied", "The user refused this call.") if answer == "no" else None


def _nobody_to_ask(access: Access) -> Denial:
    message = (
        f"Approval is needed to {one_line(describe(access), 200)}\n"
        "Nobody is here to give it (NonInteractivePermissionRequired). Run fx with a terminal as its input "
        "(under --json or --quiet, add --prompt-permissions), "
        "add a permission rule (see `fx help settings`), or pass --yolo to allow everything."
    )
    return Denial(
        "permission_required",
        "This call needs the user's approval, and nobody was there to give it. It did not run.",
        "If the user tells you to go on, send it again.",
        halt=libfx.ErrorInfo("PermissionRequired", message, "NonInteractivePermissionRequired"),
    )
