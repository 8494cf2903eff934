from fx.cli.arguments import Arguments, UsageError
from fx.cli.flags import launch_from
from fx.cli.reports import reporting
from fx.commands import connectors
from fx.commands.dialog import Dialog
from fx.commands.report import Report


@reporting
async def run(arguments: Arguments, dialog: Dialog) -> Report:
    # Here --base-url is the service's, and must not be taken for a model's.
    launch = launch_from(Arguments())
    document = arguments.get("--openapi")
    match arguments.words:
        case ["init", name, *chosen] if document or not chosen:
            is_shared = "--workspace" in arguments
            url = arguments.get("--base-url")
            return connectors.init(
                launch, name, chosen, "project" if is_shared else "profile", document=document, base_url=url
            )
    if {*arguments.spelled} - {"--json"} or (report := connectors.run(launch, arguments.words)) is None:
        raise UsageError("That is not one of the forms of `fx connectors`.")
    return report
