"""Glob patterns, as git reads them, turned into regular expressions that cannot run away."""

import os
import re

_END = r"(?:\\.|[^\]\\])"
_NAMED = r"\[:[^\]]{0,100}:\]"  # Bounded, or a run of `[:` would take quadratic time.
_SET = rf"\[([!^]?+)((?:\](?:-{_END})?)?+(?:{_NAMED}|{_END}(?:-{_END})?)*+)\]"
_TOKENS = re.compile(rf"\*+|{_SET}|\[.*|\\.|.", re.DOTALL)
_MEMBERS = re.compile(rf"({_NAMED})|\\?(.)(?:-\\?(.))?", re.DOTALL)
_NAMED_SETS = {
    "[:alnum:]": "a-zA-Z0-9",
    "[:alpha:]": "a-zA-Z",
    "[:blank:]": r" \t",
    "[:cntrl:]": r"\x00-\x1f\x7f",
    "[:digit:]": "0-9",
    "[:graph:]": "!-~",
    "[:lower:]": "a-z",
    "[:print:]": " -~",
    "[:punct:]": r"!-/:-@\[-`{-~",
    "[:space:]": r" \t\n\r",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9a-fA-F",
}
_STAR, _ANY_FOLDERS = "[^/]*", "(?:[^/]*+/)*"


def compile_glob(pattern: str) -> re.Pattern[str]:
    """For paths relative to a folder. With no `/` it matches a name at any depth. Raises ValueError."""
    choices = (re.sub(r"^\.?/", "", each) if "/" in each else f"**/{each}" for each in _expand_braces(pattern))
    return re.compile("|".join(_translate(choice, fold=False, strict=True) for choice in choices), re.DOTALL)


def wildmatch(pattern: str, path: str, *, fold: bool = False) -> bool:
    text = os.fsencode(path)
    return bool(re.fullmatch(git_regex(os.fsencode(pattern), fold=fold), text.lower() if fold else text, re.DOTALL))


def git_regex(pattern: bytes, *, fold: bool) -> bytes:
    """Git matches bytes, and a faulty pattern matches nothing. With `fold`, it is for text in lower case."""
    try:
        return _translate(pattern.decode("latin-1"), fold=fold, strict=False).encode("latin-1")
    except ValueError:
        return b"(?!)"


def _translate(pattern: str, *, fold: bool, strict: bool) -> str:
    names: list[list[str]] = [[]]
    for token in (found[0] for found in _TOKENS.finditer(pattern)):
        if token in ("/", r"\/"):
            names.append([])
        else:
            names[-1].append(token)
    if _spans_folders(names[-1]):
        names.append(["*"])
    *folders, last = (_join([_token(token, fold, strict) for token in name], _STAR) for name in names)
    parts = [_ANY_FOLDERS if _spans_folders(name) else f"{each}/" for name, each in zip(names, folders, strict=False)]
    return _join([*parts, last], _ANY_FOLDERS)


def _spans_folders(name: list[str]) -> bool:
    return len(name) == 1 and name[0].startswith("**")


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


def _token(token: str, fold: bool, strict: bool) -> str:
    if token[0] == "*":
        return _STAR
    if token == "?":
        return "[^/]"
    if token == "\\":
        raise ValueError("it ends in a backslash")
    if token[0] != "[":
        return re.escape(token.lower() if fold and "A" <= token <= "Z" else token[-1])
    if not (found := re.fullmatch(_SET, token, re.DOTALL)):
        raise ValueError("a [ is not closed")
    members = "".join(_member(member, fold, strict) for member in _MEMBERS.finditer(found[2]))
    return f"(?!/)[{'^' if found[1] else ''}{members}]"


def _member(member: re.Match[str], fold: bool, strict: bool) -> str:
    named, low, high = member.groups()
    if named:
        if named not in _NAMED_SETS:
            raise ValueError(f"there is no set named {named}")
        return _NAMED_SETS[named] + ("a-z" if fold and named == "[:upper:]" else "")
    if high and high < low and strict:
        raise ValueError(f"the range {low}-{high} runs backwards")
    if not high or high < low:
        return re.escape(low)
    capitals = range(max(ord(low), ord("A")), min(ord(high), ord("Z")) + 1) if fold else ()
    return f"{re.escape(low)}-{re.escape(high)}" + "".join(chr(code).lower() for code in capitals)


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
