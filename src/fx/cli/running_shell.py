"""Runs the shell as the command line asks."""

import asyncio
import os
from collections.abc import Awaitable, Callable

from fx.agent.store import saved_sessions
from fx.cli.arguments import Arguments
from fx.cli.flags import launch_from
from fx.config.profile import create_profile
from fx.terminal.shell.opening import Opening
from fx.terminal.shell.shell import Shell
from fx.terminal.shell.terminal import Terminal
from fx.terminal.shell.tty import Tty
from libfx.host import Archive, access_of


def run_shell(arguments: Arguments, opening: Opening) -> int:
    return asyncio.run(_run(arguments, opening))


async def _run(arguments: Arguments, opening: Opening) -> int:
    def shell_on(terminal: Terminal) -> Shell:
        return Shell(terminal, launch, saved_sessions())

    launch, terminal = launch_from(arguments), Tty(opening)
    if not ((path := os.environ.get("FX_RECORD")) or "--record" in arguments):
        return await _serve(arguments, shell_on(terminal))
    from fx.terminal.tapes.recorder import Recorder

    with Recorder(terminal, path) as recorder:
        shell = shell_on(recorder)
        recorder.redact.in_use = lambda: access_of(shell.chat.choice.provider).masks if shell.chat.choice else ()
        return await _serve(arguments, shell)


async def _serve(arguments: Arguments, shell: Shell) -> int:
    create_profile()
    # A traceback on stderr would tear the frame.
    asyncio.get_running_loop().set_exception_handler(
        lambda _, context: shell.report(context.get("exception") or RuntimeError(context["message"]))
    )
    async with Archive(shell.chat.durability):  # It keeps the store open between the two.
        return await (await open_shell(arguments, shell))()


async def open_shell(arguments: Arguments, shell: Shell) -> Callable[[], Awaitable[int]]:
    """Find the session that the arguments name, and give what runs the shell there. Raises FxError."""
    chat = shell.chat
    words = " ".join(arguments.words)
    session, prompt = (words or "last", "") if arguments.command else (arguments.get("--resume"), words)
    chat.planning = "--plan" in arguments
    if session:
        from fx.commands.sessions import find_session

        async with Archive(chat.durability) as archive:
            session = (await find_session(archive, chat.workspace, None if session == "last" else session)).id

    async def run() -> int:
        async with Archive(chat.durability):
            return await shell.run(session=session, command="resume" if "--pick" in arguments else "", prompt=prompt)

    return run
