"""A holder's end of the journal.

Records are added without waiting, and go out in order, one write at a time. The state is the fold
of what the store has returned and of nothing else, so it includes inputs from other processes in
their true order.
"""

import asyncio
from collections.abc import Callable

from libfx.core import records as r
from libfx.core.conversation import Conversation
from libfx.core.state import State, fold
from libfx.stores.base import Lease, Store

SOONEST_SECONDS = 0.005
COALESCE_SECONDS = 0.05


class Journal:
    def __init__(self, store: Store, lease: Lease, publish: Callable[[list[r.Entry]], None]) -> None:
        self.store = store
        self.lease = lease
        self.state = State()
        self.conversation = Conversation()
        self.error: Exception | None = None
        """Why nothing more can be written."""
        self.on_change: Callable[[], None] = lambda: None
        self._publish = publish
        self._loop = asyncio.get_running_loop()
        self._pending: list[r.Record] = []
        self._waiting: list[asyncio.Future[None]] = []
        self._head = 0
        self._writing: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._quiet_until = 0.0

    async def load(self) -> None:
        self.catch_up(1)
        await self.commit()

    def add(self, record: r.Record) -> None:
        """Write a record soon. A stream's first piece goes almost at once, and later ones in batches."""
        if self._pending and (joined := _join(self._pending[-1], record)):
            self._pending[-1] = joined
        else:
            self._pending.append(record)
        if self._timer is None:
            when = max(self._quiet_until, self._loop.time() + SOONEST_SECONDS)
            self._timer = self._loop.call_at(when, self._on_timer)

    async def commit(self) -> None:
        """Wait until all that was added is stored and folded. Cancelling the wait does not stop the write."""
        if not self.error and (self._pending or self._writing):
            self._waiting.append(done := self._loop.create_future())
            self._write()
            await done
        if self.error:
            raise self.error

    def catch_up(self, head: int) -> None:
        """Hear that the journal has reached a position."""
        self._head = max(self._head, head)
        if self._head > self.state.position:
            self._write()

    def fail(self, error: Exception) -> None:
        self.error = self.error or error
        self.on_change()

    def _on_timer(self) -> None:
        self._timer, self._quiet_until = None, self._loop.time() + COALESCE_SECONDS
        self._write()

    def _write(self) -> None:
        self._writing = self._writing or self._loop.create_task(self._drain())

    async def _drain(self) -> None:
        try:
            while not self.error and self._is_due():
                records, self._pending = self._pending, []
                if self._timer:
                    self._timer.cancel()
                    self._timer = None
                sync = any(map(r.needs_sync, records))
                self._absorb(await self.store.append(self.lease, self.state.position, records, sync=sync))
        except Exception as error:
            self.fail(error)
        finally:
            self._writing = None
            waiting, self._waiting = self._waiting, []
            for done in waiting:
                if not done.done():
                    done.set_result(None)

    def _is_due(self) -> bool:
        urgent = bool(self._waiting) or self._timer is None
        return (bool(self._pending) and urgent) or self._head > self.state.position

    def _absorb(self, entries: list[r.Entry]) -> None:
        for entry in entries:
            self.state = fold(self.state, entry)
            self.conversation.add(entry)
        self._publish(entries)
        self.on_change()


def _join(first: r.Record, second: r.Record) -> r.Record | None:
    match first, second:
        case r.TextWritten(a), r.TextWritten(b):
            return r.TextWritten(a + b)
        case r.ReasoningWritten(a), r.ReasoningWritten(b):
            return r.ReasoningWritten(a + b)
        case r.CallPrinted(call, a), r.CallPrinted(other, b) if call == other:
            return r.CallPrinted(call, a + b)
    return None
