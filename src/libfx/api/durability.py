"""Where an agent keeps its sessions, and how workers hear of them."""

import functools
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from hashlib import sha256
from math import inf
from typing import Protocol

from libfx.core.ids import new_id
from libfx.engine.runtime import LEASE_SECONDS, Timing
from libfx.stores.base import Store, WakeQueue

HEAD_START_SECONDS = 5


class WakeBackend(Protocol):
    """A queue that delivers at least once. Give what it delivers to a `wake_handler()`."""

    def enqueue(self, wake: dict[str, str], delay: float) -> object:
        """Deliver `wake` after `delay` seconds. It may come early or twice: that only costs a look.

        It may be async. If it is not, it is called on a thread.
        """


class Deployment:
    """What a `Durability` stands for: a store, and how the sessions in it get their workers."""

    def __init__(
        self,
        store: Store,
        timing: Timing | None = None,
        name: str | None = None,
        *,
        queue: WakeQueue | None = None,
        backend: WakeBackend | None = None,
        run_in_request: bool = True,
        owner: "Deployment | None" = None,
    ) -> None:
        self.store = store
        self.timing = timing or Timing()
        self.name = name or new_id()
        """Stands for the store in wakes."""
        self.queue = queue
        """The store's own queue of due sessions, if it has one."""
        self.backend = backend
        """The application's queue, in a `world`."""
        self.run_in_request = run_in_request
        """Whether the process that stores an input also runs it."""
        self._owner: Deployment = owner._owner if owner else self
        """The deployment that made the store, and counts its users."""
        self._users = 0

    def attach(self) -> Store:
        """Keep the store open until `detach`. The last user to detach closes it."""
        self._owner._users += 1
        return self.store

    async def detach(self) -> None:
        self._owner._users -= 1
        if not self._owner._users:
            await self.store.close()


class Durability:
    """Made by `memory`, `local`, `postgres` or `world`. Agents that are given the same one share its sessions."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment


def deployment_of(durability: Durability) -> Deployment:
    return durability._deployment


def memory(*, max_duration: float | None = None, reserve: float | None = None) -> Durability:
    """Keep sessions for the life of this object. With `max_duration`, turns yield as they would in `world`."""
    from libfx.stores.memory import MemoryStore

    return Durability(Deployment(MemoryStore(), _timing(max_duration=max_duration, reserve=reserve)))


def local(dir: str | os.PathLike[str] | None = None, *, lease: float = LEASE_SECONDS) -> Durability:
    """Keep sessions in `dir/sessions.db`, which the processes of one machine can share.

    The default is `FX_SESSIONS_DIR`, or else a folder in the user's data directory. A worker that is
    silent for `lease` seconds loses its sessions; one that has died loses them at once.
    """
    from libfx.stores.sqlite.store import SqliteStore

    folder = os.path.abspath(os.path.expanduser(dir or _default_folder()))
    return Durability(Deployment(SqliteStore(folder), _timing(lease=lease), _store_name(os.fsencode(folder))))


def postgres(
    dsn: str, *, lease: float = LEASE_SECONDS, run_in_request: bool = True, schema: str = "libfx"
) -> Durability:
    """Keep sessions in a `schema` of a Postgres database, which the processes of many machines can share.

    It is created or migrated at first use. A worker that is silent for `lease` seconds, by the database's
    clock, loses its sessions. Without `run_in_request`, only workers run turns.
    """
    from libfx.core.extras import needs

    with needs("postgres", "libfx.postgres"):
        from libfx.stores.postgres.server import Server
        from libfx.stores.postgres.store import PostgresStore

    if not isinstance(run_in_request, bool):
        raise TypeError("run_in_request must be True or False.")
    timing = _timing(lease=lease)
    server = Server(dsn, schema)
    store = PostgresStore(server, lease=lease, head_start=min(lease, HEAD_START_SECONDS) if run_in_request else 0)
    name = _store_name(server.where.encode())
    return Durability(Deployment(store, timing, name, queue=store, run_in_request=run_in_request))


def world(
    backend: WakeBackend,
    store: Durability,
    *,
    lease: float = LEASE_SECONDS,
    reserve: float | None = None,
    max_duration: float | None = None,
    queue_leases: bool = False,
    run_in_request: bool = False,
    name: str | None = None,
) -> Durability:
    """Keep sessions in `store`, and run them when your own queue delivers their wakes.

    A delivery lasts at most `max_duration` seconds, and begins no model request in the last `reserve`
    of them (30, or half of a short delivery). With `queue_leases` it holds its session until then,
    without renewing, and only a wake with the same `delivery_id` takes over sooner. With
    `run_in_request`, the process that sends an input also runs it. `name` stands for the store in wakes.
    """
    if not callable(getattr(backend, "enqueue", None)):
        raise TypeError("The backend needs an enqueue(wake, delay) method.")
    if not isinstance(store, Durability):
        raise TypeError("store must be libfx.postgres(...), libfx.local(...) or libfx.memory().")
    if not isinstance(name, str | None):
        raise TypeError("name must be a string.")
    under = deployment_of(store)
    deployment = Deployment(
        under.store,
        _timing(lease=lease, max_duration=max_duration, reserve=reserve, queue_leases=queue_leases),
        name or under.name,
        queue=under.queue,
        backend=backend,
        run_in_request=run_in_request,
        owner=under,
    )
    return Durability(deployment)


@asynccontextmanager
async def opened(durability: Durability) -> AsyncIterator[Store]:
    """Its store, which stays open meanwhile even if every agent on it closes."""
    store = deployment_of(durability).attach()
    try:
        yield store
    finally:
        await deployment_of(durability).detach()


def default() -> Durability:
    return _shared(_default_folder())


@functools.cache
def _shared(folder: str) -> Durability:
    return local(folder)


def _timing(
    *,
    lease: float = LEASE_SECONDS,
    max_duration: float | None = None,
    reserve: float | None = None,
    queue_leases: bool = False,
) -> Timing:
    _check_seconds("lease", lease)
    if max_duration is not None:
        _check_seconds("max_duration", max_duration)
    if reserve is not None:
        _check_seconds("reserve", reserve)
    if max_duration and reserve and reserve >= max_duration:
        raise ValueError("reserve must be less than max_duration, or no delivery could make a request.")
    return Timing(lease=lease, max_duration=max_duration, reserve=reserve, queue_leases=queue_leases)


def _check_seconds(name: str, value: float) -> None:
    if not (type(value) in (int, float) and 0 < value < inf):
        raise ValueError(f"{name} must be a positive number of seconds.")


def _store_name(location: bytes) -> str:
    """The same in every process that opens the store, without giving its path or address away."""
    return sha256(location).hexdigest()[:16]


def _default_folder() -> str:
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return os.environ.get("FX_SESSIONS_DIR") or f"{os.environ.get('XDG_DATA_HOME') or usual}/libfx/sessions"
