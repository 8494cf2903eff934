"""A failure under `--json`."""

from fx.cli.ask_json import early_failure
from fx.terminal.streams import Stream
from libfx.host import to_json


def print_failure(out: Stream, command: str, message: str, code: str, exit_code: int) -> None:
    """`ask` keeps its usual shape, so that a script needs only one."""
    plain = {"kind": command or "fx", "error": message, "code": code}
    out.raw(to_json(early_failure(code, message, exit_code) if command == "ask" else plain) + "\n")
