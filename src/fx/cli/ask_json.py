"""The one line that `fx ask --json` prints."""

from typing import Any

import libfx
from fx.agent.recovery import retry_state
from fx.commands.transcript import CallLog, TurnLog


def ask_json(
    log: TurnLog, error: libfx.ErrorInfo | None, exit_code: int, model: str, session_id: str
) -> dict[str, Any]:
    data: dict[str, Any] = {
        "output": log.text,
        "final_output": log.final,
        "exit_code": exit_code,
        "model": model,
        "session_id": session_id,
        "steps": sum(call.ran for call in log.calls.values()),
        "tool_calls": [_call(call) for call in log.calls.values()],
        "usage": _usage(log.end.usage if log.end else libfx.Usage()),
    }
    if error:
        data |= {"error": error.code, "error_message": error.message}
        if error.code in ("FX_MODEL_AUTH", "MissingCredentials"):
            data["auth_failure"] = {"message": error.message}
    if log.retry:
        data["recovery"] = retry_state(log.retry, "paused" if error else "recovered", durable=bool(session_id))
    return data


def early_failure(code: str, message: str, exit_code: int) -> dict[str, Any]:
    return ask_json(TurnLog(), libfx.ErrorInfo("FxError", message, code), exit_code, "", "")


def _call(call: CallLog) -> dict[str, Any]:
    data: dict[str, Any] = {"name": call.name, "status": call.status}
    if call.name == "shell" and call.ran and call.detail:
        files = dict.fromkeys(("output_file", "stdout_file", "stderr_file"))
        data["command_result"] = {"kind": "foreground", "command": call.input.get("command"), **files, **call.detail}
    elif call.name in ("web_fetch", "web_search") and call.detail:
        data[call.name] = call.detail
    elif call.name == "ask_user_question" and call.status == "success":
        data["question"] = "\n".join(each["question"] for each in call.input["questions"])
    return data


def _usage(usage: libfx.Usage) -> dict[str, int | None]:
    if usage.estimated or usage == libfx.Usage():
        return {"input_tokens": None, "output_tokens": None}
    cached = {"cache_read_tokens": usage.cache_read_tokens, "cache_write_tokens": usage.cache_write_tokens}
    counts = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
    return {**counts, **{name: count for name, count in cached.items() if count}}
