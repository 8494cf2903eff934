"""Text and JSON that every store and wire can carry, whatever they were made from."""

from typing import Any

import msgspec


def well_formed(text: str) -> str:
    """Join surrogate pairs and turn lone surrogates, which UTF-8 cannot hold, into U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def plain(value: Any) -> Any:
    """Copy a value as well-formed JSON data. Raises TypeError if it has no JSON form."""
    return _mend(msgspec.to_builtins(value, str_keys=True))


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
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        import json

        try:
            source = text.decode(errors="replace") if isinstance(text, bytes) else text
            return _mend(json.loads(source, strict=False))
        except RecursionError:
            raise ValueError("it is nested too deeply") from None


def abridge(text: str, limit: int) -> str:
    """Keep about `limit` bytes of a text's start and end, and say how much is missing between them."""
    data = text.encode()
    if len(data) <= limit:
        return text
    half = limit // 2
    head, tail = data[:half], data[-half:]
    # Cut between lines, unless that would give up most of a half.
    if (end := head.rfind(b"\n")) > half // 2:
        head = head[:end]
    if 0 <= (start := tail.find(b"\n")) < half // 2:
        tail = tail[start + 1 :]
    gap = f"[... {len(data) - len(head) - len(tail)} bytes left out ...]"
    return f"{head.decode(errors='ignore')}\n{gap}\n{tail.decode(errors='ignore')}"


def one_line(text: str, limit: int) -> str:
    """Fold a text into one line of at most `limit` characters."""
    line = " ".join(text.lstrip()[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"
