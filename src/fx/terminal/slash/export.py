from fx.commands.upkeep import export as command
from fx.terminal.shell.shell import Shell
from fx.terminal.slash.words import say, typed_path


async def export(shell: Shell, words: str) -> None:
    chat = shell.chat
    path = typed_path(words) or f"fx-{chat.id}.md"
    say(shell, (await command.export(chat.workspace, chat.id, None, path, chat.durability)).text)
