from fx.cli.arguments import Arguments, UsageError
from fx.cli.flags import launch_from
from fx.cli.reports import reporting
from fx.commands.dialog import Dialog
from fx.commands.mcp import McpCommand
from fx.commands.report import Report


@reporting
async def run(arguments: Arguments, dialog: Dialog) -> Report:
    launch = launch_from(arguments)
    words = arguments.words
    if transport := arguments.get("--transport"):
        words = [*words[:1], "--transport", transport, *words[1:]]
    hub = launch.mcp_hub()
    try:
        report = await McpCommand(launch, hub, dialog).run(words)
    finally:
        await hub.close()
    if report is None:
        raise UsageError("That is not one of the forms of `fx mcp`.")
    return report
