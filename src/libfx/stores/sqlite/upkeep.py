"""Work on whole sessions. It has a connection of its own, since a vacuum cannot share a transaction."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator, Sequence

from libfx.core.records import Created, Entry
from libfx.core.session_info import info_after
from libfx.stores.base import first_info
from libfx.stores.sqlite import rows, schema, sessions

MOST_REWRITTEN_BYTES = 256 << 20
"""Every other writer waits while the file is rewritten."""
_CHECKPOINT_UNDER_WAY = 1, -1, -1


def adopt(path: str, session: str, origin: Sequence[Entry], blobs_of: str | None) -> bool:
    """Store a whole journal as a new session. It keeps its times, and is neither due nor charged.

    It shares the blobs of the session `blobs_of`. False if the id is taken.
    """
    created = origin[0].record
    assert isinstance(created, Created)
    info = first_info(session, [created], origin[0].at)
    with _connected(path) as db:
        db.execute("BEGIN IMMEDIATE")
        if sessions.find(db, session):
            return False
        key = sessions.create(db, info_after(info, origin)).key
        rows.insert(db, key, origin)
        rows.index_inputs(db, key, origin)
        db.execute("UPDATE sessions SET head = ? WHERE key = ?", (len(origin), key))
        db.execute("REPLACE INTO blob_owners SELECT ?, name FROM blob_owners WHERE session = ?", (session, blobs_of))
        db.execute("COMMIT")
    return True


def purge(path: str, doomed: Sequence[str]) -> int:
    """Erase sessions, all or none, overwrite what they held, and shrink the file. Returns the bytes freed."""
    with _connected(path) as db:
        before = _size(db)
        db.execute("BEGIN IMMEDIATE")
        for session in doomed:
            sessions.erase(db, session)
        db.execute("COMMIT")
        db.executescript("PRAGMA incremental_vacuum")
        is_incremental = db.execute("PRAGMA auto_vacuum").fetchone() == (2,)
        # A row that was once moved between pages can leave a copy behind, which only a rewrite removes.
        if _size(db) <= MOST_REWRITTEN_BYTES or not is_incremental:
            with contextlib.suppress(sqlite3.OperationalError):  # The disk may have no room for it.
                db.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
        _empty_log(db)
        return max(before - _size(db), 0)


def _empty_log(db: sqlite3.Connection) -> None:
    """A rewrite makes the next writer start a checkpoint, which leaves the log's text. SQLite does not wait for one."""
    db.execute("PRAGMA busy_timeout = 2000")  # If a reader outlasts this, a later checkpoint shrinks the file.
    deadline = time.monotonic() + schema.BUSY_SECONDS
    while time.monotonic() < deadline:
        if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() != _CHECKPOINT_UNDER_WAY:
            return
        time.sleep(0.01)


def _size(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0])


@contextlib.contextmanager
def _connected(path: str) -> Iterator[sqlite3.Connection]:
    try:
        with contextlib.closing(schema.connect(path)) as db:
            db.execute("PRAGMA synchronous = FULL")
            yield db
    except (sqlite3.Error, OSError) as error:
        raise schema.explain(error, path) from None
