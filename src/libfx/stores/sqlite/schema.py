"""The database file: its tables, its version, and opening it without harming what is there."""

import contextlib
import fcntl
import os
import sqlite3

from libfx.core.errors import FxJournalInvalidError, FxJournalVersionError, FxStoreError
from libfx.stores.base import DiskFullError

APPLICATION_ID = int.from_bytes(b"lbfx")
BUSY_SECONDS = 60

# Entry N takes a file from format N to format N + 1. A released entry never changes.
MIGRATIONS = [
    """
    CREATE TABLE sessions (
        key INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        head INTEGER NOT NULL DEFAULT 0,
        epoch INTEGER NOT NULL DEFAULT 0,
        holder TEXT,
        held_until REAL,
        delivery TEXT,
        due_at REAL,
        rank INTEGER NOT NULL DEFAULT 0,
        info BLOB,
        agent TEXT,
        scope TEXT,
        parent TEXT,
        waiting_on TEXT,
        updated_at REAL
    );
    CREATE INDEX sessions_by_time ON sessions (updated_at, id);
    CREATE INDEX sessions_by_scope ON sessions (scope, updated_at, id) WHERE scope IS NOT NULL;
    CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
    CREATE INDEX sessions_by_due ON sessions (agent, due_at) WHERE due_at IS NOT NULL;
    CREATE INDEX sessions_by_wait ON sessions (waiting_on, updated_at, id);

    CREATE TABLE records (
        session INTEGER NOT NULL,
        position INTEGER NOT NULL,
        epoch INTEGER NOT NULL,
        at REAL NOT NULL,
        checksum INTEGER NOT NULL,
        body BLOB NOT NULL,
        UNIQUE (session, position)
    );
    CREATE TABLE inputs (
        session INTEGER NOT NULL,
        id TEXT NOT NULL,
        position INTEGER NOT NULL,
        PRIMARY KEY (session, id)
    ) WITHOUT ROWID;
    CREATE TABLE turns (
        session INTEGER NOT NULL,
        position INTEGER NOT NULL,
        id TEXT NOT NULL,
        PRIMARY KEY (session, position)
    ) WITHOUT ROWID;
    CREATE TABLE checkpoints (session INTEGER PRIMARY KEY, position INTEGER NOT NULL, data BLOB NOT NULL);

    CREATE TABLE blobs (name TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE blob_owners (session TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (session, name)) WITHOUT ROWID;
    CREATE INDEX blob_owners_by_name ON blob_owners (name);

    CREATE TABLE ledger (
        agent TEXT NOT NULL,
        minute INTEGER NOT NULL,
        model TEXT NOT NULL,
        requests INTEGER NOT NULL,
        unpriced INTEGER NOT NULL,
        estimated INTEGER NOT NULL,
        input_tokens INTEGER NOT NULL,
        output_tokens INTEGER NOT NULL,
        cache_read_tokens INTEGER NOT NULL,
        cache_write_tokens INTEGER NOT NULL,
        reasoning_tokens INTEGER NOT NULL,
        known_cost REAL NOT NULL,
        PRIMARY KEY (agent, minute, model)
    ) WITHOUT ROWID;
    """,
]
FORMAT = len(MIGRATIONS)


