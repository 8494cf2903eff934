"""Why a call failed, in words for a person."""

import msgspec

from fx.commands.transcript import CallLog

# The messages of these errors are addressed to the model, so a person gets other words.
_NOT_RUN = {
    "not_run": "the turn ended first",
    "skipped": "an earlier change failed",
    "output_limit": "the reply was cut off at the model's output limit",
    "plan_mode": "plan mode changes nothing",
}


def error_message(content: str) -> str:
    """A failed call's message, without the advice that was meant for the model."""
    if why := _NOT_RUN.get(_error_field(content, "type")):
        return f"It did not run: {why}."
    return _error_field(content, "message").partition("\n")[0] or content


def output_so_far(content: str) -> str:
    """What a call had printed when it was interrupted."""
    return _error_field(content, "output_so_far")


def exit_failure(call: CallLog) -> str:
    """How a command ended badly, or "" if it did not."""
    code, signal = call.detail.get("exit_code"), call.detail.get("signal")
    if call.detail.get("timed_out"):
        return "timed out"
    if signal:
        return f"signal {signal}"
    return f"exit code {code}" if code else ""


def _error_field(content: str, field: str) -> str:
    try:
        return str(msgspec.json.decode(content)["error"][field])
    except (msgspec.DecodeError, LookupError, TypeError):
        return ""
