import asyncio

from fx.agent.chat import Chat
from fx.commands.connectors import run
from fx.commands.dialog import Dialog
from fx.commands.slash.table import misuse


async def connectors(chat: Chat, words: str, dialog: Dialog) -> str:
    if (report := await asyncio.to_thread(run, chat.launch, words.split())) is None:
        raise misuse("connectors", "To add one, run `fx connectors init`.")
    return report.text
