"""What stood at a path, and how that changed. These classes are stored."""

import hashlib
import os
import stat

from msgspec import Struct

MAX_FILE_BYTES = 8 << 20


class Version(Struct, frozen=True, array_like=True, gc=False):
    mode: int
    """Its type and its permissions, as `stat` gives them."""
    digest: bytes = b""
    """Of a file's content, or a link's target."""
    is_kept: bool = True
    """If not, it can be neither brought back nor safely replaced."""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)


SKIPPED_FOLDER = Version(stat.S_IFDIR, is_kept=False)
AFTER_THE_CUT = Version(0, is_kept=False)
"""Stands for what a killed turn left at a path that something else has changed since."""
MOVED_IN = Version(0, b"moved", is_kept=False)
"""Stands for a file that came with its folder from somewhere not covered, and so may be the only copy."""


class Change(Struct, frozen=True, array_like=True, gc=False):
    """None is a path with nothing at it."""

    before: Version | None
    after: Version | None


def is_folder(version: Version | None) -> bool:
    return version is not None and version.is_folder


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:20]


def read_version(path: bytes) -> tuple[Version | None, bytes | None]:
    """What is there now, and its content if that can be kept."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None, None
    if stat.S_ISDIR(status.st_mode):
        return Version(status.st_mode), None
    if (content := _content(path, status)) is not None:
        return Version(stat.S_IFLNK if stat.S_ISLNK(status.st_mode) else status.st_mode, digest_of(content)), content
    mark = b"%d %d" % (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else b""
    return Version(status.st_mode, mark, is_kept=False), None


def _content(path: bytes, status: os.stat_result) -> bytes | None:
    try:
        if stat.S_ISLNK(status.st_mode):
            return os.readlink(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
            return None
        # It may have become a link or a pipe since it was looked at.
        file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            content = os.read(file, status.st_size + 1)
            while (
                len(content) != status.st_size and len(content) <= MAX_FILE_BYTES and (more := os.read(file, 1 << 20))
            ):
                content += more
        finally:
            os.close(file)
    except OSError:
        return None
    return content if len(content) <= MAX_FILE_BYTES else None
