"""Reports that depend on the terminal, or on its turns."""

from fx.commands.slash import budget as limits
from fx.commands.slash import reports
from fx.commands.trace import write_trace
from fx.terminal.shell.shell import Shell
from libfx.host import access_of


async def usage(shell: Shell, words: str) -> None:
    shell.say(await reports.usage(shell.chat, words, shell, shell.terminal.size[0]))


async def budget(shell: Shell, words: str) -> None:
    """Changing a limit takes up paused work."""
    shell.say(await limits.budget(shell.chat, words, shell))
    if words and shell.turns.paused_session == shell.chat.id and not shell.busy:
        shell.resume()


async def trace(shell: Shell, words: str) -> None:
    chat = shell.chat
    environment = shell.terminal.environment
    facts = {name: environment[name] for name in ("TERM", "TERM_PROGRAM", "LANG", "TMUX") if name in environment}
    facts |= {"size": "{}x{}".format(*shell.terminal.size), **({"note": words} if words else {})}
    secrets = access_of(chat.choice.provider).masks if chat.choice else ()
    status = await reports.status_of(chat)
    events = await chat.events()
    shell.say((await write_trace(chat.launch, status, events, facts, secrets)).text)
