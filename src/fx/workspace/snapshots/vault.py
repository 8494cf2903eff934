"""One workspace's snapshots: its files as last seen, and the steps that changed them. One process has it at a time."""

import contextlib
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator

import msgspec
from msgspec import Struct

import libfx
from fx.config.private_files import open_private, try_lock
from fx.config.profile import folder_name, make_profile_folder, profile_path
from fx.workspace.listing import Stopped
from fx.workspace.snapshots.versions import Change, Version, digest_of

FORMAT = 1
DATABASE = "snapshots.db"
_SETTINGS = "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16000; PRAGMA secure_delete = ON;"
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE contents (digest BLOB PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE folders (path BLOB PRIMARY KEY, stamp INTEGER, names BLOB, entered BLOB, skipped BLOB, entries BLOB);
CREATE TABLE steps (id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL, is_open INTEGER, body BLOB);
CREATE INDEX steps_by_session ON steps (session);
CREATE INDEX open_steps ON steps (is_open) WHERE is_open;
CREATE TABLE facts (name TEXT PRIMARY KEY, value);
PRAGMA user_version = {FORMAT};
COMMIT;
"""

Entries = dict[bytes, tuple[int | None, Version]]
"""A folder's, by name. Each has a stamp, unless it was too fresh for one to be trusted."""
_ENTRIES = msgspec.msgpack.Decoder(Entries)


class SnapshotError(libfx.FxError):
    code = "SnapshotError"


class Move(Struct, frozen=True):
    """What a rewind does to its session's journal."""

    position: int
    """Where the journal ended before it."""
    to: int | None
    """None leaves the conversation as it is."""
    notice: str
    """For the user."""
    note: str
    """For the model."""


class Step(Struct):
    """A turn's changes, or a rewind's."""

    session: str
    roots: list[bytes]
    turn: str = ""
    move: Move | None = None
    changes: dict[bytes, Change] = {}
    is_open: bool = True
    can_be_undone: bool = False
    id: int = 0
    began_at: float = 0
    is_shared: bool = False
    """Whether some of its changes may be those of another session's turn."""


class Vault:
    def __init__(self, folder: str, db: sqlite3.Connection) -> None:
        self.folder = folder
        self.db = db

    def put(self, digest: bytes, content: bytes) -> None:
        if not self.db.execute("SELECT 1 FROM contents WHERE digest = ?", (digest,)).fetchone():
            self.db.execute("INSERT INTO contents VALUES (?, ?)", (digest, zlib.compress(content, 1)))

    def content(self, version: Version) -> bytes:
        for [data] in self.db.execute("SELECT data FROM contents WHERE digest = ?", (version.digest,)):
            with contextlib.suppress(zlib.error):
                content = zlib.decompress(data)
                if digest_of(content) == version.digest:
                    return content
        raise sqlite3.DatabaseError("a stored file is missing or altered")

    def entries(self, folder: bytes) -> Entries:
        """`folder` ends in a slash."""
        row = self.db.execute("SELECT entries FROM folders WHERE path = ?", (folder,)).fetchone()
        return _ENTRIES.decode(row[0]) if row else {}

    def skipped_folders(self) -> list[bytes]:
        rows = self.db.execute("SELECT path, skipped FROM folders WHERE length(skipped) ORDER BY length(path), path")
        return [path + name for path, names in rows for name in names.split(b"\0")]

    def steps(self, session: str) -> list[Step]:
        return list(self._steps("session = ?", session))

    def open_steps(self) -> list[Step]:
        return list(self._steps("is_open"))

    def all_steps(self) -> Iterator[Step]:
        return self._steps("1")

    def save(self, step: Step) -> None:
        row = step.id or None, step.session, step.is_open, msgspec.msgpack.encode(step)
        step.id = self.db.execute("REPLACE INTO steps VALUES (?, ?, ?, ?)", row).lastrowid or 0

    def fact(self, name: str) -> float:
        row = self.db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return float(row[0]) if row else 0

    def note(self, name: str, value: float) -> None:
        self.db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    def _steps(self, where: str, *values: str) -> Iterator[Step]:
        for id, body in self.db.execute(f"SELECT id, body FROM steps WHERE {where} ORDER BY id", values):
            step = msgspec.msgpack.decode(body, type=Step)
            step.id = id
            yield step


def vault_folder(workspace: str) -> str:
    return profile_path("snapshots", folder_name(workspace))


@contextlib.contextmanager
def open_vault(folder: str, stopped: Callable[[], bool] = lambda: False) -> Iterator[Vault]:
    """What the block writes is stored together, or not at all. Raises SnapshotError, or Stopped while it waits."""
    path = f"{folder}/{DATABASE}"
    try:
        with locked(folder, stopped):
            os.close(os.open(path, os.O_RDONLY | os.O_CREAT, 0o600))
            with contextlib.closing(sqlite3.connect(path, check_same_thread=False)) as db, db:
                if (format := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                    raise SnapshotError(f"A newer fx wrote the snapshots in {folder}. Upgrade this one to use them.")
                db.executescript(_SETTINGS + ("" if format else _SCHEMA))
                yield Vault(folder, db)
    except (OSError, sqlite3.OperationalError) as error:
        reason = getattr(error, "strerror", None) or error
        raise SnapshotError(f"The snapshots in {folder} cannot be used: {reason}.") from None
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise SnapshotError(f"The snapshots are damaged: {error}. Delete {folder} to start afresh.") from None


@contextlib.contextmanager
def locked(folder: str, stopped: Callable[[], bool]) -> Iterator[None]:
    make_profile_folder("snapshots")
    lock = open_private(f"{folder}/lock")
    try:
        while not try_lock(lock):
            if stopped():
                raise Stopped
            time.sleep(0.01)
        yield
    finally:
        os.close(lock)
