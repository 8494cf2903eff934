from fx.agent.chat import Chat
from fx.commands.dialog import Dialog
from fx.commands.slash.words import typed_path
from fx.commands.upkeep import export as command


async def export(chat: Chat, words: str, dialog: Dialog) -> str:
    path = typed_path(words) or f"fx-{chat.id}.md"
    return (await command.export(chat.workspace, chat.id, None, path, chat.durability)).text
