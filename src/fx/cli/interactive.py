"""Bare `fx`, and `fx resume`: the shell, on this process's terminal. It imports the rest after its first frame."""

import os

from fx.cli.arguments import Arguments, UsageError
from fx.terminal.shell.opening import KEYBOARD, Opening
from fx.terminal.streams import Stream


def run(arguments: Arguments, out: Stream, err: Stream) -> int:
    if not (out.is_terminal and os.isatty(KEYBOARD)):
        raise UsageError('The shell needs a terminal for its input and its output. Without one, write: fx ask "..."')
    if "--resume" in arguments and "--pick" in arguments:
        raise UsageError("Give -r, or else -c or --resume, not both.")
    with Opening() as opening:
        from fx.cli.running_shell import run_shell

        return run_shell(arguments, opening)
