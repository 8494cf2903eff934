"""Rewrites a Python regular expression for ripgrep, so that it matches at least the lines that Python's does.

The two dialects differ in anchors, lookarounds, Unicode classes and case folding. So the rewritten expression is on
bytes, has no anchor or lookaround, and lets any character outside ASCII pass wherever one might. It only rules files
out: Python has the last word on the rest.
"""

import importlib
import re
from typing import Any

_BEYOND_ASCII = r"[\x80-\xff]"
_ODD_CASES = {"i": "\u0130\u0131", "k": "\u212a", "s": "\u017f"}
_MAX_REPEAT = 20
_MAX_LENGTH = 30_000


class _Unsupported(Exception):
    pass


def for_ripgrep(pattern: str, *, ignore_case: bool) -> str | None:
    """None if it cannot be rewritten, or would rule nothing out."""
    try:
        # Only Python's own parser knows what a pattern means. It is private, so any surprise leads to None.
        parsed = importlib.import_module("re._parser").parse(pattern, re.IGNORECASE if ignore_case else 0)
        rewritten = _sequence(_trimmed(list(parsed)), parsed.state.flags)
        useful = parsed.getwidth()[0] > 0 and len(rewritten) < _MAX_LENGTH
    except (_Unsupported, ImportError, AttributeError, TypeError, ValueError, RecursionError):
        return None
    return f"(?-u){rewritten}" if useful else None


def _trimmed(nodes: list[Any]) -> list[Any]:
    """A line that holds `a+b` holds `ab`, which is quicker to look for."""
    for end in (0, -1) if nodes else ():
        kind, value = nodes[end]
        if str(kind).endswith("_REPEAT") and value[0] <= _MAX_REPEAT:
            nodes[end] = kind, (value[0], value[0], value[2])
    return nodes


def _sequence(nodes: Any, flags: int) -> str:
    return "".join(_node(str(kind), value, flags) for kind, value in nodes)


def _node(kind: str, value: Any, flags: int) -> str:
    match kind:
        case "AT" | "ASSERT" | "ASSERT_NOT":
            return ""
        case "LITERAL":
            return _literal(chr(value), flags)
        case "ANY":
            return _one_of(".", flags, wide=True)
        case "NOT_LITERAL":
            return _one_of(f"[^{re.escape(chr(value))}]", flags, wide=True)
        case "IN":
            members = "".join(_member(str(each), detail) for each, detail in value)
            wide = flags & re.IGNORECASE or not members.isascii() or re.search(r"^\^|\\[dswDSW]", members)
            return _one_of(f"[{members}]", flags, wide=bool(wide))
        case "SUBPATTERN":
            _, added, removed, nodes = value
            if added & (re.ASCII | re.UNICODE):
                raise _Unsupported
            return _sequence(nodes, flags & ~removed | added)
        case "ATOMIC_GROUP":
            return _sequence(value, flags)
        case "BRANCH":
            choices = [_sequence(nodes, flags) for nodes in value[1]]
            return f"(?:{'|'.join(filter(None, choices))}){'?' if '' in choices else ''}" if any(choices) else ""
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, most, nodes = value
            bounds = f"{{{min(least, _MAX_REPEAT)},{most if most <= _MAX_REPEAT else ''}}}"
            return f"(?:{body}){bounds}" if most and (body := _sequence(nodes, flags)) else ""
    raise _Unsupported


def _member(kind: str, value: Any) -> str:
    match kind:
        case "NEGATE":
            return "^"
        case "LITERAL":
            return re.escape(chr(value))
        case "RANGE":
            return "-".join(re.escape(chr(code)) for code in value)
        case "CATEGORY":
            letter = str(value).rpartition("_")[2][0]
            return "\\" + (letter if "NOT" in str(value) else letter.lower())
    raise _Unsupported


def _literal(character: str, flags: int) -> str:
    if character in "\n\0":
        raise _Unsupported
    if character == "\ufffd" or (flags & re.IGNORECASE and not character.isascii()):
        return _one_of(re.escape(character), flags, wide=True)
    if not (flags & re.IGNORECASE and character.isalpha()):
        return _bytes(character)
    cases = f"[{character.lower()}{character.upper()}]"
    return f"(?:{'|'.join([cases, *map(_bytes, _ODD_CASES.get(character.lower(), ''))])})"


def _one_of(expression: str, flags: int, *, wide: bool) -> str:
    """Python is asked which ASCII characters the expression takes. With `wide`, it may take others too."""
    fits = re.compile(expression, flags & (re.IGNORECASE | re.ASCII)).match
    members = "".join(_bytes(chr(code)) for code in range(1, 128) if code != ord("\n") and fits(chr(code)))
    choices = [f"[{members}]"] if members else []
    if wide:
        choices.append(_BEYOND_ASCII + "{1,4}")
    if not choices:
        raise _Unsupported
    return f"(?:{'|'.join(choices)})"


def _bytes(text: str) -> str:
    return text if text.isascii() and text.isalnum() else "".join(f"\\x{byte:02x}" for byte in text.encode())
