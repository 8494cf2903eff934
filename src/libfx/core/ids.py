"""Names for sessions, messages, agents and tools."""

import os
import re

_PATTERNS = {
    "session id": (r"[A-Za-z0-9._-]{1,128}", "1 to 128 letters, digits, '.', '_' or '-'"),
    "message id": (r"[A-Za-z0-9._-]{1,128}", "1 to 128 letters, digits, '.', '_' or '-'"),
    "agent name": (r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", "a letter or digit, then up to 63 more or '.', '_', '-'"),
    "tool name": (r"[A-Za-z0-9_-]{1,64}", "1 to 64 letters, digits, '_' or '-'"),
}


def new_id() -> str:
    return os.urandom(10).hex()


def checked(kind: str, value: object) -> str:
    """Return `value` if it is a valid name of its kind, else raise ValueError."""
    pattern, rule = _PATTERNS[kind]
    if not isinstance(value, str) or not re.fullmatch(pattern, value):
        form = "" if isinstance(value, str) else "a string of "
        raise ValueError(f"{value!r:.140} is not a valid {kind}: use {form}{rule}.")
    return value
