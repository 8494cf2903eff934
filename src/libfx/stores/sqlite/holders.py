"""Tells a dead holder from a slow one, so that a dead one's sessions need not wait for its leases.

Each holder keeps a lock on a file of its own. The kernel drops the lock however the process ends,
and unlike a process id it cannot be mistaken for another's. `own` is called inside a write
transaction, which keeps one process from sweeping away a file that another has yet to lock.
"""

import contextlib
import fcntl
import os

from libfx.core.ids import new_id


class Holders:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._own: tuple[str, int] | None = None

    def own(self) -> str:
        """This holder's name."""
        if self._own is None:
            os.makedirs(self._folder, 0o700, exist_ok=True)
            for name in os.listdir(self._folder):
                if not self.is_alive(name):
                    self._remove(name)
            name = new_id()
            fd = os.open(os.path.join(self._folder, name), os.O_RDWR | os.O_CREAT, 0o600)
            fcntl.flock(fd, fcntl.LOCK_EX)
            self._own = name, fd
        return self._own[0]

    def is_alive(self, name: str) -> bool:
        try:
            with open(os.path.join(self._folder, name), "r+b", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except OSError:  # It is locked, or we can't tell. Either way its lease decides.
            return True
        return False

    def close(self) -> None:
        if self._own:
            name, fd = self._own
            self._own = None
            self._remove(name)
            os.close(fd)

    def _remove(self, name: str) -> None:
        with contextlib.suppress(OSError):
            os.unlink(os.path.join(self._folder, name))
