"""JSON from anywhere, made into data that every store and wire can carry, and read without trusting its shape."""

from os import PathLike, fspath
from typing import Any

import msgspec

from libfx.core.text import well_formed

MAX_DEPTH = 100
_NUMBER = int, float


def plain(value: Any) -> Any:
    """Copy a value as well-formed JSON data. Raises TypeError if it has no JSON form."""
    try:
        return _mend(msgspec.to_builtins(value, str_keys=True, enc_hook=_dump))
    except RecursionError:
        raise TypeError("The value holds itself, or is nested too deeply.") from None


def _dump(value: Any) -> Any:
    if hasattr(value, "model_dump"):  # A pydantic model.
        return value.model_dump(mode="json", by_alias=True)
    if isinstance(value, PathLike):
        return fspath(value)
    raise TypeError(f"A value of type {type(value).__name__} has no JSON form.")


def _mend(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, dict):
        return {well_formed(key): _mend(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_mend(item) for item in value]
    return value


def to_json(value: Any) -> str:
    """Encode a value as compact JSON. Raises TypeError if it has no JSON form."""
    return msgspec.json.encode(plain(value)).decode()


def from_json(text: str | bytes) -> Any:
    """Decode JSON, forgiving bad UTF-8, lone surrogates and raw control characters. Raises ValueError."""
    try:
        value = msgspec.json.decode(text)
        return value if len(text) <= 2 * MAX_DEPTH else _shallow(value)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return _mend(loose_json(text))


def loose_json(text: str | bytes) -> Any:
    """The slow half of `from_json`, which leaves lone surrogates as they are. Raises ValueError."""
    import json

    source = text.decode("utf-8-sig", "replace") if isinstance(text, bytes) else text
    try:
        return _shallow(json.loads(source, strict=False))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _shallow(value: Any) -> Any:
    """Raise ValueError at nesting that was decoded once but might overflow the stack of whoever encodes it."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if not (nested := [node for node in level if isinstance(node, dict | list)]):
            return value
        level = [item for node in nested for item in (node.values() if isinstance(node, dict) else node)]
    raise ValueError("it is nested too deeply")


def is_json(text: str | bytes) -> bool:
    try:
        from_json(text)
    except ValueError:
        return False
    return True


# These read a field of whatever a server sent. One that is missing or of another type is empty.


def field(value: Any, *path: str) -> Any:
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def string(value: Any, *path: str) -> str:
    return found if isinstance(found := field(value, *path), str) else ""


def items(value: Any, *path: str) -> list[Any]:
    return found if isinstance(found := field(value, *path), list) else []


def count(value: Any, *path: str) -> int:
    return int(found) if isinstance(found := field(value, *path), _NUMBER) and 0 <= found < 2**40 else 0
