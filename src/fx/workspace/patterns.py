"""Glob patterns, and the ignore files that are made of them."""

import contextlib
import re

_TOKENS = r"(?:(?<=/)|^)\*\*(?:/|$)|\*|\?|\[[!^]?\]?[^\]]*\]|\\.|."


def compile_glob(pattern: str) -> re.Pattern[str]:
    """For paths relative to a folder. With no `/` it matches a name at any depth. Raises ValueError."""
    choices = "|".join(_translate(choice) for choice in _expand_braces(pattern.removeprefix("./")))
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
    anywhere = "" if "/" in pattern else "(?:.*/)?"
    regex = "".join(map(_token, re.findall(_TOKENS, pattern.removeprefix("/"), re.DOTALL)))
    return anywhere + re.sub(r"(\[\^/\]\*)+", r"\1", regex)  # A run of stars would backtrack for nothing.


def _token(token: str) -> str:
    if token == "**/":
        return "(?:.*/)?"
    if token.startswith("*"):
        return ".*" if token == "**" else "[^/]*"
    if token == "?":
        return "[^/]"
    if token.startswith("[") and len(token) > 2:
        negated = token[1] in "!^"
        members = "".join(c if c == "-" else re.escape(c) for c in token[1 + negated : -1])
        return f"[{'^/' * negated}{re.sub('-+', '-', members)}]"
    return re.escape(token[-1] if token.startswith("\\") else token)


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
