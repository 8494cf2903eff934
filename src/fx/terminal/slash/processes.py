"""Commands about the commands that fx runs."""

from fx.commands.background import list_background, open_background, show_background, stop_background
from fx.execution.jobs import Job
from fx.terminal.shell.shell import Shell
from fx.terminal.slash.table import misuse
from fx.terminal.slash.words import say


async def background(shell: Shell, words: str) -> None:
    workspace = shell.chat.workspace
    match words.split():
        case [] | ["list"]:
            report = list_background(workspace)
        case ["open", *id] if len(id) <= 1:
            report = open_background(workspace, id[0] if id else "last")
        case ["logs", *id] if len(id) <= 1:
            report = show_background(workspace, id[0] if id else "last")
        case ["stop", id]:
            report = await stop_background(workspace, id, own_jobs(shell))
        case [id] if id != "stop":
            report = show_background(workspace, id)
        case _:
            raise misuse("background")
    say(shell, report.text)


async def reload_shell(shell: Shell, words: str) -> None:
    if words != "reload":
        raise misuse("shell")
    await (runner := shell.chat.coder.runner).load_shell(again=True)
    say(shell, f"Commands now run with the PATH, aliases and functions that a new {runner.shell} has.")


def own_jobs(shell: Shell) -> dict[str, Job]:
    return shell.chat.coder.runner.jobs(shell.chat.workspace.root) if shell.chat.choice else {}
