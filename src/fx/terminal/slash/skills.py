from fx.commands import skills as command
from fx.terminal.shell.shell import Shell
from fx.terminal.slash.table import misuse
from fx.terminal.slash.words import say


async def skills(shell: Shell, words: str) -> None:
    action, _, rest = words.strip().partition(" ")
    if (report := await command.skills(shell.chat.launch, action, rest.strip())) is None:
        raise misuse("skills")
    say(shell, report.text)
