"""Why a call failed, in words for a person."""

import msgspec

from fx.commands.transcript import CallLog


def error_message(content: str) -> str:
    """Without the advice that was meant for the model."""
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
