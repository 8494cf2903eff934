"""Where an agent keeps its sessions."""

import os
import sys

from libfx.stores.base import Store
from libfx.stores.memory import MemoryStore


class Durability:
    """A store, and how long a worker may go silent before another takes its sessions. Agents may share one."""

    def __init__(self, store: Store, lease: float = 15) -> None:
        if not lease > 0:
            raise ValueError("lease must be a positive number of seconds.")
        self._store = store
        self._lease = float(lease)
        self._users = 0

    def _attach(self) -> Store:
        self._users += 1
        return self._store

    async def _detach(self) -> None:
        self._users -= 1
        if not self._users:
            await self._store.close()


def memory() -> Durability:
    """Keep sessions for the life of this object."""
    return Durability(MemoryStore())


def local(dir: str | os.PathLike[str] | None = None, *, lease: float = 15) -> Durability:
    """Keep sessions in `dir/sessions.db`, which the processes of one machine can share.

    The default is `FX_SESSIONS_DIR`, or else a folder in the user's data directory.
    """
    from libfx.stores.sqlite.store import SqliteStore

    return Durability(SqliteStore(os.path.abspath(os.path.expanduser(dir or _default_folder()))), lease)


def _default_folder() -> str:
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return os.environ.get("FX_SESSIONS_DIR") or f"{os.environ.get('XDG_DATA_HOME') or usual}/libfx/sessions"
