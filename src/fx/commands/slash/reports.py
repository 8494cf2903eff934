"""Commands that report on fx, and change nothing."""

import asyncio

from fx import __version__
from fx.agent.chat import Chat
from fx.commands import credits as balances
from fx.commands import status as statuses
from fx.commands import usage as ledger
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.commands.slash.table import misuse
from fx.commands.stats import session_stats


async def version(chat: Chat, words: str, dialog: Dialog) -> str:
    return f"fx {__version__}"


async def status(chat: Chat, words: str, dialog: Dialog) -> str:
    return (await status_of(chat)).text


async def stats(chat: Chat, words: str, dialog: Dialog) -> str:
    return session_stats(await chat.events()).text


async def usage(chat: Chat, words: str, dialog: Dialog, columns: int = 100) -> str:
    if words and words not in ledger.PERIODS:
        raise misuse("usage")
    store = chat.durability
    report = await (ledger.usage(words, store) if words else ledger.overview(await chat.events(), columns, store))
    return report.text


async def credits(chat: Chat, words: str, dialog: Dialog) -> str:
    return (await balances.credits(chat.settings)).text


async def status_of(chat: Chat) -> Report:
    info = await chat.describe()
    grants = len(chat.coder.consent(chat.id).grants) if chat.choice else 0
    session = statuses.SessionFacts(chat.id, chat.mode, info.turns if info else 0, grants)
    return await asyncio.to_thread(statuses.status, chat.launch, session)  # It tries the sandbox out.
