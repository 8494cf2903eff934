"""Entries as table rows, each with a checksum."""

import functools
import struct
from collections.abc import Sequence
from sqlite3 import Connection

import msgspec

from libfx.core.records import Entry, Input, Record, TurnStarted
from libfx.stores.rows import checksum, decode, encode, filled, start_of


def insert(db: Connection, key: int, entries: Sequence[Entry]) -> None:
    db.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", [_row(key, entry) for entry in entries])
    for entry in entries:
        if type(entry.record) is TurnStarted:
            db.execute("INSERT INTO turns VALUES (?, ?, ?)", (key, entry.position, entry.record.turn))


def index_inputs(db: Connection, key: int, entries: Sequence[Entry]) -> None:
    """So that each can be found by its id."""
    inputs = [(key, entry.record.id, entry.position) for entry in entries if isinstance(entry.record, Input)]
    db.executemany("INSERT INTO inputs VALUES (?, ?, ?)", inputs)


def rewrite(db: Connection, key: int, entries: Sequence[Entry]) -> None:
    db.executemany("REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?)", [_row(key, entry) for entry in entries])


def _row(key: int, entry: Entry) -> tuple[object, ...]:
    body = encode(entry.record)
    place = entry.position, entry.epoch, entry.at
    return key, *place, checksum(*place, body), body


def select(db: Connection, key: int, after: int, through: int) -> list[Entry]:
    if through <= after:
        return []
    rows = db.execute(
        "SELECT position, epoch, at, checksum, CAST(body AS BLOB) FROM records"
        " WHERE session = ? AND position > ? AND position <= ?",
        (key, after, through),
    )
    return filled((_entry(*row) for row in rows), after, through)


def skim(db: Connection, key: int, through: int, kinds: tuple[type[Record], ...]) -> list[Record]:
    """SQLite picks the rows by their tag and joins them, so that no Python runs for each."""
    starts = [start_of(kind) for kind in kinds]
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


def _entry(position: int, epoch: int, at: float, stored: int, body: bytes) -> Entry | None:
    try:
        if checksum(position, epoch, at, body) != stored:
            return None
    except (struct.error, TypeError):
        return None
    return Entry(position, epoch, at, decode(position, body))
