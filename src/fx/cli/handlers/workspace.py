from fx.cli.arguments import Arguments, UsageError
from fx.cli.flags import launch_from
from fx.cli.reports import reporting
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.commands.workspace import add_folder, clear_folders, list_folders, remove_folder


@reporting
async def run(arguments: Arguments, dialog: Dialog) -> Report:
    launch = launch_from(arguments)
    match arguments.words:
        case [] | ["list"]:
            return list_folders(launch)
        case ["add", path] if path:
            return add_folder(launch, path)
        case ["remove", path] if path:
            return remove_folder(launch, path)
        case ["clear"]:
            return clear_folders(launch)
    raise UsageError("Give list, add PATH, remove PATH or clear.")
