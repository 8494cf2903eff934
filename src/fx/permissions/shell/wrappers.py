"""Finds the commands that other commands run."""

import re
from collections.abc import Iterator

from msgspec import Struct

from fx.permissions.shell.syntax import Part, Script, Unparseable, parse
from fx.permissions.shell.words import Word

MAX_DEPTH = 8
SUPPLIED = Word("{}", "dynamic")
"""Stands for the arguments that `xargs` or `find` add."""

_KEYWORDS = ("!", "{", "}", "if", "then", "elif", "else", "while", "until", "for", "do", "case", "repeat")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash", "fish")
# For each wrapper, its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("builtin", "busybox", "command", "coproc", "nocorrect", "noglob", "nohup", "setsid", "-"), ""),
    "caffeinate": "-t -w",
    "doas": "-u -C",
    "env": "-u -C -P --unset --chdir",
    "exec": "-a",
    "flock": "-w -E --timeout",
    "ionice": "-c -n",
    "nice": "-n --adjustment",
    "npx": "-p --package",
    "stdbuf": "-i -o -e",
    "strace": "-e -o -s -p",
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group",
    "taskset": "",
    "time": "-f -o",
    "timeout": "-k -s --signal --kill-after",
    "watch": "-n --interval",
    "xargs": "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs",
}
_WITH_OPERAND = ("flock", "taskset", "timeout")
_RUNNERS = re.compile(r"(uv|poetry|pipenv|pdm|hatch|conda) run|(bundle|pnpm|npm|yarn|direnv|mise) exec")


class Contents(Struct):
    """Everything that a command may run, at any depth."""

    parts: list[Part] = []
    files: list[Word] = []
    opaque: bool = False
    """It also runs text that is known only when it runs."""
    portable: bool = True
    """Every script in it runs as it was parsed, in any shell."""


def unwrap(script: Script) -> Contents:
    """Raises Unparseable."""
    contents = Contents()
    _add_script(contents, script, 0)
    return contents


def _add_script(contents: Contents, script: Script, depth: int) -> None:
    contents.files += script.files
    contents.portable &= script.portable
    for part in script.parts:
        _add(contents, part, script, depth)


def _add(contents: Contents, part: Part, script: Script, depth: int) -> None:
    if depth > MAX_DEPTH or len(contents.parts) > 2000:
        raise Unparseable("it holds too many commands, or they are nested too deeply")
    if part.words[0].text in _KEYWORDS:  # After `!` or `time`, the grammar takes one for a program.
        raise Unparseable("it holds a command that could not be made out")
    contents.parts.append(part)
    contents.portable &= SUPPLIED not in part.words
    contents.opaque |= not part.words[0].known and not _is_known_path(part.words[0])
    for inner in _wrapped(part):
        if inner:
            _add(contents, Part(inner), script, depth + 1)
    for word in _evaluated(part, script):
        contents.opaque |= not word.known
        _add_script(contents, parse(word.text), depth + 1)


def _is_known_path(word: Word) -> bool:
    return bool(re.fullmatch(r"(~|\$HOME|\$PWD)(/[\w.-]+)+", word.text))


def _wrapped(part: Part) -> Iterator[tuple[Word, ...]]:
    """The commands that a part runs from its own arguments, as `sudo`, `xargs` and `find -exec` do."""
    name = part.name
    words = part.words[1:]
    if name == "find":
        for at, word in enumerate(words):
            if word.text in ("-exec", "-execdir", "-ok", "-okdir"):
                rest = words[at + 1 :]
                end = next((at for at, word in enumerate(rest) if word.text in (";", "+")), len(rest))
                yield tuple(SUPPLIED if word.text == "{}" else word for word in rest[:end])
    elif words and _RUNNERS.fullmatch(f"{name} {words[0].text}"):
        yield _after_options(words[1:], "--with --python --project --package --group --extra -p -n")
    elif name in _WRAPPERS and not (name == "command" and part.arguments[:1] in (["-v"], ["-V"])):
        inner = _after_options(words, _WRAPPERS[name])
        if name in _WITH_OPERAND:
            inner = inner[1:]
        yield (*inner, SUPPLIED) if inner and name == "xargs" else inner


def _after_options(words: tuple[Word, ...], valued: str) -> tuple[Word, ...]:
    at = 0
    while at < len(words) and re.match(r"-|\w+=", text := words[at].text):
        at += 2 if text in valued.split() else 1
    return words[at:]


def _evaluated(part: Part, script: Script) -> list[Word]:
    """The texts that a part reads as commands, as `eval` and `sh -c` do."""
    name = part.name
    words = part.words[1:]
    if name == "eval" or name == "watch":
        words = _after_options(words, _WRAPPERS["watch"]) if name == "watch" else words
        return [Word(" ".join(word.text for word in words), "fixed" if all(w.known for w in words) else "dynamic")]
    if name in ("trap", "alias"):
        return [Word(word.text.partition("=")[2], word.kind) if name == "alias" else word for word in words[:1]]
    flag = r"-S|--split-string" if name == "env" else r"-[a-zA-Z]*c[a-zA-Z]*|--command"
    if name in (*_SHELLS, "env", "su", "flock", "script"):
        for at, word in enumerate(words):
            if re.fullmatch(flag, word.text):
                return list(_after_options(words[at + 1 :], "-o")[:1] or words[at + 1 : at + 2])
            if name == "env" and re.match(r"-S.|--split-string=", word.text):
                return [Word("", "dynamic")]
    if name in _SHELLS and not _after_options(words, "-o") and "--version" not in part.arguments:
        return [Word("", "dynamic"), *(Word(text, "fixed") for text in script.inputs)]
    return []
