from fx.cli.arguments import Arguments
from fx.cli.reports import reporting
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.commands.teams import teams


@reporting
async def run(arguments: Arguments, dialog: Dialog) -> Report:
    return await teams(dialog, arguments.words[0] if arguments.words else None)
