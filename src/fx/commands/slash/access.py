"""Commands that say what fx may do, and where."""

import asyncio
from typing import get_args

from msgspec.structs import replace

from fx.agent.chat import Chat
from fx.commands import allowlist as rules
from fx.commands import workspace as folders
from fx.commands.dialog import Dialog
from fx.commands.permissions import session_permissions
from fx.commands.sandbox import sandbox_report, set_sandbox
from fx.commands.slash.table import misuse
from fx.commands.slash.words import typed_path
from fx.config.settings import SandboxSetting


async def permissions(chat: Chat, words: str, dialog: Dialog) -> str:
    return (await session_permissions(chat.launch, chat.coder, chat.session, words, dialog)).text


async def allowlist(chat: Chat, words: str, dialog: Dialog) -> str:
    return rules.allowlist(chat.launch, words).text


async def sandbox(chat: Chat, words: str, dialog: Dialog) -> str:
    if setting := next((each for each in get_args(SandboxSetting) if each == words), None):
        await asyncio.to_thread(set_sandbox, chat.launch, setting)
    elif words:
        raise misuse("sandbox")
    settings = replace(chat.settings, permission_mode=chat.mode)
    return f"Sandbox: {(await asyncio.to_thread(sandbox_report, settings, chat.workspace.root)).text}"


async def workspace(chat: Chat, words: str, dialog: Dialog) -> str:
    launch = chat.launch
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
    return report.text
