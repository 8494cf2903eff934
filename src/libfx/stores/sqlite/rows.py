"""Entries as table rows, each with a checksum."""

import struct
import zlib
from collections.abc import Sequence
from sqlite3 import Connection

import msgspec

from libfx.core.errors import FxJournalVersionError
from libfx.core.records import Damaged, Entry, Record, TurnStarted

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Record).decode
_place = struct.Struct("<qqd").pack


def insert(db: Connection, key: int, entries: Sequence[Entry]) -> None:
    db.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", [_row(key, entry) for entry in entries])
    for entry in entries:
        if isinstance(entry.record, TurnStarted):
            db.execute("INSERT INTO turns VALUES (?, ?, ?)", (key, entry.position, entry.record.turn))


def rewrite(db: Connection, key: int, entries: Sequence[Entry]) -> None:
    db.executemany("REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?)", [_row(key, entry) for entry in entries])


def _row(key: int, entry: Entry) -> tuple[object, ...]:
    body, place = _encode(entry.record), (entry.position, entry.epoch, entry.at)
    return key, *place, zlib.crc32(body, zlib.crc32(_place(*place))), body


def select(db: Connection, key: int, after: int, through: int) -> list[Entry]:
    """An entry for every position in the range. A missing or altered row comes back as `Damaged`."""
    if through <= after:
        return []
    rows = db.execute(
        "SELECT position, epoch, at, checksum, CAST(body AS BLOB) FROM records"
        " WHERE session = ? AND position > ? AND position <= ?",
        (key, after, through),
    )
    whole = {entry.position: entry for row in rows if (entry := _entry(*row))}
    return [whole.get(position) or Entry(position, 0, 0, Damaged()) for position in range(after + 1, through + 1)]


def _entry(position: int, epoch: int, at: float, checksum: int, body: bytes) -> Entry | None:
    try:
        if zlib.crc32(body, zlib.crc32(_place(position, epoch, at))) != checksum:
            return None
    except (struct.error, TypeError):
        return None
    try:
        return Entry(position, epoch, at, _decode(body))
    except msgspec.DecodeError as error:
        raise FxJournalVersionError(
            f"Record {position} of this session was written by a newer libfx ({error}). Upgrade libfx."
        ) from None
