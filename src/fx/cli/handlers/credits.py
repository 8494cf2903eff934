from fx.cli.arguments import Arguments
from fx.cli.flags import launch_from
from fx.cli.reports import reporting
from fx.commands.credits import credits
from fx.commands.dialog import Dialog
from fx.commands.report import Report


@reporting
async def run(arguments: Arguments, dialog: Dialog) -> Report:
    return await credits(launch_from(arguments).settings())
