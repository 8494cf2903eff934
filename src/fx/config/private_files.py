"""Files that only their owner may read."""

import os
import time

from fx.config.profile import profile_path


def open_private(path: str, flags: int) -> int:
    """For writing. Its folder is made if need be. Raises OSError."""
    os.makedirs(os.path.dirname(os.path.abspath(path)), 0o700, exist_ok=True)
    # Without O_NONBLOCK, a named pipe that nobody reads would hang fx.
    os.set_blocking(file := os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK | flags, 0o600), True)
    return file


def in_profile(folder: str, name: str) -> str:
    """A path in one of the profile's folders. A `{}` in the name becomes the time, and a mark that sets it apart."""
    os.makedirs(profile_path(), 0o700, exist_ok=True)
    return profile_path(folder, name.format(f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"))
