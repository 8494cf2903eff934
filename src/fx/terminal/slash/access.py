"""Commands that say what fx may do, and where."""

import asyncio
from typing import get_args

from msgspec.structs import replace

from fx.commands import allowlist as rules
from fx.commands import workspace as folders
from fx.commands.permissions import session_permissions
from fx.commands.sandbox import sandbox_report, set_sandbox
from fx.config.settings import SandboxSetting
from fx.terminal.shell.shell import Shell
from fx.terminal.slash.table import misuse
from fx.terminal.slash.words import say, typed_path


async def permissions(shell: Shell, words: str) -> None:
    chat = shell.chat
    say(shell, (await session_permissions(chat.launch, chat.coder, chat.session, words, shell)).text)


async def allowlist(shell: Shell, words: str) -> None:
    say(shell, rules.allowlist(shell.chat.launch, words).text)


async def sandbox(shell: Shell, words: str) -> None:
    chat = shell.chat
    if setting := next((each for each in get_args(SandboxSetting) if each == words), None):
        await asyncio.to_thread(set_sandbox, chat.launch, setting)
    elif words:
        raise misuse("sandbox")
    settings = replace(chat.settings, permission_mode=chat.mode)
    say(shell, f"Sandbox: {(await asyncio.to_thread(sandbox_report, settings, chat.workspace.root)).text}")


async def workspace(shell: Shell, words: str) -> None:
    launch = shell.chat.launch
    match words.split(maxsplit=1):
        case [] | ["list"]:
            report = folders.list_folders(launch)
        case ["add", path]:
            report = folders.add_folder(launch, typed_path(path))
        case ["remove", path]:
            report = folders.remove_folder(launch, typed_path(path))
        case ["clear"]:
            report = folders.clear_folders(launch)
        case _:
            raise misuse("workspace")
    say(shell, report.text)
