"""The commands that print a report and exit."""

import asyncio
from collections.abc import Callable, Coroutine

from fx.cli.arguments import Arguments
from fx.cli.json_line import print_json
from fx.cli.signals import Interruption
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.terminal.dialog import TerminalDialog
from fx.terminal.streams import Stream

Handler = Callable[[Arguments, Stream, Stream], int]


def reporting(make: Callable[[Arguments, Dialog], Coroutine[None, None, Report]]) -> Handler:
    """A handler that prints what `make` returns, as text or as JSON. Its dialog is on stdin and stderr."""

    def run(arguments: Arguments, out: Stream, err: Stream) -> int:
        dialog = TerminalDialog(0, err, may_ask="--json" not in arguments)
        report = asyncio.run(_unless_interrupted(make(arguments, dialog)))
        if isinstance(report, int):
            return report
        return print_report(arguments, out, report)

    return run


def print_report(arguments: Arguments, out: Stream, report: Report) -> int:
    """Returns the exit code."""
    if "--json" in arguments:
        print_json(out, report.data)
    else:
        out.line(report.text)
    return 0 if report.ok else 1


async def _unless_interrupted(work: Coroutine[None, None, Report]) -> Report | int:
    """A signal cancels it, so that it restores the terminal and saves a token that it has just renewed."""
    interruption = Interruption()
    task = asyncio.create_task(work)
    asyncio.create_task(interruption.event.wait()).add_done_callback(lambda _: task.cancel())
    await asyncio.wait([task])
    return interruption.exit_code if task.cancelled() and interruption.exit_code else task.result()
