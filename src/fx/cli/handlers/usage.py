from fx.cli.arguments import Arguments, UsageError
from fx.cli.reports import reporting
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.commands.usage import PERIODS, usage


@reporting
async def run(arguments: Arguments, dialog: Dialog) -> Report:
    if (period := arguments.get("--period") or "30d") not in PERIODS:
        raise UsageError(f"--period takes one of {', '.join(PERIODS)}, not {period!r}.")
    return await usage(period)
