"""A session's row. One with a head of 0 has been removed, and keeps only its epoch."""

from sqlite3 import Connection

import msgspec
from msgspec import Struct

from libfx.core.errors import FxFencedError
from libfx.core.session_info import SessionInfo
from libfx.stores.base import Lease

_SELECT = "SELECT key, head, agent, waiting_on, info FROM sessions WHERE id = ?"


class Row(Struct, frozen=True):
    key: int
    head: int
    agent: str
    waiting_on: str | None
    info: bytes


def find(db: Connection, session: str) -> Row | None:
    found = db.execute(_SELECT + " AND head > 0", (session,)).fetchone()
    return Row(*found) if found else None


def held(db: Connection, lease: Lease) -> Row:
    """The fence: the row, for its current holder only."""
    found = db.execute(_SELECT + " AND epoch = ? AND holder IS NOT NULL", (lease.session, lease.epoch)).fetchone()
    if found is None:
        raise FxFencedError
    return Row(*found)


def create(db: Connection, info: SessionInfo) -> Row:
    db.execute("INSERT OR IGNORE INTO sessions (id) VALUES (?)", (info.id,))
    [key] = db.execute("SELECT key FROM sessions WHERE id = ?", (info.id,)).fetchone()
    return Row(key, 0, info.agent, info.waiting_on, save_info(db, key, info))


def save_info(db: Connection, key: int, info: SessionInfo) -> bytes:
    data = msgspec.json.encode(info)
    db.execute(
        "UPDATE sessions SET info = ?, agent = ?, scope = ?, parent = ?, waiting_on = ?, updated_at = ? WHERE key = ?",
        (data, info.agent, info.scope, info.parent, info.waiting_on, info.updated_at, key),
    )
    return data


def erase(db: Connection, session: str) -> None:
    if row := find(db, session):
        for table in ("records", "inputs", "turns", "checkpoints"):
            db.execute(f"DELETE FROM {table} WHERE session = ?", (row.key,))
        db.execute(
            "REPLACE INTO sessions (key, id, epoch) SELECT key, id, epoch FROM sessions WHERE key = ?", (row.key,)
        )
    disown_blobs(db, session)


def disown_blobs(db: Connection, session: str, prefix: str = "") -> None:
    """Give up the session's blobs whose names have this prefix, and delete those that no other session has."""
    own = "FROM blob_owners WHERE session = ? AND name BETWEEN ? AND ?"
    values = session, prefix, prefix + "g"  # Names are hexadecimal, so "g" sorts after any that has the prefix.
    db.execute(
        f"DELETE FROM blobs WHERE name IN (SELECT name {own})"
        " AND NOT EXISTS (SELECT 1 FROM blob_owners WHERE name = blobs.name AND session != ?)",
        (*values, session),
    )
    db.execute(f"DELETE {own}", values)
