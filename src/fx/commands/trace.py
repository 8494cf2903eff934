"""`/trace`: writes down what someone would need to look into a fault. Nothing is sent anywhere."""

import os
import platform
import re
from collections.abc import Iterable, Mapping

import libfx
from fx import __version__
from fx.agent.launch import Launch
from fx.agent.trace_log import trace_path
from fx.commands.doctor import doctor
from fx.commands.permissions import permissions
from fx.commands.report import Report, fenced, table
from fx.commands.stats import session_stats
from fx.commands.transcript import TurnLog, turn_logs
from fx.config.private_files import in_profile, open_private
from fx.config.redaction import Redactor
from fx.execution.records import tail
from libfx.host import abridge

TURNS = 5
_TEXT_BYTES = 4000
_RESULT_BYTES = 1000
_LOG_BYTES = 16_000


async def write_trace(
    launch: Launch, status: Report, events: list[libfx.Event], facts: Mapping[str, object], secrets: Iterable[str]
) -> Report:
    """`facts` describe the front end. Raises FxError."""
    redact = Redactor(lambda: secrets)
    system = {"fx": __version__, "python": platform.python_version(), "system": platform.platform()}
    turns = turn_logs(events)
    try:
        sections = {
            "Program": table(system | dict(facts)),
            "Status": status.text,
            "Checks": (await doctor(launch)).text,
            "Permissions": permissions(launch).text,
            "Session": session_stats(events).text,
            **{f"Turn {number}": _turn(turn) for number, turn in list(enumerate(turns, 1))[-TURNS:]},
            "Trace log": tail(trace_path(), _LOG_BYTES) or "There is none. Start fx with FX_TRACE=1 to keep one.",
        }
        text = "\n\n".join(["# fx trace", *(f"## {title}\n\n{_block(body)}" for title, body in sections.items())])
        path = in_profile("logs", "trace-{}.md")
        with open(open_private(path, os.O_EXCL), "wb") as file:
            file.write(redact(text).encode(errors="replace") + b"\n")
    except OSError as error:
        raise libfx.FxError(f"Cannot write {error.filename or 'the trace'}: {error.strerror}.", code="Trace") from None
    advice = f"Secrets are masked, but it quotes the last {TURNS} turns: read it before you share it."
    return Report({"kind": "trace", "path": path}, f"Wrote {path}\n{advice}")


def _turn(turn: TurnLog) -> str:
    lines = [f"user: {abridge(turn.prompt, _TEXT_BYTES)}"]
    for step in turn.steps_so_far:
        if isinstance(step, str):
            lines.append(f"model: {abridge(step, _TEXT_BYTES)}")
        else:
            lines.append(f"call: {step.label} ({step.status})")
            if step.end and step.status == "error":
                lines.append(abridge(step.end.content, _RESULT_BYTES))
    if turn.retry:
        lines.append(f"last retry: {turn.retry.error.code}: {turn.retry.error.message}")
    lines.append(f"end: {turn.end.stop_reason if turn.end else 'none yet'}")
    if error := turn.end and turn.end.error:
        lines.append(f"error: {error.code}: {error.message}")
    return "\n".join(lines)


def _block(text: str) -> str:
    """Nothing in it can move the cursor of whoever prints the file."""
    return fenced(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text), "text")
