"""A holder's end of the journal: it writes records, and reads what comes back.

Records are added without waiting, and go out in order, one write at a time. The state is the fold
of what the store has returned and of nothing else, so it includes inputs from other processes in
their true order.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, TypeVar

from libfx.core import records as r
from libfx.core.errors import FxJournalInvalidError, FxJournalVersionError, FxStoreError
from libfx.engine.reading import Reading
from libfx.engine.runtime import Runtime
from libfx.engine.tasks import Pacer
from libfx.stores.base import DiskFullError, Lease

T = TypeVar("T")

SOONEST_SECONDS = 0.005
COALESCE_SECONDS = 0.05
ROOM_SECONDS = 0.25


class Journal(Reading):
    def __init__(self, runtime: Runtime, lease: Lease) -> None:
        super().__init__(runtime, lease)
        self.error: Exception | None = None
        """Why nothing more can be written."""
        self.on_change: Callable[[], None] = do_nothing
        self._loop = asyncio.get_running_loop()
        self._pacer = Pacer.of(self._loop)
        self._pending: list[r.Record] = []
        """The records that were added, and are not yet in a write."""
        self._waiting: list[asyncio.Future[None]] = []
        """One for each `commit` that has yet to return."""
        self._head = 0
        """The furthest position that the store has reported since the last write began."""
        self._writing: asyncio.Future[Any] | None = None
        self._sent: list[r.Record] = []
        """The records of the latest write."""
        self._urgent = False
        """The pending records are to be written as soon as no other write is under way."""
        self._timer: asyncio.Handle | None = None
        self._quiet_until = 0.0

    async def recall(self) -> None:
        """Build the conversation, which is when older records are read."""
        if lost := await self._recall():
            self.add(r.Noticed(f"This session is damaged: {lost} of its earlier records could not be read."))

    def set_aside(self) -> None:
        if not self.error:
            super().set_aside()

    def add(self, record: r.Record) -> None:
        """Write a record soon. A stream's first piece goes almost at once, and later ones in batches."""
        if self._pending and (joined := _join(self._pending[-1], record)):
            self._pending[-1] = joined
        else:
            self._pending.append(record)
        if self._timer is None:
            when = max(self._quiet_until, self._loop.time() + SOONEST_SECONDS)
            self._timer = self._loop.call_at(when, self._on_timer)

    def flush(self, *records: r.Record) -> None:
        """Write these, and all that was added before them, without delay."""
        self._pending += records
        self._urgent = bool(self._pending)
        self._write()

    async def commit(self, *records: r.Record) -> None:
        """Flush, and wait until all is stored and folded. Cancelling the wait does not stop the write."""
        self.flush(*records)
        if self._writing and not self.error:
            done = self._loop.create_future()
            self._waiting.append(done)
            await done
        if self.error:
            raise self.error

    def catch_up(self, head: int, _: Sequence[r.Entry] = ()) -> None:
        """Fetch what others have stored, up to `head`. At 0 the session may be gone, which the fence will show."""
        self._head = max(self._head, head or self.state.position + 1)
        self._write()

    def fail(self, error: Exception) -> None:
        self.error = self.error or error
        self.on_change()

    def fail_at_outage(self, error: Exception) -> None:
        """Leave the step to the next hold if the store is out, rather than record that as the step's own outcome."""
        if isinstance(error, FxStoreError) and not isinstance(error, FxJournalInvalidError | FxJournalVersionError):
            self.fail(error)

    async def with_room(self, write: Callable[[], Awaitable[T]]) -> T:
        """Sit out a full disk for up to a lease, since to stop would lose the results in hand and count as a crash.

        Where a cut turn waits to be resumed, whoever is to resume it is told at once instead.
        """
        runtime = self._runtime
        give_up_at = runtime.clock.now() + runtime.timing.lease
        while True:
            try:
                return await write()
            except DiskFullError:
                if self.error or not runtime.policy.resume_unasked or runtime.clock.now() >= give_up_at:
                    raise
            await runtime.clock.sleep(ROOM_SECONDS)

    def _on_timer(self) -> None:
        self._quiet_until = self._loop.time() + COALESCE_SECONDS
        # On a busy loop the time may have gone in other sessions' work. What is ready here can still join this write.
        self._timer = self._loop.call_soon(self.flush)

    def _write(self) -> None:
        """Begin the next write, if one is due and none is under way."""
        if self._writing or self.error or not (self._urgent or self._head > self.state.position):
            return
        self._sent, self._pending = self._pending, []
        self._urgent = False
        self._head = 0
        if self._timer:
            self._timer.cancel()
            self._timer = None
        try:
            appending = self._append()
        except Exception as error:
            self._settle(error)
        else:
            self._follow(appending)

    def _append(self) -> Awaitable[list[r.Entry]]:
        sync = any(map(r.needs_sync, self._sent))
        return self._runtime.store.append(self._lease, self.state.position, self._sent, sync=sync)

    def _follow(self, appending: Awaitable[list[r.Entry]]) -> None:
        if isinstance(appending, asyncio.Future):
            self._writing = appending
            appending.add_done_callback(self._on_done)
        else:
            self._writing = self._loop.create_task(self._await(appending))
            if isinstance(appending, Coroutine):  # The task may be cancelled before it has begun.
                self._writing.add_done_callback(lambda _: appending.close())

    def _on_done(self, appending: asyncio.Future[list[r.Entry]]) -> None:
        if isinstance(appending.exception(), DiskFullError):
            self._follow(self.with_room(self._append))
        else:
            self._settle(appending.exception() or appending.result())

    async def _await(self, appending: Awaitable[list[r.Entry]]) -> None:
        try:
            entries = await appending
        except asyncio.CancelledError:
            self._settle(FxStoreError("A write to the store was cancelled."))
        except Exception as error:
            self._settle(error)
        else:
            self._settle(entries)

    def _settle(self, outcome: list[r.Entry] | BaseException) -> None:
        """A write is over. Begin the next, or else wake those who wait."""
        try:
            if isinstance(outcome, BaseException):
                raise outcome
            self._take_in(outcome)
        except Exception as error:
            self._runtime.observer.event("journal.error", session_id=self.session, error=error)
            self._runtime.observer.hook("journal.error", session_id=self.session, error=error)
            self.fail(error)
        self._writing = None
        self._urgent = self._urgent or bool(self._waiting and self._pending)
        self._write()
        if not self._writing:
            waiting, self._waiting = self._waiting, []
            for done in waiting:
                self._pacer.wake(done)

    def _take_in(self, entries: list[r.Entry]) -> None:
        records, observer = self._sent, self._runtime.observer
        if len(entries) < len(records):  # Else the same step would be chosen, and taken, for ever.
            raise FxStoreError("The store acknowledged records that it did not keep.")
        for entry in entries:
            self._absorb(entry)
            if observer.listening and entry.epoch == self._lease.epoch:
                observer.written(self.session, entry.record, self.state)
        if observer.listening and records:
            about = {"session_id": self.session, "records": len(records), "cursor": self.state.position}
            sync = any(map(r.needs_sync, records))
            observer.event("journal.append", **about, barrier=sync)
            observer.hook("journal.commit", **about, barrier=sync)
        self.on_change()


def do_nothing() -> None:
    pass


def _join(first: r.Record, second: r.Record) -> r.Record | None:
    match first, second:
        case r.TextWritten(a), r.TextWritten(b):
            return r.TextWritten(a + b)
        case r.ReasoningWritten(a), r.ReasoningWritten(b):
            return r.ReasoningWritten(a + b)
        case r.CallPrinted(call, a), r.CallPrinted(other, b) if call == other:
            return r.CallPrinted(call, a + b)
    return None
