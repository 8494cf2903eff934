from fx.cli.arguments import Arguments
from fx.cli.flags import launch_from
from fx.cli.reports import reporting
from fx.commands.dialog import Dialog
from fx.commands.permissions import permissions
from fx.commands.report import Report


@reporting
async def run(arguments: Arguments, dialog: Dialog) -> Report:
    return permissions(launch_from(arguments))
