from fx.cli.arguments import Arguments
from fx.cli.flags import launch_from
from fx.cli.reports import reporting
from fx.commands.dialog import Dialog
from fx.commands.models import models
from fx.commands.report import Report


@reporting
async def run(arguments: Arguments, dialog: Dialog) -> Report:
    settings = launch_from(arguments).settings()
    return await models(settings, dialog.notify, search="".join(arguments.words), refresh="--refresh" in arguments)
