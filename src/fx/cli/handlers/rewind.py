from fx.agent.store import saved_sessions
from fx.cli.arguments import Arguments, UsageError
from fx.cli.flags import launch_from
from fx.cli.reports import reporting
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.commands.rewind.rewind import PARTS, rewind
from fx.commands.sessions import find_session
from libfx.host import Archive


@reporting
async def run(arguments: Arguments, dialog: Dialog) -> Report:
    named = arguments.named_session()
    only = PARTS.get(arguments.get("--only") or "")
    if "--only" in arguments and not only:
        raise UsageError("--only takes files or conversation.")
    if "--undo" in arguments and ("--turns" in arguments or only):
        raise UsageError("--undo takes back the whole of the last rewind, so it goes with neither --turns nor --only.")
    turns = None if "--undo" in arguments else int(arguments.number("--turns", int, 1, 10**9) or 1)
    durability = saved_sessions()
    async with Archive(durability) as archive:
        id = (await find_session(archive, launch_from(arguments).workspace, named)).id
    report = await rewind(durability, id, dialog, turns, only=only, is_confirmed="--yes" in arguments)
    advice = f"\nTo undo it: fx session rewind {id} --undo" if turns and report.data["applied"] else ""
    return Report(report.data, report.text + advice, report.ok)
