import shlex

from fx.agent.chat import Chat
from fx.commands.dialog import Dialog
from fx.commands.mcp import McpCommand
from fx.commands.slash.table import misuse


async def mcp(chat: Chat, words: str, dialog: Dialog) -> str:
    try:
        # A prompt's arguments are JSON, whose quotes must stay.
        given = words.split(maxsplit=4) if words.split()[:2] == ["prompt", "get"] else shlex.split(words)
    except ValueError:
        raise misuse("mcp", "A quote is not closed.") from None
    hub = chat.coder.mcp if chat.choice else chat.launch.mcp_hub()
    try:
        report = await McpCommand(chat.launch, hub, dialog).run(given)
    finally:
        if not chat.choice:
            await hub.close()
    if report is None:
        raise misuse("mcp", "`fx help mcp` has every form.")
    return report.text
