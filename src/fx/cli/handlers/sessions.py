from fx.cli.arguments import Arguments
from fx.cli.flags import launch_from
from fx.cli.reports import reporting
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.commands.sessions import list_sessions, show_session


@reporting
async def sessions(arguments: Arguments, dialog: Dialog) -> Report:
    limit = int(arguments.number("--limit", int, 1, 100) or 100)
    workspace = None if "--all" in arguments else launch_from(arguments).workspace
    return await list_sessions(workspace, limit, arguments.get("--cursor"))


@reporting
async def session(arguments: Arguments, dialog: Dialog) -> Report:
    arguments.expect_words(0 if "--id" in arguments else 1)
    id = arguments.get("--id") or arguments.named_session()
    return await show_session(launch_from(arguments).workspace, id)
