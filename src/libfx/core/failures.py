"""The results of calls that did not succeed, written so that the model can act on them."""

from typing import Literal

from libfx.core.json_data import to_json
from libfx.core.messages import Effect, Status, ToolCall
from libfx.core.records import CallEnded, Verdict
from libfx.core.text import one_line

Cause = Literal["crashed", "cut_off", "stopped", "not_run", "skipped", "output_limit"] | Verdict

DENIED = "The user did not approve this call, so it did not run."
AFTER_DENIAL = "Do not try it another way. Go on without it, or tell the user what you need."
_NOT_RUN = "the tool did not run, so it is safe to call again"
_NEVER_STARTED: dict[Cause, tuple[str, str]] = {
    "not_run": (f"{_NOT_RUN}: the turn ended before it started.", ""),
    "skipped": (
        f"{_NOT_RUN}: it was skipped because an earlier call in the same reply failed or was refused.",
        "Deal with that result first, then send this call again if you still need it.",
    ),
    "output_limit": (
        f"{_NOT_RUN}: your reply was cut off by the output token limit, so none of its calls were run.",
        "Send less in one reply. Write a large file in parts: create it short, then add to it.",
    ),
}
_INTERRUPTIONS: dict[Cause, str] = {
    "crashed": "the agent's process died",
    "cut_off": "its worker ran out of time",
    "stopped": "the turn was cancelled",
}
_REJECTIONS: dict[Cause, str] = {
    "denied": DENIED,
    "expired": "Nobody answered before the deadline, so this call went no further.",
    "steered": "The user sent a new message while this call was waiting, so it went no further.",
    "cancelled": "The turn was cancelled while this call was waiting, so it went no further.",
}
_AFTER_REJECTION: dict[Cause, str] = {
    "denied": AFTER_DENIAL,
    "expired": "Go on without it, or tell the user what you need.",
    "steered": "Read that message, and send this call again only if it is still wanted.",
}


def failure(
    call: ToolCall, kind: str, message: str, suggestion: str = "", status: Status = "failed", **more: str
) -> CallEnded:
    error = {"type": kind, "tool_name": call.name, "message": message, **more, "suggestion": suggestion}
    content = to_json({"error": {key: value for key, value in error.items() if value}})
    malformed = kind in ("unknown_tool", "invalid_arguments", "output_limit")
    return CallEnded(call.id, call.name, content, status, malformed=malformed)


def unfinished(call: ToolCall, effect: Effect, kind: str, message: str, **more: str) -> CallEnded:
    """The result of a call that started and gave no answer. Only a read is known to have done nothing."""
    if effect == "read":
        return failure(call, kind, message, "", "failed", **more)
    return failure(
        call,
        "outcome_unknown",
        f"{message} It may have partly run, or even finished.",
        "Check what it did before you repeat it.",
        "outcome_unknown",
        **more,
    )


def closed(call: ToolCall, effect: Effect, cause: Cause, printed: str = "", note: str = "") -> CallEnded:
    """The result that the engine gives a call which it will not run, or not run again."""
    if cause == "elapsed":
        return CallEnded(call.id, call.name, "The wait is over.")
    if cause in _NEVER_STARTED:
        return failure(call, cause, *_NEVER_STARTED[cause])
    if cause in _REJECTIONS:
        message, advice = _REJECTIONS[cause], _AFTER_REJECTION.get(cause, "")
        return failure(call, "rejected", message, advice, "rejected", reason=cause, user_message=note)
    message = f"This call was interrupted: {_INTERRUPTIONS[cause]} while it was running."
    if cause == "cut_off" and effect == "read":
        message += " It may have partly run."
    arguments = one_line(call.arguments, 400)
    return unfinished(call, effect, "interrupted", message, arguments=arguments, output_so_far=printed)
