"""Reads a command line. Options may stand before or after the command, and the last one wins."""

from collections.abc import Iterable

from fx.cli.grammar import COMMANDS, Option


class UsageError(Exception):
    pass


class Arguments:
    def __init__(self) -> None:
        self.command = ""
        self.words: list[str] = []
        self.given: list[tuple[str, str]] = []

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
            if least <= (value := kind(text)) <= most:
                return value
        except ValueError:
            pass
        raise UsageError(f"{flag} takes a number from {least:g} to {most:g}, not {text!r}.")

    def expect_words(self, most: int) -> None:
        if len(self.words) > most:
            raise UsageError(f"`fx {self.command}` does not take {self.words[most]!r}.")


def parse(words: list[str], into: Arguments) -> None:
    """Fill `into`, so that a caller knows the command even if its options are wrong. Raises UsageError."""
    known = {option.flag: option for command in COMMANDS.values() for option in command.options}
    known |= {flag: Option(flag, "", means=(long, "")) for flag, long in (("-h", "--help"), ("-v", "--version"))}
    known |= {flag: Option(flag, "") for flag in ("--help", "--version")}
    used, rest = [], iter(words)
    for word in rest:
        flag, equals, value = word.partition("=")
        if word == "--":
            into.words += rest
        elif not word.startswith("-") or word == "-" or (flag not in known and len(flag.split()) > 1):
            into.words.append(word)
        elif flag not in known:
            raise UsageError(f"There is no option {flag}.{_suggest(flag, known)}")
        else:
            used.append(flag)
            into.given.append(_read(known[flag], value if equals else None, rest))
        if into.words and not into.command:
            into.command = _command(into.words.pop(0))
    if into.command:
        allowed = {"-h", "--help", *(option.flag for option in COMMANDS[into.command].options)}
        if wrong := [flag for flag in used if flag not in allowed]:
            raise UsageError(f"`fx {into.command}` has no option {wrong[0]}.")


def _read(option: Option, value: str | None, rest: Iterable[str]) -> tuple[str, str]:
    if not option.value:
        if value is not None:
            raise UsageError(f"{option.flag} takes no value.")
        return option.means or (option.flag, "")
    if value is None:
        value = next(iter(rest), None)
        if value is None or (value.startswith("--") and " " not in value):
            raise UsageError(f"{option.flag} needs a value: {option.flag} {option.value}.")
    return option.flag, value


def _command(word: str) -> str:
    if word not in COMMANDS:
        advice = _suggest(word, COMMANDS) or ' To give fx a task, write: fx ask "..."'
        raise UsageError(f"There is no command {word[:60]!r}.{advice}")
    return word


def _suggest(word: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(f" Did you mean {choice}?" for choice in get_close_matches(word, list(choices), 1, 0.7))
