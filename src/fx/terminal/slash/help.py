"""`/help`: the commands and the keys, to search."""

from fx.commands.slash.table import BY_NAME, TOPICS, Command
from fx.terminal.shell.shell import Shell
from fx.terminal.slash.picker import Picker, Row

KEYS = {
    "Enter": "Send the prompt, or steer the running turn",
    "Shift+Enter": "Start a new line; so do Alt+Enter, Ctrl+J, and \\ then Enter",
    "Esc": "Close a menu, or interrupt the turn; twice, clear the draft",
    "Ctrl+C": "Interrupt the turn, or clear the draft; again to leave",
    "Ctrl+D": "Leave, if the draft is empty",
    "Shift+Tab": "Go round the permission modes: ask, auto, yolo",
    "Up, Down": "Move through the draft, and then through earlier prompts",
    "Ctrl+R": "Search earlier prompts",
    "Ctrl+G": "Edit the draft in $EDITOR",
    "Ctrl+O": "Read the full transcript",
    "Ctrl+P": "Choose the model",
    "Ctrl+X": "See and direct the subagents",
    "Ctrl+V": "Attach the image on the clipboard",
    "Ctrl+L": "Redraw the screen",
    "Ctrl+Z": "Suspend fx",
    "@": "Pick a file or a folder, and insert its path",
    "!COMMAND": "Run a command, and show the model its output",
}


class Help(Picker):
    keys = ("↑↓ move", "Enter use", "Esc close")

    def on_choice(self, row: Row) -> None:
        if row.key in BY_NAME:
            self.close(row.key)


async def help(shell: Shell, words: str) -> None:
    if command := BY_NAME.get(words.removeprefix("/")):
        shell.say(f"{_usage(command)}\n{command.summary}.")
        return
    rows = [
        Row(command.name, f"/{command.name}", command.summary, topic, f"{_usage(command)}\n{command.summary}")
        for topic, commands in TOPICS.items()
        for command in commands
    ]
    rows += [Row(key, key, meaning, "Keys", meaning) for key, meaning in KEYS.items()]
    name = await shell.show(Help("Commands and keys", rows, query=words))
    shell.composer.put_back(f"/{name} ")


def _usage(command: Command) -> str:
    return f"/{command.name} {command.usage}".strip() + "".join(f" (or /{alias})" for alias in command.aliases)
