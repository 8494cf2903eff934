"""The commands that print a report and exit."""

import asyncio

from fx.cli.arguments import Arguments, UsageError
from fx.cli.flags import launch_from
from fx.cli.json_line import print_json
from fx.commands.doctor import doctor
from fx.commands.report import Report
from fx.commands.sessions import list_sessions, show_session
from fx.commands.status import status
from fx.terminal.streams import Stream


def run(arguments: Arguments, out: Stream, err: Stream) -> int:
    report = asyncio.run(_report(arguments))
    if "--json" in arguments:
        print_json(out, report.data)
    else:
        out.line(report.text)
    return 0 if report.ok else 1


async def _report(arguments: Arguments) -> Report:
    arguments.expect_words(1 if arguments.command == "session" and "--id" not in arguments else 0)
    launch = launch_from(arguments)
    match arguments.command:
        case "sessions":
            limit = int(arguments.number("--limit", int, 1, 100) or 100)
            return await list_sessions(
                None if "--all" in arguments else launch.workspace, limit, arguments.get("--cursor")
            )
        case "session":
            if not arguments.words and "--id" not in arguments:
                raise UsageError("Say which session: last, or its id.")
            id = arguments.get("--id") if not arguments.words else arguments.words[0]
            return await show_session(launch.workspace, None if arguments.words == ["last"] else id)
        case "status":
            return status(launch)
    return await doctor(launch)
