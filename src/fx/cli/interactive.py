"""Bare `fx`: the shell, on this process's terminal."""

import asyncio

from fx.agent.launch import saved_sessions
from fx.cli.arguments import Arguments
from fx.cli.flags import launch_from
from fx.config.profile import create_profile
from fx.terminal.shell.opening import Opening
from fx.terminal.shell.shell import Shell
from fx.terminal.shell.tty import Tty


def run(arguments: Arguments) -> int:
    async def serve() -> int:
        return await Shell(Tty(opening), launch, saved_sessions()).run()

    launch = launch_from(arguments)
    create_profile()
    opening = Opening()
    try:
        return asyncio.run(serve())
    finally:
        opening.restore()
