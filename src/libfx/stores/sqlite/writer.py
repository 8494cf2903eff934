"""The thread that owns a connection, and commits in groups.

Jobs that arrive while one transaction runs share the next, and so share its sync. The event loop
only ever queues a job and awaits it.
"""

import asyncio
import contextlib
import os
import queue
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeVar, TypeVarTuple

from msgspec import Struct

from libfx.core.errors import FxError, FxJournalInvalidError
from libfx.stores.sqlite import schema

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
Need = Literal["read", "write", "sync", "close"]

POLL_SECONDS = 0.1

_serving: set["Writer"] = set()
_serving_lock = threading.Lock()
_forking: dict[int, contextlib.ExitStack] = {}
"""By thread: what it holds until it has forked."""


class _Job(Struct):
    need: Need
    work: Callable[..., Any]
    arguments: tuple[Any, ...]
    then: Callable[..., None] | None
    future: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class Writer:
    """While `watching()`, `on_change` is called on the thread after another connection has committed."""

    def __init__(
        self, path: str, watching: Callable[[], bool], on_change: Callable[[sqlite3.Connection], None]
    ) -> None:
        self.pid = os.getpid()
        self.damage: FxJournalInvalidError | None = None
        """Once the file is known to be damaged, nothing more is written to it."""
        self._path = path
        self._watching = watching
        self._on_change = on_change
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._db: sqlite3.Connection | None = None
        self._using = threading.Lock()
        """Held while the connection is in use, or must stay closed."""
        self._wal = False
        self._syncing: bool | None = None
        self._data_version = 0
        self._next_poll = 0.0
        threading.Thread(target=self._serve, name="libfx-sqlite", daemon=True).start()

    def run(
        self,
        need: Need,
        work: Callable[[sqlite3.Connection, *Ts], T],
        *arguments: *Ts,
        then: Callable[[T, *Ts], None] | None = None,
    ) -> "asyncio.Future[T]":
        """Run `work` in a transaction. It may raise FxError, and fail alone, only before it writes.

        Once that is committed, `then` is given its result and its arguments, on the caller's event loop.
        """
        job = _Job(need, work, arguments, then, asyncio.get_running_loop().create_future())
        self._jobs.put(job)
        return job.future

    async def close(self) -> None:
        await self.run("close", lambda _: None)

    def abandon(self) -> None:
        """Close, with nobody to wait for it. A finalizer may call this."""
        self._jobs.put(None)

    def _serve(self) -> None:
        with _serving_lock:
            _serving.add(self)
        while self._finish(self._take()):
            self._poll()
        with _serving_lock:
            _serving.remove(self)

    @contextlib.contextmanager
    def _disconnected(self) -> Iterator[None]:
        """A block, on any thread, in which there is no connection. The next job opens another."""
        with self._using:
            if self._db and self.damage:
                schema.close_untouched(self._db, self._path)
            elif self._db:
                self._db.close()
            self._db = self._syncing = None
            self._data_version = 0
            yield

    def _finish(self, taken: list[_Job | None]) -> bool:
        """Commit the jobs and hand back their results. False once it has closed."""
        jobs = [job for job in taken if job]
        if work := [job for job in jobs if job.need != "close"]:
            with self._using:
                self._commit(work)
        closing = len(work) < len(taken)
        with self._disconnected() if closing else contextlib.nullcontext():
            _deliver(jobs)
        return not closing

    def _take(self) -> list[_Job | None]:
        try:
            jobs = [self._jobs.get(timeout=POLL_SECONDS if self._watching() else None)]
        except queue.Empty:
            return []
        return jobs + [self._jobs.get() for _ in range(self._jobs.qsize())]

    def _commit(self, jobs: list[_Job]) -> None:
        needs = {job.need for job in jobs}
        try:
            if self.damage and needs != {"read"}:
                raise self.damage
            if self._db is None and needs == {"read"} and not os.path.lexists(self._path):
                with contextlib.closing(schema.empty()) as db:
                    _transact(db, "BEGIN", jobs)
            else:
                db = self._connection(sync="sync" in needs)
                _transact(db, "BEGIN" if needs == {"read"} else "BEGIN IMMEDIATE", jobs)
        except Exception as error:
            failure = schema.explain(error, self._path) if isinstance(error, sqlite3.Error | OSError) else error
            if isinstance(failure, FxJournalInvalidError) and self._db:
                self.damage = failure
            for job in jobs:
                job.error = failure

    def _connection(self, *, sync: bool) -> sqlite3.Connection:
        if self._db is None:
            self._db = schema.connect(self._path)
            self._wal = self._db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        # In WAL mode NORMAL survives the process and FULL the machine. A rollback journal is only safe at FULL.
        sync = sync or not self._wal
        if sync != self._syncing:
            self._db.execute("PRAGMA synchronous = FULL" if sync else "PRAGMA synchronous = NORMAL")
            self._syncing = sync
        return self._db

    def _poll(self) -> None:
        if not self._watching() or time.monotonic() < self._next_poll:
            return
        self._next_poll = time.monotonic() + POLL_SECONDS / 2
        # The next job will meet any error, and report it.
        with self._using, contextlib.suppress(sqlite3.Error, OSError, FxError):
            db = self._db or self._connection(sync=False)
            [version] = db.execute("PRAGMA data_version").fetchone()
            if version != self._data_version:
                self._on_change(db)
                self._data_version = version


def _transact(db: sqlite3.Connection, begin: str, jobs: list[_Job]) -> None:
    db.execute(begin)
    try:
        for job in jobs:
            try:
                job.result = job.work(db, *job.arguments)
            except FxError as error:
                job.error = error
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


def _deliver(jobs: list[_Job]) -> None:
    by_loop: dict[asyncio.AbstractEventLoop, list[_Job]] = {}
    for job in jobs:
        by_loop.setdefault(job.future.get_loop(), []).append(job)
    for loop, own in by_loop.items():
        with contextlib.suppress(RuntimeError):  # Its loop has closed.
            loop.call_soon_threadsafe(_settle, own)


def _settle(jobs: list[_Job]) -> None:
    for job in jobs:
        if job.future.cancelled():
            continue
        if job.error:
            job.future.set_exception(job.error)
        else:
            job.future.set_result(job.result)
            if job.then:
                job.then(job.result, *job.arguments)


def _before_fork() -> None:
    """Keep every connection out of the child.

    It would inherit SQLite's note of the locks that the process holds, but not the locks, and even a new connection
    goes by that note. So another process would think itself the last, and delete the log that the child writes to.
    """
    if (caller := sys._getframe().f_back) and caller.f_globals.get("__name__") == "subprocess":
        return  # That child becomes another program at once.
    held = _forking[threading.get_ident()] = contextlib.ExitStack()
    held.enter_context(_serving_lock)
    for writer in _serving:
        held.enter_context(writer._disconnected())


def _after_fork() -> None:
    if held := _forking.pop(threading.get_ident(), None):
        held.close()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
os.register_at_fork(after_in_child=_serving.clear)  # Their threads are gone.
