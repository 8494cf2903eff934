"""A holder's end of the journal.

Records are added without waiting, and go out in order, one write at a time. The state is the fold
of what the store has returned and of nothing else, so it includes inputs from other processes in
their true order.
"""

import asyncio
from collections.abc import Callable, Sequence

from libfx.core import records as r
from libfx.core.checkpoints import encode_checkpoint
from libfx.core.conversation import Conversation
from libfx.core.errors import FxError, FxFencedError, FxStoreError
from libfx.core.fold import fold
from libfx.core.state import OpenTurn, State
from libfx.engine import recall
from libfx.engine.runtime import Runtime
from libfx.stores.base import Lease

SOONEST_SECONDS = 0.005
COALESCE_SECONDS = 0.05
RECORD_BYTES = 64


class Journal:
    def __init__(self, runtime: Runtime, lease: Lease) -> None:
        self.session = lease.session
        self.state = State()
        self.error: Exception | None = None
        """Why nothing more can be written."""
        self.on_change: Callable[[], None] = lambda: None
        self._runtime = runtime
        self._lease = lease
        self._loop = asyncio.get_running_loop()
        self._conversation: Conversation | None = None
        self._recent: list[r.Entry] = []
        """The latest entries, kept until the conversation is recalled."""
        self._unsaved_bytes = 0
        self._outdated = False
        """The checkpoint is to be replaced, so that what is wrong with it is reported once."""
        self._pending: list[r.Record] = []
        self._waiting: list[asyncio.Future[None]] = []
        self._head = 0
        self._writing: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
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
        """Read the checkpoint and what follows it. Nothing else may use the journal until this returns."""
        self.state, self._recent, changed = await recall.open_checkpoint(self._runtime, self.session)
        self._unsaved_bytes = sum(RECORD_BYTES + r.weight(entry.record) for entry in self._recent)
        if changed is None:
            self._runtime.observer.event("checkpoint.skipped", session_id=self.session, error=None)
        elif changed:
            self._runtime.observer.event("checkpoint.mismatch", session_id=self.session, changed=changed)
        self._outdated = changed != []
        about = {"session_id": self.session, "records": len(self._recent), "cursor": self.state.position}
        self._runtime.observer.event("journal.open", **about)
        self._runtime.observer.hook("journal.restore", **about)

    async def recall(self) -> None:
        """Have the conversation at hand. This is when older records are read."""
        state = self.state
        conversation, lost = await recall.whole(self._runtime.store, self.session, state, self._recent)
        for entry in self._recent:
            if entry.position > state.position:
                conversation.add(entry)
        self._conversation, self._recent = conversation, []
        if lost:
            self.add(r.Noticed(f"This session is damaged: {lost} of its earlier records could not be read."))

    async def checkpoint_if_due(self) -> None:
        runtime = self._runtime
        if self._unsaved_bytes < runtime.limits.checkpoint_after_bytes and not self._outdated:
            return
        self._unsaved_bytes, self._outdated = 0, False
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

    async def commit(self) -> None:
        """Wait until all that was added is stored and folded. Cancelling the wait does not stop the write."""
        if not self.error and (self._pending or self._writing):
            self._waiting.append(done := self._loop.create_future())
            self._write()
            await done
        if self.error:
            raise self.error

    def catch_up(self, head: int, _: Sequence[r.Entry] = ()) -> None:
        """Hear that the journal has reached a position. At 0 it may be gone, and the store's fence will say."""
        self._head = max(self._head, head or self.state.position + 1)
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
                self._head = 0
                await self._append(records)
        except Exception as error:
            self._runtime.observer.event("journal.error", session_id=self.session, error=error)
            self._runtime.observer.hook("journal.error", session_id=self.session, error=error)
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

    async def _append(self, records: list[r.Record]) -> None:
        sync, observer = any(map(r.needs_sync, records)), self._runtime.observer
        entries = await self._runtime.store.append(self._lease, self.state.position, records, sync=sync)
        if len(entries) < len(records):  # Else the same step would be chosen, and taken, for ever.
            raise FxStoreError("The store acknowledged records that it did not keep.")
        for entry in entries:
            self._absorb(entry)
            if observer.listening and entry.epoch == self._lease.epoch:
                observer.written(self.session, entry.record, self.state)
        if observer.listening and records:
            about = {"session_id": self.session, "records": len(records), "cursor": self.state.position}
            observer.event("journal.append", **about, barrier=sync)
            observer.hook("journal.commit", **about, barrier=sync)
        self.on_change()

    def _absorb(self, entry: r.Entry) -> None:
        self.state = fold(self.state, entry)
        self._unsaved_bytes += RECORD_BYTES + r.weight(entry.record)
        if isinstance(entry.record, r.HeadMoved | r.Compacted):
            self._conversation = None
        if self._conversation:
            self._conversation.add(entry)
        else:
            self._recent.append(entry)


def _join(first: r.Record, second: r.Record) -> r.Record | None:
    match first, second:
        case r.TextWritten(a), r.TextWritten(b):
            return r.TextWritten(a + b)
        case r.ReasoningWritten(a), r.ReasoningWritten(b):
            return r.ReasoningWritten(a + b)
        case r.CallPrinted(call, a), r.CallPrinted(other, b) if call == other:
            return r.CallPrinted(call, a + b)
    return None
