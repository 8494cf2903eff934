"""Glob patterns, and the ignore files that are made of them."""

import contextlib
import re

_TOKENS = r"\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]])*+\]|\\.|."
_NAMED_SETS = {
    "[:alnum:]": "a-zA-Z0-9",
    "[:alpha:]": "a-zA-Z",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:space:]": r"\s",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9a-fA-F",
}
_STAR, _ANY_FOLDERS = "[^/]*", "(?:[^/]*/)*"


def compile_glob(pattern: str) -> re.Pattern[str]:
    """For paths relative to a folder. With no `/` it matches a name at any depth. Raises ValueError."""
    choices = "|".join(_translate(re.sub(r"^\./", "/", choice)) for choice in _expand_braces(pattern))
    try:
        return re.compile(choices, re.DOTALL)
    except re.error as error:
        raise ValueError(error.msg) from None


class IgnoreFile:
    """The rules of one `.gitignore`, which stands in `folder`."""

    def __init__(self, folder: str, text: str) -> None:
        self._prefix = len(folder.rstrip("/")) + 1
        self._rules: list[tuple[re.Pattern[str], bool, bool]] = []
        for written in text.removeprefix("\ufeff").split("\n"):
            line = re.sub(r"(?<!\\) +$", "", written.removesuffix("\r"))
            if line and not line.startswith("#"):
                with contextlib.suppress(re.error):
                    pattern = re.compile(_translate(line.removeprefix("!").removesuffix("/")), re.DOTALL)
                    self._rules.append((pattern, line.startswith("!"), line.endswith("/")))

    def ignores(self, path: str, is_folder: bool) -> bool | None:
        """None if no rule speaks of the path."""
        for pattern, negated, folders_only in reversed(self._rules):
            if (is_folder or not folders_only) and pattern.fullmatch(path[self._prefix :]):
                return not negated
        return None


def _translate(pattern: str) -> str:
    pattern = re.sub(r"(?<![^/])\*{3,}(?![^/])", "**", pattern)
    names = pattern.removeprefix("/").split("/") if "/" in pattern else ["**", pattern]
    if names[-1] == "**":
        names.append("*")
    parts = [_ANY_FOLDERS if name == "**" else _name(name) + "/" for name in names[:-1]]
    return _join([*parts, _name(names[-1])], _ANY_FOLDERS)


def _name(pattern: str) -> str:
    return _join([_token(token) for token in re.findall(_TOKENS, pattern, re.DOTALL)], _STAR)


def _join(parts: list[str], wildcard: str) -> str:
    """Each wildcard but the last stops at the first fit and never backtracks, so no pattern can run away."""
    runs = [""]
    for part in parts:
        if part == wildcard:
            runs.append("")
        else:
            runs[-1] += part
    first, *rest = runs
    return first + "".join(f"(?>{wildcard}?{run})" for run in rest[:-1]) + (wildcard + rest[-1] if rest else "")


def _token(token: str) -> str:
    if token == "*":
        return _STAR
    if token == "?":
        return "[^/]"
    if token.startswith("[") and len(token) > 2:
        negated = token[1] in "!^"
        members = re.findall(r"\[:\w+:\]|\\.|.", re.sub("-+", "-", token[1 + negated : -1]), re.DOTALL)
        escaped = (member if member == "-" else _NAMED_SETS.get(member, re.escape(member[-1])) for member in members)
        return f"(?!/)[{'^' * negated}{''.join(escaped)}]"
    return re.escape(token[-1])


def _expand_braces(pattern: str) -> list[str]:
    patterns, done = [pattern], list[str]()
    while patterns:
        if len(patterns) + len(done) > 256:
            raise ValueError("it has too many alternatives")
        pattern = patterns.pop()
        if group := re.search(r"\{([^{}]*,[^{}]*)\}", pattern):
            patterns += (pattern[: group.start()] + choice + pattern[group.end() :] for choice in group[1].split(","))
        else:
            done.append(pattern)
    return done
