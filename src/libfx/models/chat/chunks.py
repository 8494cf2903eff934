"""The shape of a streamed chunk, as loosely as servers really send it."""

from typing import Any

import msgspec
from msgspec import Struct

from libfx.core.text import MAX_DEPTH, loose_json


class Function(Struct):
    name: str | None = None
    arguments: Any = None


class CallDelta(Struct):
    index: int | None = None
    id: str | int | None = None
    function: Function | None = None
    extra_content: Any = None


class Delta(Struct):
    content: str | list[Any] | None = None
    refusal: str | None = None
    reasoning_content: Any = None
    reasoning: Any = None
    reasoning_details: list[dict[str, Any]] | None = None
    tool_calls: list[CallDelta] | None = None
    extra_content: Any = None


class Choice(Struct):
    delta: Delta | None = None
    message: Delta | None = None
    finish_reason: str | None = None
    error: Any = None


class Chunk(Struct):
    choices: list[Choice] | None = None
    usage: dict[str, Any] | None = None
    error: Any = None
    system_fingerprint: Any = None


_decode = msgspec.json.Decoder(Chunk).decode


def parse(data: bytes) -> Chunk:
    """Raises ValueError. Its strings may hold half of a surrogate pair, whose other half comes next."""
    if data.count(b"{") + data.count(b"[") <= MAX_DEPTH:  # Any other may be too deep, which loose_json refuses.
        try:
            return _decode(data)
        except (msgspec.DecodeError, UnicodeError):
            pass
    value = loose_json(data)
    try:
        return msgspec.convert(value[0] if value and isinstance(value, list) else value, Chunk, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None
