"""Commands that report on fx, and change nothing."""

import asyncio

import libfx
from fx import __version__
from fx.commands import credits as balances
from fx.commands import status as statuses
from fx.commands import usage as ledger
from fx.commands.report import Report
from fx.commands.stats import session_stats
from fx.commands.trace import write_trace
from fx.terminal.shell.shell import Shell
from fx.terminal.slash.table import misuse
from fx.terminal.slash.words import say
from libfx.host import Archive


async def version(shell: Shell, words: str) -> None:
    say(shell, f"fx {__version__}")


async def status(shell: Shell, words: str) -> None:
    say(shell, (await _status(shell)).text)


async def stats(shell: Shell, words: str) -> None:
    say(shell, session_stats(await events_of(shell)).text)


async def usage(shell: Shell, words: str) -> None:
    if words and words not in ledger.PERIODS:
        raise misuse("usage")
    store, columns = shell.chat.durability, shell.terminal.size[0]
    report = await (ledger.usage(words, store) if words else ledger.overview(await events_of(shell), columns, store))
    say(shell, report.text)


async def credits(shell: Shell, words: str) -> None:
    say(shell, (await balances.credits(shell.chat.settings)).text)


async def trace(shell: Shell, words: str) -> None:
    chat, environment = shell.chat, shell.terminal.environment
    facts = {name: environment[name] for name in ("TERM", "TERM_PROGRAM", "LANG", "TMUX") if name in environment}
    facts |= {"size": "{}x{}".format(*shell.terminal.size), **({"note": words} if words else {})}
    secrets = chat.choice.provider.access.masks if chat.choice else ()
    say(shell, (await write_trace(chat.launch, await _status(shell), await events_of(shell), facts, secrets)).text)


async def events_of(shell: Shell) -> list[libfx.Event]:
    async with Archive(shell.chat.durability) as archive:
        return await archive.events(shell.chat.id)


async def _status(shell: Shell) -> Report:
    chat = shell.chat
    async with Archive(chat.durability) as archive:
        info = await archive.describe(chat.id)
    grants = len(chat.coder.consent(chat.id).grants) if chat.choice else 0
    sitting = statuses.Sitting(chat.id, chat.mode, info.turns if info else 0, grants)
    return await asyncio.to_thread(statuses.status, chat.launch, sitting)  # It tries the sandbox out.
