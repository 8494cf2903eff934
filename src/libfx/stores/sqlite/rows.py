"""Entries as table rows, each with a checksum."""

import functools
import struct
import zlib
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any, get_args

import msgspec

from libfx.core.errors import FxJournalVersionError
from libfx.core.records import Damaged, Entry, Record, TurnStarted

_encode = msgspec.json.Encoder().encode
_KINDS = {b'{"type":"%s' % kind.__struct_config__.tag.encode(): kind for kind in get_args(Record)}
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


def _decode(body: bytes) -> Record:
    """A decoder for every kind takes milliseconds to make, so each is made when a record is seen to begin with it."""
    return _decoder(_KINDS.get(body[: body.find(b'"', len('{"type":"'))], Record)).decode(body)


@functools.cache
def _decoder(kind: Any) -> "msgspec.json.Decoder[Record]":
    return msgspec.json.Decoder(kind)


def skim(db: Connection, key: int, through: int, kinds: tuple[type[Record], ...]) -> list[Record]:
    """SQLite picks the rows by their tag and joins them, so that no Python runs for each."""
    starts = [_encode({"type": kind.__struct_config__.tag})[:-1] for kind in kinds]
    wanted = " OR ".join(f"substr(body, 1, {len(start)}) = ?" for start in starts)
    [joined] = db.execute(
        "SELECT CAST(group_concat(body) AS BLOB) FROM"
        f" (SELECT body FROM records WHERE session = ? AND ({wanted}) ORDER BY position)",
        (key, *starts),
    ).fetchone()
    try:
        return _list_decoder().decode(b"[%s]" % (joined or b""))
    except ValueError:  # One of them is damaged.
        return [entry.record for entry in select(db, key, 0, through) if isinstance(entry.record, kinds)]


@functools.cache
def _list_decoder() -> "msgspec.json.Decoder[list[Record]]":
    return msgspec.json.Decoder(list[Record])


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
