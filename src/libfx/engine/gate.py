"""Every call passes one gate before it first runs."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, Literal

from msgspec import Struct

from libfx.core.errors import ErrorInfo
from libfx.tools.tool import Tool


class PermissionRequest(Struct, frozen=True):
    session_id: str
    call_id: str
    tool: Tool
    input: dict[str, Any]
    """The checked arguments: exactly those that the call will run with."""
    context: Any

    @property
    def name(self) -> str:
        return self.tool.name


class Denial(Struct, frozen=True):
    reason: Literal["user_denied", "auto_denied", "policy_denied", "permission_required"]
    message: str
    suggestion: str = "Do not try it another way. Go on without it, or tell the user what you need."
    halt: ErrorInfo | None = None
    """If given, the turn ends with this error."""


Gate = Callable[[PermissionRequest], Awaitable[Denial | None]]
Decision = Literal["allow_once", "allow_always", "reject_once"] | None
OnPermission = Callable[[PermissionRequest], Decision | Awaitable[Decision]]


class ApprovalGate:
    """The default gate. It asks `on_permission` about calls to tools that require approval."""

    def __init__(self, on_permission: OnPermission | None) -> None:
        self._on_permission = on_permission
        self._always: set[tuple[str, str]] = set()

    async def __call__(self, request: PermissionRequest) -> Denial | None:
        if not _needs_approval(request) or (request.session_id, request.name) in self._always:
            return None
        if self._on_permission is None:
            return Denial("permission_required", "This call needs approval, and there is nobody to give it.")
        decision = self._on_permission(request)
        if inspect.isawaitable(decision):
            decision = await decision
        if decision == "allow_always":
            self._always.add((request.session_id, request.name))
        if decision in ("allow_once", "allow_always"):
            return None
        return Denial("user_denied", "The user did not approve this call.")


def _needs_approval(request: PermissionRequest) -> bool:
    rule = request.tool.requires_approval
    try:
        return bool(rule(request.input) if callable(rule) else rule)
    except Exception:
        return True
