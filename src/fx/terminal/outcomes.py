"""Why a call failed, in words for a person."""

import msgspec

from fx.commands.transcript import CallLog


def error_message(content: str) -> str:
    """Without the advice that was meant for the model."""
    try:
        return str(msgspec.json.decode(content)["error"]["message"]).partition("\n")[0]
    except (msgspec.DecodeError, LookupError, TypeError):
        return content


def exit_failure(call: CallLog) -> str:
    """It is empty unless a command has ended badly."""
    code, signal = call.detail.get("exit_code"), call.detail.get("signal")
    if call.detail.get("timed_out"):
        return "timed out"
    return f"signal {signal}" if signal else f"exit code {code}" if code else ""
