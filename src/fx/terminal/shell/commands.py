"""Finds slash commands: for the `/` menu, and for a line that has been sent."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import libfx
from fx.commands.slash.table import BY_NAME, TOPICS, Command, function_of, misuse
from fx.terminal.shell.completion import Source
from fx.terminal.shell.menu import Item

if TYPE_CHECKING:
    from fx.terminal.shell.shell import Shell

_TOPIC_OF = {command: topic for topic, commands in TOPICS.items() for command in commands}


async def run_command(shell: "Shell", name: str, words: str = "") -> None:
    if (command := BY_NAME.get(name)) is None:
        from difflib import get_close_matches

        meant = "".join(f" Did you mean /{each}?" for each in get_close_matches(name, list(BY_NAME), 1))
        raise libfx.FxError(f"There is no command /{name[:60]}.{meant or ' /help lists them.'}", code="UnknownCommand")
    if command.needs_idle and shell.busy:
        raise libfx.FxError(f"/{name} must wait for the turn to end. Esc interrupts it.", code="SessionBusy")
    if words and not command.usage:
        raise misuse(command.name)
    if command.is_shared:
        shell.say(await function_of(command)(shell.chat, words, shell))
    else:
        await function_of(command)(shell, words)


def slash_menu(shows_topics: Callable[[], bool]) -> Source:
    async def find(word: str) -> list[Item]:
        return _matches(word, with_topics=shows_topics())

    return Source(re.compile(r"\A(/[\w-]*)\Z"), find, _needs_no_words)


def _matches(word: str, *, with_topics: bool) -> list[Item]:
    """Exact matches come first, then those that start so, then the rest."""
    wanted = word[1:].lower()
    items: dict[Command, Item] = {}
    for name in sorted(BY_NAME, key=lambda name: (name != wanted, not name.startswith(wanted))):
        if wanted in name:
            command = BY_NAME[name]
            items.setdefault(
                command, Item(f"/{name} ", f"/{name}", command.summary, _TOPIC_OF[command] if with_topics else "")
            )
    return list(items.values())


def _needs_no_words(item: Item) -> bool:
    return BY_NAME[item.label[1:]].usage[:1] in ("", "[")
