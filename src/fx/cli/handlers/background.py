from fx.cli.arguments import Arguments
from fx.cli.flags import launch_from
from fx.cli.reports import reporting
from fx.commands.background import list_background, show_background
from fx.commands.dialog import Dialog
from fx.commands.report import Report


@reporting
async def run(arguments: Arguments, dialog: Dialog) -> Report:
    workspace = launch_from(arguments).workspace
    return show_background(workspace, arguments.words[0]) if arguments.words else list_background(workspace)
