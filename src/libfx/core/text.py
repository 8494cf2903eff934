"""Text and JSON that every store and wire can carry, whatever they were made from."""

import codecs
from os import PathLike, fspath
from typing import Any

import msgspec

MAX_DEPTH = 100


def well_formed(text: str) -> str:
    """Join surrogate pairs and turn lone surrogates, which UTF-8 cannot hold, into U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def decode_text(data: bytes, *, cut: bool = False) -> str:
    """Text with plain newlines, from UTF-8, from UTF-16 with its mark, or else from Windows-1252.

    What was `cut` may end in the middle of a character.
    """
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
    else:
        try:
            text = codecs.getincrementaldecoder("utf-8")().decode(data, final=not cut)
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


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


def abridge(text: str, limit: int) -> str:
    """Keep about `limit` bytes of a text's start and end, and say how much is missing between them."""
    data = text.encode(errors="surrogatepass")
    if len(data) <= limit:
        return text
    half = max(limit // 2, 0)
    head, tail = data[:half], data[len(data) - half :]
    # Cut between lines, unless that would give up most of a half.
    if (end := head.rfind(b"\n")) > half // 2:
        head = head[:end]
    if 0 <= (start := tail.find(b"\n")) < half // 2:
        tail = tail[start + 1 :]
    first, last = head.decode(errors="ignore"), tail.decode(errors="ignore")
    return f"{first}\n[... {len(data) - len((first + last).encode())} bytes left out ...]\n{last}"


def one_line(text: str, limit: int) -> str:
    """Fold a text into one line of at most `limit` characters."""
    line = " ".join(text.split(maxsplit=limit))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
