"""Why a call failed, in words for a person."""

import msgspec

from fx.commands.transcript import CallLog

# What the model is told of these speaks to the model.
_NOT_RUN = {
    "not_run": "the turn ended first",
    "skipped": "an earlier change failed",
    "output_limit": "the reply was cut off at the model's output limit",
    "plan_mode": "plan mode changes nothing",
}


def error_message(content: str) -> str:
    """Without the advice that was meant for the model."""
    if why := _NOT_RUN.get(_told(content, "type")):
        return f"It did not run: {why}."
    return _told(content, "message").partition("\n")[0] or content


def output_so_far(content: str) -> str:
    """What a call had printed when it was interrupted."""
    return _told(content, "output_so_far")


def exit_failure(call: CallLog) -> str:
    """It is empty unless a command has ended badly."""
    code, signal = call.detail.get("exit_code"), call.detail.get("signal")
    if call.detail.get("timed_out"):
        return "timed out"
    return f"signal {signal}" if signal else f"exit code {code}" if code else ""


def _told(content: str, field: str) -> str:
    try:
        return str(msgspec.json.decode(content)["error"][field])
    except (msgspec.DecodeError, LookupError, TypeError):
        return ""
