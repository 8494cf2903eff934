from fx.cli.arguments import Arguments, UsageError
from fx.cli.flags import launch_from
from fx.cli.reports import reporting
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.commands.upkeep import deletion, migration, recovery
from fx.commands.upkeep import export as exporting


@reporting
async def export(arguments: Arguments, dialog: Dialog) -> Report:
    format = arguments.get("--format")
    if format == "md":
        format = "markdown"
    if format not in (None, *exporting.FORMATS):
        raise UsageError(f"--format takes markdown or jsonl, not {format!r}.")
    return await exporting.export(
        launch_from(arguments).workspace, arguments.named_session(), format, arguments.get("--output")
    )


@reporting
async def delete(arguments: Arguments, dialog: Dialog) -> Report:
    asks = dialog.interactive and "--yes" not in arguments
    return await deletion.delete(launch_from(arguments).workspace, arguments.named_session(), dialog if asks else None)


@reporting
async def recover(arguments: Arguments, dialog: Dialog) -> Report:
    return await recovery.recover(launch_from(arguments).workspace, arguments.named_session())


@reporting
async def migrate(arguments: Arguments, dialog: Dialog) -> Report:
    workspace = launch_from(arguments).workspace
    allow_large = "--allow-large" in arguments
    if bool(arguments.words) == ("--all" in arguments):
        raise UsageError("Give a session's id or its folder, or else --all.")
    if arguments.words:
        return await migration.migrate(arguments.words[0], workspace, allow_large=allow_large)
    return await migration.migrate_all(workspace, allow_large=allow_large)
