"""Commands that go back in a session, branch from it, or show what it has changed."""

import time

from fx.commands.rewind.diff import session_diff
from fx.commands.rewind.fork import fork as fork_session
from fx.commands.rewind.past import open_past
from fx.commands.rewind.rewind import PARTS, Part
from fx.commands.rewind.rewind import rewind as rewind_session
from fx.commands.slash.table import misuse
from fx.terminal.shell.shell import Shell
from fx.terminal.slash.page import one_row
from fx.terminal.slash.picker import Picker, Row
from fx.terminal.views.diffs import diff_lines
from fx.terminal.views.wrap import wrapped
from libfx.host import one_line

MAX_DIFF_LINES = 2000


async def rewind(shell: Shell, words: str) -> None:
    given = words.split()
    only = PARTS[given.pop()] if given and given[-1] in PARTS else None
    turns = _count("rewind", " ".join(given), 1) if given else await _pick(shell, "Go back to before", [])
    await _go_back(shell, turns, only)


async def undo(shell: Shell, words: str) -> None:
    await _go_back(shell, 1, None)


async def redo(shell: Shell, words: str) -> None:
    await _go_back(shell, None, None)


async def fork(shell: Shell, words: str) -> None:
    here = Row("0", "Here, with the whole conversation")
    turns = _count("fork", words, 0) if words else await _pick(shell, "Fork here, or before a prompt", [here])
    report = await fork_session(shell.chat.durability, shell.chat.id, turns)
    await shell.open(report.data["id"])
    _offer(shell, report.data["prompt"])


async def diff(shell: Shell, words: str) -> None:
    files, caveats = await session_diff(shell.chat.durability, shell.chat.id, words)
    theme = shell.theme
    columns = shell.terminal.size[0]
    lines: list[str] = []
    for file in files:
        counts = [f"+{file.lines.added} -{file.lines.removed}"] if file.lines.text else []
        remarks = "".join(f" · {remark}" for remark in file.remarks + counts)
        lines += ["", theme.paint("bold", one_row(file.path)) + theme.paint("dim", remarks)]
        if len(lines) < MAX_DIFF_LINES:
            lines += diff_lines(file.lines.text, theme, columns)
    if len(lines) >= MAX_DIFF_LINES:
        caveats.insert(0, "Some files' lines are left out. /diff PATH shows those of one file or folder.")
    lines = lines or [f"This session has changed no file{' there' if words else ''}."]
    shell.print([*lines, "", *(row for caveat in caveats for row in wrapped(caveat, theme, columns, "dim"))])


async def _go_back(shell: Shell, turns: int | None, only: Part | None) -> None:
    report = await rewind_session(shell.chat.durability, shell.chat.id, shell, turns, only=only)
    shell.say(report.text + (" /redo undoes this." if turns and report.ok else ""))
    if report.data["applied"] and report.data["only"] != "files":
        shell.conversation.context_tokens = 0
        _offer(shell, report.data["prompt"])


def _offer(shell: Shell, prompt: str) -> None:
    """Put the prompt in the composer, since whoever goes back to before one usually means to reword it."""
    if not shell.composer.text:
        shell.composer.set(prompt)


async def _pick(shell: Shell, title: str, first: list[Row]) -> int:
    async with open_past(shell.chat.durability, shell.chat.id) as past:
        past.back(1)
    rows = [
        Row(str(count), one_line(mark.prompt, 200), aside=time.strftime("%b %d %H:%M", time.localtime(mark.at)))
        for count, mark in enumerate(reversed(past.prompts), 1)
    ]
    return int(await shell.show(Picker(title, first + rows)))


def _count(command: str, words: str, least: int) -> int:
    if not (words.isascii() and words.isdigit() and len(words) < 10 and int(words) >= least):
        raise misuse(command, "N is a number of prompts.")
    return int(words)
