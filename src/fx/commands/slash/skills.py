from fx.agent.chat import Chat
from fx.commands import skills as command
from fx.commands.dialog import Dialog
from fx.commands.slash.table import misuse


async def skills(chat: Chat, words: str, dialog: Dialog) -> str:
    action, _, rest = words.strip().partition(" ")
    if (report := await command.skills(chat.launch, action, rest.strip())) is None:
        raise misuse("skills")
    return report.text
