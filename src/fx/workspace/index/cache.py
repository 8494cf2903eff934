"""What the last listing of a tree found, kept in memory and in the profile so that the next can reuse it."""

import contextlib
import hashlib
import os
import threading
import time
import zlib
from collections.abc import Callable
from operator import attrgetter

import msgspec
from msgspec import Struct

from fx.config.document import read_start
from fx.config.private_files import replace_file
from fx.config.profile import make_profile_folder, profile_path

SETTLING_NS = 50_000_000
"""A stamp comes from a clock that moves in ticks, so a second change within a tick would leave it as it is."""
COARSE_SETTLING_NS = 3_000_000_000
"""For a file system that counts whole seconds, or even pairs of them."""
MIN_SAVED_FOLDERS = 50
MAX_IN_MEMORY = 64
MAX_SAVED = 32
_FORMAT = b"fx index 1\n"

Stamp = tuple[int, int, int, int]
MISSING: Stamp = (0, 0, 0, 0)


class Folder(Struct, frozen=True, array_like=True, gc=False):
    """Paths are relative to the top of the tree. Where they are run together, each ends in NUL."""

    stamp: Stamp | None
    rules: bytes
    """A digest of the ignore rules that were in force."""
    has_ignore_file: bool
    files: bytes
    links: bytes
    folders: list[tuple[bytes, bool]]
    """Each ends in a slash, and comes with whether it is ignored, and entered only for what is tracked in it."""
    has_git: bool


class Cached(Struct, frozen=True, array_like=True):
    """A tree as it was last listed: what git's index tracked, and each folder's names."""

    index_stamp: Stamp | None = None
    tracked: bytes = b""
    submodules: list[bytes] = []
    absent_ignores: dict[bytes, bytes] = {}
    folders: dict[bytes, Folder] = {}


_recent: dict[str, Cached] = {}
_lock = threading.Lock()


stamp_of: Callable[[os.stat_result], Stamp] = attrgetter("st_ctime_ns", "st_mtime_ns", "st_ino", "st_size")
"""The change time is there because no program can set it back."""


def settled(stamp: Stamp) -> Stamp | None:
    """The stamp, if any further change is sure to move it. Ask before reading what it stands for."""
    wait = SETTLING_NS if stamp[0] % 10_000_000 else COARSE_SETTLING_NS
    return stamp if time.time_ns() - stamp[0] > wait else None


def recall(root: str) -> Cached:
    if cached := _recent.get(root):
        return cached
    with contextlib.suppress(OSError, msgspec.DecodeError):
        data = read_start(_path(root), os.path.getsize(_path(root))) or b""
        body = memoryview(data)[len(_FORMAT) + 4 :]
        if data.startswith(_FORMAT + zlib.crc32(body).to_bytes(4)):
            return msgspec.msgpack.decode(body, type=Cached)
    return Cached()


def keep(root: str, cached: Cached, *, save: bool) -> None:
    with _lock:
        _recent.pop(root, None)
        _recent[root] = cached
        if len(_recent) > MAX_IN_MEMORY:
            del _recent[next(iter(_recent))]
    # A run that saves nothing else makes no profile, and a small tree is listed as fast as this file is read.
    if save and len(cached.folders) >= MIN_SAVED_FOLDERS and os.path.isdir(profile_path()):
        with contextlib.suppress(OSError):
            _save(_path(root), msgspec.msgpack.encode(cached))


def _save(path: str, body: bytes) -> None:
    """With no sync: the checksum shows up a file that a crash has cut short."""
    folder = make_profile_folder("index")
    replace_file(path, _FORMAT + zlib.crc32(body).to_bytes(4) + body, sync=False)
    for old in sorted((f"{folder}/{name}" for name in os.listdir(folder)), key=os.path.getmtime)[:-MAX_SAVED]:
        os.unlink(old)


def _path(root: str) -> str:
    return profile_path("index", hashlib.blake2b(os.fsencode(root), digest_size=16).hexdigest())
