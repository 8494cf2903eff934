import shlex

from fx.cli.arguments import Arguments, UsageError
from fx.cli.flags import launch_from
from fx.cli.reports import reporting
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.commands.skills import skills


@reporting
async def run(arguments: Arguments, dialog: Dialog) -> Report:
    action, *words = arguments.words or [""]
    rest = shlex.join(words) if len(words) > 1 and action in ("install", "add") else " ".join(words)
    if report := await skills(launch_from(arguments), action, rest, arguments.get("--skill")):
        return report
    raise UsageError("Give list, show NAME, install SOURCE, create NAME, remove NAME or path.")
