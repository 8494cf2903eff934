"""An entry as a database keeps it: its record's JSON, with a checksum."""

import functools
import struct
import zlib
from collections.abc import Iterable
from typing import Any, get_args

import msgspec

from libfx.core.errors import FxJournalVersionError
from libfx.core.records import Damaged, Entry, Record

encode = msgspec.json.Encoder().encode
_place = struct.Struct("<qqd").pack


def start_of(kind: type[Record]) -> bytes:
    """What the JSON of a record begins with, if it is of this kind."""
    return encode({"type": kind.__struct_config__.tag})[:-1]


_KINDS = {start_of(kind): kind for kind in get_args(Record)}


def checksum(position: int, epoch: int, at: float, body: bytes) -> int:
    return zlib.crc32(body, zlib.crc32(_place(position, epoch, at)))


def decode(position: int, body: bytes) -> Record:
    """Decode a body that matches its checksum. Each kind has its own decoder, since one for all is slow to make."""
    start = body[: body.find(b'"', len('{"type":"')) + 1]
    try:
        return _decoder(_KINDS.get(start, Record)).decode(body)
    except msgspec.DecodeError as error:
        raise FxJournalVersionError(
            f"Record {position} of this session was written by a newer libfx ({error}). Upgrade libfx."
        ) from None


def filled(found: Iterable[Entry | None], after: int, through: int) -> list[Entry]:
    """An entry for every position in the range. A missing or altered row comes back as `Damaged`."""
    whole = {entry.position: entry for entry in found if entry}
    return [whole.get(position) or Entry(position, 0, 0, Damaged()) for position in range(after + 1, through + 1)]


@functools.cache
def _decoder(kind: Any) -> "msgspec.json.Decoder[Record]":
    return msgspec.json.Decoder(kind)
