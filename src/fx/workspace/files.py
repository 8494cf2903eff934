"""How file tools reach a file's content."""

import asyncio
import contextlib
import errno
import io
import os
import stat
from typing import BinaryIO, Protocol


class Files(Protocol):
    """The disk, or something that stands in for it, such as an editor's buffers. Its methods raise OSError."""

    async def open(self, path: str) -> BinaryIO:
        """Open a regular file for reading."""

    async def write(self, path: str, data: bytes, *, mode: int = 0o666) -> None:
        """Set a file's content, creating the file with `mode`, and its folders, if need be."""

    async def move(self, path: str, to: str) -> None:
        """Rename a file, creating folders if need be."""

    async def remove(self, path: str) -> int:
        """Returns the mode that it had."""


class Disk:
    async def open(self, path: str) -> BinaryIO:
        return open(path, "rb", opener=_open_regular)

    async def write(self, path: str, data: bytes, *, mode: int = 0o666) -> None:
        writing = asyncio.ensure_future(asyncio.to_thread(_write_in_place, path, data, mode))
        try:
            await asyncio.shield(writing)
        except asyncio.CancelledError:
            await writing  # It takes a moment, and then its caller can say what happened.

    async def move(self, path: str, to: str) -> None:
        import shutil

        os.makedirs(os.path.dirname(to), exist_ok=True)
        shutil.move(path, to)

    async def remove(self, path: str) -> int:
        mode = stat.S_IMODE(os.stat(path).st_mode)
        os.unlink(path)
        return mode


def _open_regular(path: str, flags: int, new_mode: int = 0o666) -> int:
    fd = os.open(path, flags | os.O_NONBLOCK, new_mode)  # Opening a FIFO would otherwise wait.
    mode = os.fstat(fd).st_mode
    if not stat.S_ISREG(mode):
        os.close(fd)
        if stat.S_ISDIR(mode):
            raise IsADirectoryError(errno.EISDIR, "it is a folder")
        raise OSError(errno.EINVAL, "it is not a regular file")
    return fd


def _write_in_place(path: str, data: bytes, mode: int) -> None:
    """Write through the same inode, which keeps the file's mode, owner, attributes and hard links."""
    created = not os.path.lexists(path)
    if created:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    with io.FileIO(
        path, "x+" if created else "r+", opener=lambda name, flags: _open_regular(name, flags, mode)
    ) as file:
        old = file.readall()
        try:
            # Growing comes first, so a full disk is usually met while the old content is still whole.
            _write_at(file, len(old), data[len(old) :])
            _write_at(file, 0, data[: len(old)])
            file.truncate(len(data))
            os.fsync(file)
        except OSError:
            with contextlib.suppress(OSError):
                if created:
                    os.unlink(path)
                else:
                    _restore(file, old)
            raise


def _restore(file: io.FileIO, old: bytes) -> None:
    """Under a size limit this fails at the same byte as the write did, having undone all of it."""
    file.truncate(len(old))
    _write_at(file, 0, old)


def _write_at(file: io.FileIO, offset: int, data: bytes) -> None:
    done = 0
    while done < len(data):
        done += os.pwrite(file.fileno(), data[done:], offset + done)
