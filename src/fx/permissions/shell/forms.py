"""The forms of ordinary programs that only read. An option that is not listed here is not trusted."""

import re
from collections.abc import Sequence

from msgspec import Struct


class Form(Struct, frozen=True):
    flags: str = ""
    """A pattern for the options that stand alone."""
    valued: str = ""
    """A pattern for those that are followed by a value."""

    def operands(self, arguments: Sequence[str]) -> list[str] | None:
        """What is left without the options, or None if one is not listed."""
        found: list[str] = []
        rest = iter(arguments)
        for argument in rest:
            if argument == "--":
                return [*found, *rest]
            if not argument.startswith("-"):
                found.append(argument)
            elif re.fullmatch(self.valued, argument):
                if next(rest, None) is None:
                    return None
            elif not re.fullmatch(self.flags, argument, re.DOTALL):
                return None
        return found


_ENDS = Form(r"-[nc]?\d+|-q", "-[nc]")
_READERS = {
    "cat": Form(r"-[nbsevtA]+"),
    "cut": Form(r"-[dfc].+|-s", "-[dfc]"),
    "du": Form(r"-[shkac]+|-d\d+", "-d"),
    "head": _ENDS,
    "ls": Form(r"-[1aAdFhilnprRStu]+"),
    "nl": Form(r"-ba"),
    "sort": Form(r"-[nrufhV]+|-[kt].+", "-[kt]"),
    "tail": _ENDS,
    "wc": Form(r"-[lwcm]+"),
}
_FILTERS = {"pwd": Form("-P"), "true": Form(), "uniq": Form(r"-[cdui]+"), "uname": Form(r"-[amrs]+"), "whoami": Form()}
_WORDS = {"basename": Form(), "dirname": Form(), "echo": Form("-n|---+.*"), "tr": Form("-[dsc]+"), "which": Form("-a")}
_CONTEXT = r"-[ABCm]\d+|--color=never"
_SEARCHES = {
    "grep": Form(rf"-[EFinvclLwxoqhHIrs]+|{_CONTEXT}|--(include|exclude|exclude-dir)=.+", "-[ABCm]"),
    "rg": Form(rf"-[FinvclwxoqHNSs]+|{_CONTEXT}|--(hidden|no-heading)|--(glob|type)=.+", "-[ABCmgt]|--glob|--type"),
}
_FIND = Form(r"-(o|a|not|print|print0|prune|empty)", r"-(i?name|i?path|type|m(ax|in)depth|size|mtime|mmin)")


class Reading(Struct, frozen=True):
    paths: Sequence[str] = ()
    searches: bool = False
    """Whether it may show any file under those paths."""


def reading(name: str, arguments: Sequence[str]) -> Reading | None:
    """What a command reads, or None unless reading is all that it does."""
    if name in _READERS:
        paths = _READERS[name].operands(arguments)
        return None if paths is None else Reading(paths)
    if name in _FILTERS:
        return Reading() if _FILTERS[name].operands(arguments) == [] else None
    if name in _WORDS:
        return None if _WORDS[name].operands(arguments) is None else Reading()
    if name in _SEARCHES and (operands := _SEARCHES[name].operands(arguments)):
        deep = name == "rg" or any(re.fullmatch(r"-\w*r\w*", argument) for argument in arguments)
        default_paths = ["."] if deep else []
        return Reading(operands[1:] or default_paths, searches=deep)
    if name == "find" and (operands := _FIND.operands(arguments)) is not None and "--" not in arguments:
        return Reading([operand for operand in operands if operand not in ("(", ")", "!")])
    if name == "printf" and arguments and re.fullmatch(r"(?!-)(?:[^%\\]|%[s%]|\\[nt])*", arguments[0]):
        return Reading()
    if name == "sed" and re.fullmatch(r"-n \d+(,(\d+|\$))?p", " ".join(arguments[:2])) and arguments[0] == "-n":
        return None if any(path.startswith("-") for path in arguments[2:]) else Reading(arguments[2:])
    return None
