"""Writes and locks files that only their owner may read."""

import contextlib
import fcntl
import os
import stat
import time

from fx.config.profile import make_profile_folder


def open_private(path: str, flags: int = 0) -> int:
    """Open a file for writing. It and its folder are made if need be. Raises OSError."""
    os.makedirs(os.path.dirname(os.path.abspath(path)), 0o700, exist_ok=True)
    # Without O_NONBLOCK, a named pipe that nobody reads would hang fx.
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK | flags, 0o600)
    os.set_blocking(file, True)
    return file


def replace_file(path: str, content: bytes, *, sync: bool = True) -> None:
    """Replace a file's content atomically, following links and keeping its mode.

    A new one is private. Raises OSError.
    """
    path = os.path.realpath(path)
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            with contextlib.suppress(FileNotFoundError):
                os.fchmod(file.fileno(), stat.S_IMODE(os.stat(path).st_mode))
            file.write(content)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)


def try_lock(file: int) -> bool:
    """False if another process holds the lock. It is freed when the file is closed, or its holder dies."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def in_profile(folder: str, name: str) -> str:
    """A path in one of the profile's folders. A `{}` in the name becomes the time, and a mark that sets it apart."""
    stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    return os.path.join(make_profile_folder(), folder, name.format(stamp))
