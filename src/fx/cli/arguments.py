"""Reads a command line. Options may stand before or after the command, and the last one wins."""

from collections.abc import Iterable

from fx.cli.grammar import COMMANDS, GENERAL, SHELL, Option

_OPTIONS = {option.flag: option for command in (SHELL, *COMMANDS.values()) for option in (*command.options, *GENERAL)}
_SUBCOMMANDS = {name for name in COMMANDS if " " in name}
_BEFORE_ANY = "--add-dir", "--no-additional-dirs", "--context-limit"
"""A shell alias may put these before any command, so one that has no use for them lets them pass."""


class UsageError(Exception):
    pass


class Arguments:
    def __init__(self) -> None:
        self.command = ""
        self.words: list[str] = []
        self.given: list[tuple[str, str]] = []
        """Each option's flag and value, in order. A short form stands as the option that it means."""
        self.spelled: list[str] = []
        """The flags as they were typed."""
        self.mistake: UsageError | None = None

    def __contains__(self, flag: str) -> bool:
        return self.get(flag) is not None

    def get(self, flag: str) -> str | None:
        return dict(self.given).get(flag)

    def all(self, flag: str) -> list[str]:
        return [value for name, value in self.given if name == flag]

    def number(self, flag: str, kind: type[int] | type[float], least: float, most: float) -> float | None:
        if (text := self.get(flag)) is None:
            return None
        try:
            value = kind(text)
            if least <= value <= most:
                return value
        except ValueError:
            pass
        raise UsageError(f"{flag} takes a number from {least:g} to {most:g}, not {text!r}.")

    def named_session(self) -> str | None:
        """The id that its first word gives, or None for `last`."""
        if not self.words:
            raise UsageError("Say which session: last, or its id.")
        return None if self.words[0] == "last" else self.words[0]

    def expect_words(self, most: int) -> None:
        if len(self.words) > most:
            raise UsageError(f"`fx {self.command}` does not take {self.words[most]!r}.")


def parse(words: list[str]) -> Arguments:
    """A mistake is recorded, not raised, since the command and a later `--json` decide how it is reported."""
    arguments = Arguments()
    rest = words.copy()
    while rest:
        try:
            may_be_command = not (arguments.command or arguments.words or rest[0] == "--")
            _take(arguments, rest)
            if may_be_command and arguments.words and _is_command(arguments.words[0]):
                arguments.command = arguments.words.pop(0)
                arguments.spelled = [flag for flag in arguments.spelled if flag not in _BEFORE_ANY]
            elif arguments.command == "session" and arguments.words in (["resume"], ["rewind"]):
                arguments.command = arguments.words.pop()
            elif _is_server_command(arguments):
                arguments.words = arguments.words + rest
                rest = []
            elif arguments.words and " ".join([arguments.command, *arguments.words]) in _SUBCOMMANDS:
                arguments.command += f" {arguments.words.pop()}"
        except UsageError as error:
            arguments.mistake = arguments.mistake or error
    if not arguments.mistake and (arguments.command or not ("--help" in arguments or "--version" in arguments)):
        allowed = {"-h", "--help", *(option.flag for option in COMMANDS.get(arguments.command, SHELL).options)}
        if wrong := [flag for flag in arguments.spelled if flag not in allowed]:
            arguments.mistake = UsageError(f"`{f'fx {arguments.command}'.strip()}` has no option {wrong[0]}.")
    return arguments


def _take(arguments: Arguments, rest: list[str]) -> None:
    """Move the first of `rest` into `arguments`, with its value if it is an option that takes one."""
    word = rest.pop(0)
    flag, equals, value = word.partition("=")
    if word == "--":
        arguments.words += rest
        rest.clear()
    elif flag in _OPTIONS:
        arguments.spelled.append(flag)
        own = COMMANDS.get(arguments.command, SHELL).options
        option = next((option for option in own if option.flag == flag), _OPTIONS[flag])
        arguments.given.append(_read(option, value if equals else None, rest))
    elif word.startswith("--resume-") and word.replace("-", "").isalnum():  # An older spelling.
        rest.insert(0, f"--resume={word.removeprefix('--resume-')}")
    elif not word.startswith("-") or word == "-" or len(flag.split()) > 1:
        arguments.words.append(word)
    else:
        advice = _suggest(flag, _OPTIONS)
        if arguments.words and not advice:
            advice = " If it is part of the prompt, put -- before it."
        raise UsageError(f"There is no option {flag}.{advice}")


def _read(option: Option, value: str | None, rest: list[str]) -> tuple[str, str]:
    if not option.value:
        if value is not None:
            raise UsageError(f"{option.flag} takes no value.")
        return option.means or (option.flag, "")
    if value is None and option.value.startswith("[") and not (rest and rest[0][:1].isalnum() and " " not in rest[0]):
        return option.flag, "last"
    if value is None and rest and (not rest[0].startswith("--") or " " in rest[0]):
        value = rest.pop(0)
    # An empty one is most often an unset variable. To ignore --base-url "" would send the work elsewhere.
    if value is None or (not value and option.value != "TEXT"):
        raise UsageError(f"{option.flag} needs a value: {option.flag} {option.value}.")
    return option.flag, value


def _is_server_command(arguments: Arguments) -> bool:
    """After `mcp add NAME COMMAND`, options are the server's."""
    is_program = arguments.get("--transport") in (None, "stdio")
    return arguments.command == "mcp" and arguments.words[:1] == ["add"] and len(arguments.words) == 3 and is_program


def _is_command(word: str) -> bool:
    """If it is not, it begins a prompt. A near miss raises UsageError, so that a slip is not sent to a model."""
    if word not in COMMANDS and len(word.split()) == 1 and (advice := _suggest(word, COMMANDS)):
        raise UsageError(f"There is no command {word[:60]!r}.{advice} If it is a prompt, put -- before it.")
    return word in COMMANDS


def _suggest(word: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(f" Did you mean {choice}?" for choice in get_close_matches(word, list(choices), 1, 0.7))
