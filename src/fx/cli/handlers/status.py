from fx.cli.arguments import Arguments
from fx.cli.flags import launch_from
from fx.cli.reports import reporting
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.commands.status import status


@reporting
async def run(arguments: Arguments, dialog: Dialog) -> Report:
    return status(launch_from(arguments))
