"""Sends a command line to its command, and turns what goes wrong into a message and an exit code."""

import io
import sys

from fx import __version__
from fx.cli.arguments import Arguments, UsageError, parse
from fx.terminal.streams import Stream


def dispatch(words: list[str]) -> int:
    for file in (sys.stdout, sys.stderr):
        if isinstance(file, io.TextIOWrapper):
            file.reconfigure(encoding=None if file.isatty() else "utf-8", errors="replace")
    arguments = Arguments()
    try:
        parse(words, arguments)
        color = "--no-color" not in arguments
        return _run(arguments, Stream(sys.stdout, color=color), Stream(sys.stderr, color=color))
    except UsageError as error:
        message = f"{error} See `fx help{f' {arguments.command}' if arguments.command else ''}`."
        Stream(sys.stderr).line(f"fx: {message}")
        if "--json" in words:
            from fx.cli.failure import print_failure

            print_failure(Stream(sys.stdout), arguments.command, message, "UsageError", 2)
        return 2


def _run(arguments: Arguments, out: Stream, err: Stream) -> int:
    if "--version" in arguments:
        out.line(__version__)
        return 0
    if "--help" in arguments or arguments.command in ("", "help"):
        from fx.cli.help import help_text

        if not arguments.command and arguments.given and "--help" not in arguments:
            raise UsageError('Add a command, as in: fx ask "..."')
        out.line(help_text(" ".join(arguments.words) if arguments.command == "help" else arguments.command))
        return 0
    import libfx

    try:
        return _run_command(arguments, out, err)
    except (libfx.FxError, OSError) as error:
        err.line(f"fx: {error}")
        if "--json" in arguments:
            from fx.cli.failure import print_failure

            print_failure(out, arguments.command, str(error), getattr(error, "code", type(error).__name__), 1)
        return 1


def _run_command(arguments: Arguments, out: Stream, err: Stream) -> int:
    if arguments.command == "ask":
        from fx.cli.ask import run
    elif arguments.command == "demo":
        from fx.cli.demo import run
    else:
        from fx.cli.reports import run
    return run(arguments, out, err)
