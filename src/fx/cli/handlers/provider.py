from fx.cli.arguments import Arguments
from fx.cli.flags import launch_from
from fx.cli.reports import reporting
from fx.commands.dialog import Dialog
from fx.commands.provider import list_providers, use_provider
from fx.commands.report import Report


@reporting
async def run(arguments: Arguments, dialog: Dialog) -> Report:
    launch = launch_from(arguments)
    return use_provider(launch, arguments.words[0]) if arguments.words else list_providers(launch.settings())
