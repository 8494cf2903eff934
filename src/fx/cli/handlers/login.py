from fx.cli.arguments import Arguments
from fx.cli.flags import launch_from
from fx.cli.reports import reporting
from fx.commands import login as commands
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.config.vendors import usual_name


@reporting
async def login(arguments: Arguments, dialog: Dialog) -> Report:
    return await commands.login_and_switch(
        launch_from(arguments),
        _vendor(arguments),
        dialog,
        device="--device" in arguments,
        client_id=arguments.get("--client-id"),
    )


@reporting
async def logout(arguments: Arguments, dialog: Dialog) -> Report:
    return await commands.logout(_vendor(arguments))


def _vendor(arguments: Arguments) -> str:
    return usual_name(arguments.words[0]) if arguments.words else "vercel"