def connect(path: str) -> sqlite3.Connection:
    """Open the file, creating or migrating it if need be."""
    folder = os.path.dirname(path)
    os.makedirs(folder, 0o700, exist_ok=True)
    # Processes take turns, because SQLite does not wait for the lock that a change of journal mode needs.
    turnstile = os.open(os.path.join(folder, "setup.lock"), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(turnstile, fcntl.LOCK_EX)
        _create_private(path)
        _inspect_crashed(path)
        db = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            _prepare(db, path)
        except BaseException:
            db.close()
            raise
        return db
    finally:
        os.close(turnstile)


def empty() -> sqlite3.Connection:
    """A stand-in for a file that does not exist yet, so that reading creates nothing."""
    db = sqlite3.connect(":memory:", isolation_level=None)
    _migrate(db, 0)
    return db


def close_untouched(db: sqlite3.Connection, path: str) -> None:
    """Close a damaged file. The last connection to close writes the WAL into it, unless that one is read-only."""
    with contextlib.closing(_read_only(path)) as last:
        with contextlib.suppress(sqlite3.Error):
            last.execute("PRAGMA user_version").fetchone()
        db.close()


def explain(error: Exception, path: str) -> FxStoreError:
    """Say what a failure of SQLite or of the file system means for the user."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return damaged(path, str(error))
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        advice = f"Another process has kept it locked for {BUSY_SECONDS} s; resume or stop that process."
    else:
        advice = "Check that its disk has space and its folder is writable, then try again."
    kind = DiskFullError if code == sqlite3.SQLITE_FULL else FxStoreError
    return kind(f"Could not use the session store {path}: {error}. {advice}")


def damaged(path: str, cause: str) -> FxJournalInvalidError:
    return FxJournalInvalidError(
        f"The session store {path} is damaged ({cause}). It was left as it is. "
        "Restore a backup, or move its folder aside to start a new one."
    )


def _create_private(path: str) -> None:
    # An existing file is not opened: closing any descriptor of it would drop this process's SQLite locks.
    if not os.path.exists(path):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    elif 0 < os.path.getsize(path) < 512:  # SQLite can take a stump for an empty database, and write over it.
        raise damaged(path, "the file is cut short")


def _inspect_crashed(path: str) -> None:
    """A file that was left with a WAL gets a first look that cannot write."""
    try:
        if not os.path.getsize(f"{path}-wal"):
            return
    except FileNotFoundError:
        return
    if not os.path.getsize(path):
        raise damaged(path, "the file is empty, though its write-ahead log is not")
    with contextlib.closing(_read_only(path)) as db, contextlib.suppress(sqlite3.OperationalError):
        _version(db, path)


def _read_only(path: str) -> sqlite3.Connection:
    escaped = os.path.abspath(path).replace("%", "%25").replace("?", "%3F").replace("#", "%23")
    return sqlite3.connect(f"file://{escaped}?mode=ro", timeout=BUSY_SECONDS, uri=True)


def _prepare(db: sqlite3.Connection, path: str) -> None:
    version = _version(db, path)
    db.execute("PRAGMA fullfsync = ON")  # On macOS, a plain fsync leaves data in the drive's cache.
    db.execute("PRAGMA secure_delete = ON")  # Most builds leave what is deleted in the file.
    if not version:  # So that deleting a session can shrink a file that is too large to rewrite.
        db.execute("PRAGMA auto_vacuum = INCREMENTAL")
    _choose_journal_mode(db)
    _migrate(db, version)


def _version(db: sqlite3.Connection, path: str) -> int:
    [application] = db.execute("PRAGMA application_id").fetchone()
    [version] = db.execute("PRAGMA user_version").fetchone()
    [objects] = db.execute("SELECT count(*) FROM sqlite_master").fetchone()
    if application != APPLICATION_ID and (application or objects):
        raise damaged(path, "it is another program's database")
    if version > FORMAT:
        raise FxJournalVersionError(
            f"The session store {path} has format {version}, and this libfx reads up to {FORMAT}. Upgrade libfx."
        )
    return int(version)


def _choose_journal_mode(db: sqlite3.Connection) -> None:
    try:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("SELECT count(*) FROM sqlite_master").fetchone()
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_IOERR_SHM") or error.sqlite_errorname.endswith("SIZE"):
            raise
        # This file system cannot share the WAL's index. An exclusive lock lets us leave WAL without one.
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        db.execute("PRAGMA journal_mode = DELETE")
        db.execute("PRAGMA locking_mode = NORMAL")


def _migrate(db: sqlite3.Connection, version: int) -> None:
    for reached, script in enumerate(MIGRATIONS[version:], version + 1):
        stamp = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {reached};"
        db.executescript(f"BEGIN IMMEDIATE; {script} {stamp} COMMIT;")
