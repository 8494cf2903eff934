"""What `--json` prints."""

from typing import Any

from fx.cli.ask_json import early_failure
from fx.commands.report import json_line
from fx.terminal.streams import Stream

_KINDS = {"": "fx", "balance": "credits", "session migrate": "session_migration", "session recover": "session_recovery"}
"""Where a command's `kind` is not its name."""


def print_json(out: Stream, data: dict[str, Any]) -> None:
    out.raw(json_line(data) + "\n")


def print_failure(out: Stream, command: str, message: str, code: str, exit_code: int) -> None:
    """`ask` keeps its usual shape, so that a script needs only one."""
    plain = {"kind": _KINDS.get(command, command.replace(" ", "_")), "error": message, "code": code}
    print_json(out, early_failure(code, message, exit_code) if command == "ask" else plain)
