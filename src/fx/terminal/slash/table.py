"""Every slash command. The `/` menu, `/help` and dispatch all read this table."""

from typing import NamedTuple


class Command(NamedTuple):
    name: str
    """Without its slash."""
    summary: str
    handler: str
    """`module:function` under `fx.terminal.slash`, imported only when it runs: `async (shell, words: str) -> None`."""
    usage: str = ""
    """What may follow the name. If it does not start with "[", choosing it in the menu waits for more."""
    aliases: tuple[str, ...] = ()
    needs_idle: bool = False
    """It is refused while a turn runs."""


COMMANDS = (
    Command("new", "Start a new session", "sessions:new", needs_idle=True),
    Command("quit", "Leave fx", "sessions:quit", aliases=("exit",)),
)
