"""A holder's end of the journal.

Records are added without waiting, and go out in order, one write at a time. The state is the fold
of what the store has returned and of nothing else, so it includes inputs from other processes in
their true order.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, TypeVar

from libfx.core import records as r
from libfx.core.checkpoints import encode_checkpoint
from libfx.core.conversation import Conversation
from libfx.core.errors import FxError, FxFencedError, FxJournalInvalidError, FxJournalVersionError, FxStoreError
from libfx.core.fold import fold
from libfx.core.state import OpenTurn, State
from libfx.engine import recall
from libfx.engine.runtime import Runtime
from libfx.engine.tasks import Pacer
from libfx.engine.warm import Released
from libfx.stores.base import DiskFullError, Lease

T = TypeVar("T")

SOONEST_SECONDS = 0.005
COALESCE_SECONDS = 0.05
RECORD_BYTES = 64
ROOM_SECONDS = 0.25


class Journal:
    def __init__(self, runtime: Runtime, lease: Lease) -> None:
        self.session = lease.session
        self.state = State()
        self.error: Exception | None = None
        """Why nothing more can be written."""
        self.on_change: Callable[[], None] = do_nothing
        self._runtime = runtime
        self._lease = lease
        self._loop = asyncio.get_running_loop()
        self._pacer = Pacer.of(self._loop)
        self._conversation: Conversation | None = None
        self._recent: list[r.Entry] = []
        """The latest entries, kept until the conversation is recalled."""
        self._last: r.Entry | None = None
        self._unsaved_bytes = 0
        self._outdated = False
        """The checkpoint is to be replaced, so that what is wrong with it is reported once."""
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

    @property
    def turn(self) -> OpenTurn:
        assert self.state.turn, "only a step of a turn asks for it"
        return self.state.turn

    @property
    def recalled(self) -> bool:
        return self._conversation is not None

    @property
    def conversation(self) -> Conversation:
        assert self._conversation, "the loop recalls it before any step that reads it"
        return self._conversation

    async def load(self) -> None:
        """Nothing else may use the journal until this returns."""
        released = self._runtime.warm.take(self._lease)
        entries = await self._runtime.store.read(self.session, released.state.position - 1) if released else []
        if released and entries and entries[0].stamp == released.stamp:
            self.state = released.state
            self._conversation = released.conversation
            self._unsaved_bytes = released.unsaved_bytes
            read = entries[1:]
            for entry in read:
                self._absorb(entry)
        else:
            read = await self._open_checkpoint()
        about = {"session_id": self.session, "records": len(read), "cursor": self.state.position}
        self._runtime.observer.event("journal.open", **about)
        self._runtime.observer.hook("journal.restore", **about)

    def set_aside(self) -> None:
        """Once the session is released: leave what was read of it for this process's next hold."""
        if (conversation := self._conversation) and self._last and not self.error:
            if conversation.images or self._runtime.harness:  # What is made of those is right for one hold only.
                conversation.cache.clear()
            released = Released(self._lease.epoch, self.state, conversation, self._last.stamp, self._unsaved_bytes)
            self._runtime.warm.keep(self.session, released)

    async def recall(self) -> None:
        """Build the conversation, which is when older records are read."""
        state = self.state
        conversation, lost = await recall.live_conversation(self._runtime.store, self.session, state, self._recent)
        for entry in self._recent:
            if entry.position > state.position:
                conversation.add(entry)
        self._conversation = conversation
        self._recent = []
        if lost:
            self.add(r.Noticed(f"This session is damaged: {lost} of its earlier records could not be read."))

    async def checkpoint_if_due(self) -> None:
        runtime = self._runtime
        if self._unsaved_bytes < runtime.limits.checkpoint_after_bytes and not self._outdated:
            return
        self._unsaved_bytes = 0
        self._outdated = False
        about = {"session_id": self.session, "cursor": self.state.position}
        try:
            data = encode_checkpoint(self.state, runtime.maker)
            await runtime.store.save_checkpoint(self._lease, self.state.position, data)
        except FxFencedError:
            raise
        except Exception as error:  # The journal is whole without it.
            too_large = isinstance(error, FxError) and error.code == "FX_CHECKPOINT_TOO_LARGE"
            runtime.observer.event("checkpoint.skipped" if too_large else "checkpoint.error", **about, error=error)
        else:
            runtime.observer.event("checkpoint.save", **about)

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

    async def _open_checkpoint(self) -> list[r.Entry]:
        self.state, self._recent, changed = await recall.open_checkpoint(self._runtime, self.session)
        self._unsaved_bytes = sum(RECORD_BYTES + r.weight(entry.record) for entry in self._recent)
        if changed is None:
            self._runtime.observer.event("checkpoint.skipped", session_id=self.session, error=None)
        elif changed:
            self._runtime.observer.event("checkpoint.mismatch", session_id=self.session, changed=changed)
        self._outdated = changed != []
        return self._recent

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

    def _absorb(self, entry: r.Entry) -> None:
        self.state = fold(self.state, entry)
        self._last = entry
        self._unsaved_bytes += RECORD_BYTES + r.weight(entry.record)
        if type(entry.record) in (r.HeadMoved, r.Compacted):
            self._conversation = None
        if self._conversation:
            self._conversation.add(entry)
        else:
            self._recent.append(entry)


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
