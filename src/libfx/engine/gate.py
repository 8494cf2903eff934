"""Every call passes one gate before it first runs."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from libfx.core.errors import ErrorInfo
from libfx.core.failures import AFTER_DENIAL, DENIED
from libfx.core.messages import Message
from libfx.engine.observer import Observer
from libfx.tools.callbacks import call_off_loop
from libfx.tools.tool import AskModel, Tool, needs_approval


class Kin(Struct, frozen=True, kw_only=True):
    """A subagent, or a session above one."""

    session_id: str
    name: str
    mode: str | None
    """The most that it, and those below it, may do. None leaves that to those above."""
    history: Sequence[Message]
    """Empty unless this process is running it."""


class PermissionRequest(Struct, frozen=True, kw_only=True):
    session_id: str
    call_id: str
    tool: Tool
    input: dict[str, Any]
    """The checked arguments: exactly those that the call will run with."""
    context: Any
    mode: str = "code"
    message_id: str
    """The id of the turn's prompt."""
    history: Sequence[Message]
    ask_model: AskModel
    lineage: tuple[Kin, ...] = ()
    """If a subagent calls: the user's own session, each one below it, and last the caller."""

    @property
    def name(self) -> str:
        return self.tool.name


class GateRequest(PermissionRequest, frozen=True, kw_only=True):
    """A gate is told more than `on_permission` is promised."""

    memos: tuple[Mapping[str, Any], ...]
    """The memos of each session in the `lineage`, or else of the caller alone."""


class Denial(Struct, frozen=True):
    reason: Literal["user_denied", "auto_denied", "policy_denied", "permission_required"]
    message: str
    suggestion: str = AFTER_DENIAL
    halt: ErrorInfo | None = None
    """If given, the turn ends with this error."""


class Approval(Struct, frozen=True):
    """Lets the call run, and adds a note for the model to its result, and `detail` to the result's own."""

    note: str
    detail: dict[str, Any] = {}


class Deferral(Struct, frozen=True):
    """The call does not run, and the model may send it again once it has read `text`."""

    text: str
    detail: dict[str, Any] = {}


Ruling = Denial | Deferral | Approval | Literal["always", "wait"] | None
"""None lets the call run. So does "always", for the rest of the session too. "wait" raises an interrupt."""
Gate = Callable[[GateRequest], Awaitable[Ruling]]
Decision = Literal["allow_once", "allow_always", "reject_once"] | None
OnPermission = Callable[[PermissionRequest], Decision | Awaitable[Decision]]


class ApprovalGate:
    """The default gate. `on_permission` answers approvals in place; without it they wait, durably."""

    def __init__(self, on_permission: OnPermission | None, observer: Observer) -> None:
        self._on_permission = on_permission
        self._observer = observer

    async def __call__(self, request: PermissionRequest) -> Ruling:
        mode_asks = request.mode == "ask" and _acts(request.tool)
        if not (mode_asks or await needs_approval(request.tool, request.input)):
            return None
        if self._on_permission is None:
            return "wait"
        about = {"session_id": request.session_id, "call_id": request.call_id}
        self._observer.event("permission.request", **about, name=request.name)
        decision = None
        try:
            with self._observer.span("permission", request.input, **about, name=request.name) as end:
                decision = end["decision"] = await call_off_loop(self._on_permission, request)
        finally:
            self._observer.event("permission.resolve", **about, decision=decision or "reject_once")
        if decision in ("allow_once", "allow_always"):
            return "always" if decision == "allow_always" else None
        if decision not in ("reject_once", None):
            raise ValueError(f"on_permission gave {decision!r:.80}, not allow_once, allow_always or reject_once")
        return Denial("user_denied", DENIED)


def _acts(tool: Tool) -> bool:
    return tool.effect != "read" and tool.requires_approval is not False
