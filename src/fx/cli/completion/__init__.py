"""`fx completion`: a script for each shell, written from the grammar. Completing never starts fx.

The three scripts work alike. Each finds the command and the words after it, then looks up what may come next:
under `COMMAND -` for options, under a flag for its value, and under `COMMAND` or `COMMAND WORD` for a word.
"""

import os
import re
import shlex
from collections.abc import Iterator

from fx.cli.arguments import Arguments, UsageError
from fx.cli.grammar import COMMANDS, GENERAL, Option
from fx.config.assignments import TABLES
from fx.config.settings import SETTINGS
from fx.terminal.streams import Stream
from libfx.host import PRESETS, PROTOCOLS

Offers = dict[str, str]
"""Words, each with its explanation."""

_FILES = {"/": ""}
"""No word is spelled so. It asks the shell for its own completion of paths."""
_CASES = {
    "bash": "        {key}) offers=({words}) ;;",
    "zsh": "    {key}) offers=({words}) ;;",
    "fish": "        case {key}\n            set offers {words}",
}
_SEPARATORS = {"zsh": ":", "fish": "\t"}


def run(arguments: Arguments, out: Stream, err: Stream) -> int:
    if (shell := "".join(arguments.words)) not in _CASES:
        raise UsageError("Name a shell: bash, zsh or fish.")
    out.raw(script(shell))
    return 0


def script(shell: str) -> str:
    def word(text: str, help: str) -> str:
        return shlex.quote(text + _SEPARATORS[shell] + help if help and shell in _SEPARATORS else text)

    cases = [
        _CASES[shell].format(key=shlex.quote(key), words=" ".join(word(*offer) for offer in offers.items()))
        for key, offers in dict(_table()).items()
        if offers
    ]
    with open(os.path.join(os.path.dirname(__file__), f"fx.{shell}"), encoding="utf-8") as file:
        template = file.read()
    valued = " ".join(dict.fromkeys(option.flag for option in _options() if option.value))
    return template.replace("@CASES@", "\n".join(cases)).replace("@VALUED@", valued)


def _options() -> list[Option]:
    return [option for command in COMMANDS.values() for option in command.options]


def _table() -> Iterator[tuple[str, Offers]]:
    commands = {name: command.summary for name, command in COMMANDS.items() if " " not in name}
    yield "", commands
    yield "-", {option.flag: option.help for option in GENERAL}
    for name, command in COMMANDS.items():
        below = {key.split()[1]: each for key, each in COMMANDS.items() if key.startswith(f"{name} ")}
        options = (option for each in (command, *below.values()) for option in each.options)
        yield f"{name} -", {option.flag: option.help for option in (*options, GENERAL[0])}
        actions = {action: each.summary for action, each in below.items()}
        yield name, _literals("".join(command.usage.removeprefix(name).split()[:1])) | actions
    for option in _options():
        yield option.flag, _FILES if option.value == "PATH" else _literals(option.value)
    keys = dict.fromkeys(TABLES, "") | {name: setting.help for name, setting in SETTINGS.items()}
    yield from ((f"config {action}", keys) for action in ("get", "set", "unset"))
    yield from ((f"workspace {action}", _FILES) for action in ("add", "remove"))
    providers = {name: preset.title for name, preset in PRESETS.items()}
    yield from ((key, providers) for key in ("provider", "setup", "--provider"))
    yield "--protocol", dict.fromkeys(PROTOCOLS, "")
    yield "help", commands | {"settings": "The settings"}


def _literals(usage: str) -> Offers:
    """In `[last|ID]`, what is in lower case is typed as it stands."""
    words = usage.strip("[]").split("|")
    return {word: "" for word in words if re.fullmatch(r"[a-z\d][a-z\d-]*", word) and word != "options"}
