import shlex

from fx.commands.mcp import Servers
from fx.terminal.shell.shell import Shell
from fx.terminal.slash.table import misuse
from fx.terminal.slash.words import say


async def mcp(shell: Shell, words: str) -> None:
    chat = shell.chat
    try:
        # A prompt's arguments are JSON, whose quotes must stay.
        given = words.split(maxsplit=4) if words.split()[:2] == ["prompt", "get"] else shlex.split(words)
    except ValueError:
        raise misuse("mcp", "A quote is not closed.") from None
    hub = chat.coder.mcp if chat.choice else chat.launch.mcp_hub()
    try:
        report = await Servers(chat.launch, hub, shell).run(given)
    finally:
        if not chat.choice:
            await hub.close()
    if report is None:
        raise misuse("mcp", "`fx help mcp` has every form.")
    say(shell, report.text)
