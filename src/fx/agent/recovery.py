"""How a front end goes on with a session's last turn."""

import os
from typing import Any

import libfx
from fx.agent.context import workspace_of
from fx.workspace.paths import Workspace

GO_ON = "The last turn stopped before it was finished. Go on with it."


def was_stopped(info: libfx.SessionInfo) -> bool:
    """Whether the turn was closed, by an error or a cancel, with its work not done. `GO_ON` then takes it up."""
    return not info.unfinished and info.stop_reason not in (None, "end_turn", "refused")


def how_to_recover(session: str) -> str:
    return f"To copy what is readable of it: fx session recover {session}"


def own_workspace(info: libfx.SessionInfo) -> Workspace:
    """The workspace to finish a cut turn in. Its calls hold paths that mean something only where it began."""
    workspace = workspace_of(info.scope or "/")
    if not info.scope or not os.path.isdir(workspace.root):
        raise libfx.FxError(
            f"The session's folder, {workspace.root}, is gone. To go on here instead, resume it with a prompt.",
            code="WorkspaceMissing",
        )
    return workspace


def retry_state(retry: libfx.ModelRetry, state: str, *, durable: bool) -> dict[str, Any]:
    """For a program: a turn's latest retry, and whether it is `retrying`, has `recovered` or is `paused`."""
    return {
        "state": state,
        "kind": "model_request",
        "cause": retry.error.code,
        "action": "retrying_request",
        "required_action": "continue_recovery" if state == "paused" and durable else "none",
        "attempt": retry.attempt + 1,
        "attempt_limit": retry.attempt_limit,
        "delay_seconds": round(retry.delay, 3),
        "durable": durable,
        "message": retry.error.message,
    }
