"""Brings a vault's picture of the disk up to date, and says what differed.

Nearly all the cost is one `lstat` for each file. A folder's stamps are hashed together, so nothing else is done for
a folder in which nothing has changed.
"""

import contextlib
import functools
import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence, Set
from typing import NamedTuple

import msgspec

from fx.config.profile import profile_path
from fx.workspace.index.cache import settled, stamp_of
from fx.workspace.listing import Stopped, TooManyFiles, list_folders
from fx.workspace.snapshots.vault import Entries, Vault
from fx.workspace.snapshots.versions import MAX_FILE_BYTES, SKIPPED_FOLDER, Change, Version, read_version

MAX_ENTRIES = 250_000
MAX_NEW_BYTES = 1 << 30
HOME_SHARE = 25
"""A home folder gets one part in this many of each limit. Most of it is other programs' data, and no project."""
JUDGED_SECONDS = 3600
"""Which folders are ignored is asked again when `_RULES` change, and this often for the rules kept elsewhere."""
_RULES = (b".gitignore", b".git")


class _Known(NamedTuple):
    """What is stored of a folder, to tell quickly whether it has changed. Names are joined by NUL."""

    stamp: int | None = None
    names: bytes = b""
    entered: bytes = b""
    skipped: bytes = b""


class _Stale(NamedTuple):
    """A folder that has changed. `unread` are its files that must be read, each with its stamp."""

    path: bytes
    known: _Known
    old: Entries
    new: Entries
    unread: dict[bytes, int | None]


