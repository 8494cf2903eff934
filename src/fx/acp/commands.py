"""Slash commands in an editor: those that need no screen, and those for which the editor can be one."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import libfx
from fx.acp.content import Prompt, escaped
from fx.acp.wire import Json
from fx.commands.report import failure_text, fenced, table
from fx.commands.sessions import rename_session, reset_session
from fx.commands.slash.table import BY_NAME, COMMANDS, Command, function_of, misuse
from fx.commands.slash.words import read_command
from libfx.host import abridge

if TYPE_CHECKING:
    from fx.acp.session import Session

MAX_DIFF_BYTES = 256 * 1024


def available() -> list[Json]:
    return [
        {"name": it.name, "description": it.summary} | ({"input": {"hint": it.usage}} if it.usage else {})
        for it in COMMANDS
        if it.is_shared or it.name in _OWN
    ]


def command_in(text: str) -> tuple[Command, str] | None:
    """A name that fx does not know is left for the model, since an editor may have commands of its own."""
    name, words = read_command(text) or ("", "")
    return (BY_NAME[name], words) if name in BY_NAME else None


async def run(session: "Session", command: Command, words: str, prompt: Prompt) -> None:
    """Run a command. Its answer, or why it failed, is shown as the agent's message."""
    try:
        if not (command.is_shared or command.name in _OWN):
            raise libfx.FxError(f"/{command.name} is only in the terminal: fx --resume {session.chat.id}")
        if words and not command.usage:
            raise misuse(command.name)
        if command.name == "plan" and words:
            session.chat.planning = True
            prompt.text = words
            return await session.send(prompt)
        if command.is_shared:
            text = await function_of(command)(session.chat, words, session.asking)
        else:
            text = await _OWN[command.name](session, words)
    except (libfx.FxError, OSError) as error:
        text = failure_text(error)
    if text:
        session.view.say(fenced(text) if "\n" in text else escaped(text))
    return None


async def _help(session: "Session", words: str) -> str:
    if command := BY_NAME.get(words.lstrip("/")):
        return f"/{command.name} {command.usage}\n{command.summary}."
    return table({f"/{each['name']}": each["description"] for each in available()})


async def _plan(session: "Session", words: str) -> str:
    session.chat.planning = is_on = not session.chat.planning
    return "Plan mode is on: fx reads, and changes nothing." if is_on else "Plan mode is off."


async def _compact(session: "Session", words: str) -> str:
    await session.follow(lambda signal: session.chat.compact(words, signal))
    return ""


async def _continue(session: "Session", words: str) -> str:
    await session.follow(session.chat.resume)
    return ""


async def _rename(session: "Session", words: str) -> str:
    if not words:
        raise misuse("rename")
    return (await rename_session(session.chat.session, words)).text


async def _reset(session: "Session", words: str) -> str:
    return (await reset_session(session.chat.session)).text


async def _usage(session: "Session", words: str) -> str:
    from fx.commands.slash.reports import usage

    return await usage(session.chat, words, session.asking)


async def _budget(session: "Session", words: str) -> str:
    from fx.commands.slash.budget import budget

    return await budget(session.chat, words, session.asking)


async def _go_back(session: "Session", turns: int | None) -> str:
    from fx.commands.rewind.rewind import rewind

    return (await rewind(session.chat.durability, session.chat.id, session.asking, turns)).text


async def _diff(session: "Session", words: str) -> str:
    from fx.commands.rewind.diff import session_diff

    files, caveats = await session_diff(session.chat.durability, session.chat.id, words)
    if files:
        parts = (" · ".join([file.path, *file.remarks]) + f"\n{file.lines.text}" for file in files)
        session.view.say(fenced(abridge("\n\n".join(parts), MAX_DIFF_BYTES), "diff"))
    else:
        caveats.insert(0, f"This session has changed no file{' there' if words else ''}.")
    return "\n".join(caveats)


_OWN: dict[str, Callable[["Session", str], Awaitable[str]]] = {
    "help": _help,
    "plan": _plan,
    "compact": _compact,
    "continue": _continue,
    "rename": _rename,
    "reset": _reset,
    "usage": _usage,
    "budget": _budget,
    "undo": lambda session, _: _go_back(session, 1),
    "redo": lambda session, _: _go_back(session, None),
    "diff": _diff,
}
