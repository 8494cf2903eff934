"""The commands that print a report and exit."""

import asyncio
from collections.abc import Callable, Coroutine

from fx.cli.arguments import Arguments
from fx.cli.json_line import print_json
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.terminal.dialog import TerminalDialog
from fx.terminal.streams import Stream

Handler = Callable[[Arguments, Stream, Stream], int]


def reporting(make: Callable[[Arguments, Dialog], Coroutine[None, None, Report]]) -> Handler:
    """A handler that prints what `make` returns, as text or as JSON. Its dialog is on stdin and stderr."""

    def run(arguments: Arguments, out: Stream, err: Stream) -> int:
        report = asyncio.run(make(arguments, TerminalDialog(0, err, may_ask="--json" not in arguments)))
        if "--json" in arguments:
            print_json(out, report.data)
        else:
            out.line(report.text)
        return 0 if report.ok else 1

    return run
