from fx.cli.arguments import Arguments, UsageError
from fx.cli.reports import print_report
from fx.commands.upgrade.upgrade import upgrade
from fx.terminal.streams import Stream


def run(arguments: Arguments, out: Stream, err: Stream) -> int:
    """With no event loop, so that Ctrl+C still works while the installer runs."""
    if arguments.get("--channel") not in (None, "stable"):
        raise UsageError("There is one channel, stable. To follow a branch, install from its git URL.")
    return print_report(arguments, out, upgrade(err.line))
