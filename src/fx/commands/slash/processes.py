"""Commands about the commands that fx runs."""

from fx.agent.chat import Chat
from fx.commands.background import list_background, open_background, show_background, stop_background
from fx.commands.dialog import Dialog
from fx.commands.slash.table import misuse
from fx.execution.jobs import Job


async def background(chat: Chat, words: str, dialog: Dialog) -> str:
    workspace = chat.workspace
    match words.split():
        case [] | ["list"]:
            report = list_background(workspace)
        case ["open", *id] if len(id) <= 1:
            report = open_background(workspace, id[0] if id else "last")
        case ["logs", *id] if len(id) <= 1:
            report = show_background(workspace, id[0] if id else "last")
        case ["stop", id]:
            report = await stop_background(workspace, id, own_jobs(chat))
        case [id] if id != "stop":
            report = show_background(workspace, id)
        case _:
            raise misuse("background")
    return report.text


async def reload_shell(chat: Chat, words: str, dialog: Dialog) -> str:
    if words != "reload":
        raise misuse("shell")
    runner = chat.coder.runner
    await runner.load_shell(again=True)
    return f"Commands now run with the PATH, aliases and functions that a new {runner.shell} has."


def own_jobs(chat: Chat) -> dict[str, Job]:
    return chat.coder.runner.jobs(chat.workspace.root) if chat.choice else {}
