"""Sends a command line to its command, and turns what goes wrong into a message and an exit code."""

import sys
from importlib import import_module

from fx import __version__
from fx.cli.arguments import Arguments, UsageError, parse
from fx.cli.grammar import COMMANDS, SHELL
from fx.terminal.streams import Stream


def dispatch(words: list[str]) -> int:
    arguments = parse(words)
    out, err = (Stream(file, color="--no-color" not in arguments) for file in (sys.stdout, sys.stderr))

    def fail(message: str, code: str, exit_code: int) -> int:
        err.line(f"fx: {message}")
        if "--json" in arguments:
            from fx.cli.json_line import print_failure

            print_failure(out, arguments.command, message, code, exit_code)
        return exit_code

    try:
        exit_code = _run(arguments, out, err)
    except UsageError as error:
        help = f"fx help {arguments.command}" if arguments.command not in ("", "help") else "fx help"
        return fail(f"{error} See `{help}`.", "UsageError", 2)
    except KeyboardInterrupt:
        return fail("Interrupted.", "Cancelled", 130)
    except Exception as error:
        import libfx  # Not sooner, since the shell's first frame does not wait for it.
        from fx.commands.report import failure_text

        if not isinstance(error, libfx.FxError | OSError):
            raise
        exit_code = fail(failure_text(error), getattr(error, "code", type(error).__name__), 1)
    if out.failure:
        err.line(f"fx: The output could not be written: {out.failure.strerror}.")
    return exit_code or (1 if out.failure else 0)


def _run(arguments: Arguments, out: Stream, err: Stream) -> int:
    if arguments.mistake:
        raise arguments.mistake
    if "--version" in arguments:
        out.line(__version__)
        return 0
    is_bare = not (arguments.command or arguments.given or arguments.words)
    if "--help" in arguments or arguments.command == "help" or (is_bare and not out.is_terminal):
        from fx.cli.help import help_text

        out.line(help_text(" ".join(arguments.words) if arguments.command == "help" else arguments.command))
        return 0
    command = COMMANDS.get(arguments.command, SHELL)
    if command.words is not None:
        arguments.expect_words(command.words)
    module, _, function = command.handler.partition(":")
    return int(getattr(import_module(f"fx.cli.{module}"), function)(arguments, out, err))