class Scan:
    """With `is_mid_turn`, a folder stays covered or skipped whatever the ignore rules have become. Else a change to
    the rules would look like the making or the removal of all that is in it.

    The folders of `also` are covered even if they are ignored. Raises Stopped or TooManyFiles.
    """

    def __init__(
        self, vault: Vault, roots: Sequence[bytes], also: Set[bytes], stopped: Callable[[], bool], *, is_mid_turn: bool
    ) -> None:
        self._also = also
        self._vault = vault
        self._roots = roots
        self._stopped = stopped
        self._is_mid_turn = is_mid_turn
        self._profile = os.fsencode(os.path.realpath(profile_path()))
        self._entries = self._new_bytes = 0
        self._max_entries, self._max_new_bytes = limits(roots)
        self._rules_may_differ = bool(also) or not 0 <= time.time() - vault.fact("judged_at") < JUDGED_SECONDS

    def changes(self, on_reading: Callable[[int], None]) -> Iterator[tuple[bytes, Change]]:
        """`on_reading` is told how many files are about to be read."""
        db = self._vault.db
        rows = db.execute("SELECT path, stamp, names, entered, skipped FROM folders")
        unvisited = {row[0]: row[1:] for row in rows}
        # No file is read until the whole is known to be within the limits.
        stale = list(self._survey(unvisited))
        on_reading(sum(len(folder.unread) for folder in stale))
        for folder in stale:
            self._read(folder)
            yield from _differences(folder.path, folder.old, folder.new)
            row = folder.path, *folder.known, msgspec.msgpack.encode(folder.new)
            db.execute("REPLACE INTO folders VALUES (?, ?, ?, ?, ?, ?)", row)
        for path in unvisited:
            yield from _differences(path, self._vault.entries(path), {})
            db.execute("DELETE FROM folders WHERE path = ?", (path,))
        if self._rules_may_differ:
            self._vault.note("judged_at", 0 if self._is_mid_turn or self._also else time.time())

    def _survey(self, unvisited: dict[bytes, tuple[int | None, bytes, bytes, bytes]]) -> Iterator[_Stale]:
        pending = list(self._roots)
        visited = set()
        while pending:
            if (path := pending.pop()) in visited:  # One root may lie within another.
                continue
            visited.add(path)
            if self._stopped():
                raise Stopped
            stamp, names, entered, skipped = unvisited.get(path) or _Known()
            is_same = stamp is not None and stamp == _joint_stamp(path, names)
            if not is_same or (self._rules_may_differ and not self._is_judged_alike(path, entered, skipped)):
                try:
                    stale = self._list(path)
                except (FileNotFoundError, NotADirectoryError, PermissionError):
                    continue
                names, entered = stale.known.names, stale.known.entered
                yield stale
            unvisited.pop(path, None)
            self._entries += names.count(0)
            if self._entries > self._max_entries or self._new_bytes > self._max_new_bytes:
                raise TooManyFiles
            if entered:
                pending += [path + name + b"/" for name in entered.split(b"\0")]

    def _list(self, path: bytes) -> _Stale:
        old = self._vault.entries(path)
        new = Entries()
        unread: dict[bytes, int | None] = {}
        names = [b"."]
        stamps = [settled(stamp_of(os.stat(path)))]
        entered: list[bytes] = []
        skipped: list[bytes] = []
        present = os.listdir(path)
        self._rules_may_differ |= any(name in old and name not in present for name in _RULES)
        for name in sorted(present, key=_RULES.__contains__, reverse=True):
            try:
                status = os.lstat(path + name)
            except FileNotFoundError:
                continue
            names.append(name)
            stamp = settled(stamp_of(status))
            stamps.append(stamp)
            old_stamp, was = old.get(name, (None, None))
            if name == b".git":  # Even `git status` moves the folder's own stamp.
                with contextlib.suppress(OSError):
                    stamp = settled(stamp_of(os.stat(path + b".git/index")))
            own = hash(stamp) if stamp else None
            self._rules_may_differ |= name in _RULES and (own is None or own != old_stamp)
            if stat.S_ISDIR(status.st_mode):
                enters = self._enters(path, name, was)
                (entered if enters else skipped).append(name)
                new[name] = own, Version(status.st_mode) if enters else SKIPPED_FOLDER
            elif name.lower() == b".git":  # The file that ties a worktree or a submodule to its repository.
                new[name] = own, SKIPPED_FOLDER
            elif own is not None and own == old_stamp:
                new[name] = old[name]
            else:
                unread[name] = own
                if status.st_size <= MAX_FILE_BYTES:
                    self._new_bytes += status.st_size
        joint = None if None in stamps else hash(tuple(stamp[0] for stamp in stamps if stamp))
        return _Stale(path, _Known(joint, *map(b"\0".join, (names, entered, skipped))), old, new, unread)

    def _read(self, folder: _Stale) -> None:
        for name, stamp in folder.unread.items():
            if self._stopped():
                raise Stopped
            version, content = read_version(folder.path + name)
            if version:
                folder.new[name] = stamp, SKIPPED_FOLDER if version.is_folder else version
                if content is not None:
                    self._vault.put(version.digest, content)

    def _is_judged_alike(self, path: bytes, entered: bytes, skipped: bytes) -> bool:
        return self._is_mid_turn or (
            all(path + name + b"/" in self._listed for name in entered.split(b"\0") if name)
            and not any(self._enters(path, name, None) for name in skipped.split(b"\0") if name)
        )

    def _enters(self, path: bytes, name: bytes, was: Version | None) -> bool:
        if name.lower() == b".git" or path + name == self._profile or not os.access(path + name, os.R_OK | os.X_OK):
            return False
        if was and was.is_folder and (self._is_mid_turn or (was.is_kept and not self._rules_may_differ)):
            return was.is_kept
        return path + name + b"/" in self._listed

    @functools.cached_property
    def _listed(self) -> set[bytes]:
        folders = (os.fsdecode(root[:-1] or root) for root in self._roots)
        return set(self._also).union(*(list_folders(each, self._stopped, self._max_entries) for each in folders))


def limits(roots: Sequence[bytes]) -> tuple[int, int]:
    """The most entries, and the most new bytes, in one snapshot of these."""
    home = os.path.realpath(os.path.expanduser(b"~")) + b"/"
    share = HOME_SHARE if any(home.startswith(root) and not os.path.exists(root + b".git") for root in roots) else 1
    return MAX_ENTRIES // share, MAX_NEW_BYTES // share


def _joint_stamp(path: bytes, names: bytes) -> int | None:
    """Every change moves a change time. Python's hash of whole numbers is the same in every process."""
    try:
        folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return None
    try:
        lstat = os.lstat
        return hash(tuple([lstat(name, dir_fd=folder).st_ctime_ns for name in names.split(b"\0")]))
    except OSError:
        return None
    finally:
        os.close(folder)


def _differences(folder: bytes, old: Entries, new: Entries) -> Iterator[tuple[bytes, Change]]:
    for name in old.keys() | new.keys():
        before, after = old.get(name, (None, None))[1], new.get(name, (None, None))[1]
        if before != after:
            yield folder + name, Change(before, after)
