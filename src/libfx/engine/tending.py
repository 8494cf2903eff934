"""Delivery within the process, for stores that have no queue.

A session has a task while it has work to do, or while someone here awaits one of its turns. So one
that is idle, or that waits with nobody watching, costs nothing.
"""

import asyncio
import contextlib
import os
from collections.abc import Iterator
from math import inf

from libfx.core.errors import FxError
from libfx.core.ids import new_id
from libfx.engine import recall
from libfx.engine.hold import is_permanent
from libfx.engine.runtime import Runtime
from libfx.engine.worker import Delivered, Worker
from libfx.stores.base import Lease

CLAIM_SECONDS = 0.25
RETRY_SECONDS = 0.05
MAX_RETRIES = 5
MAX_REMEMBERED_FAILURES = 1000


class _Tended:
    """A session that has a task here."""

    def __init__(self) -> None:
        self.task: asyncio.Task[None] | None = None
        self.lease: Lease | None = None
        """One that was claimed for the next delivery."""
        self.woken = False
        """A wake has come since the last delivery began."""
        self.resting = False
        self.head = 0
        """The furthest position that the store has reported."""
        self.seen = 0
        """The position that the last delivery reached."""
        self.stirred = asyncio.Event()

    def on_growth(self, head: int, _: object) -> None:
        self.head = max(self.head, head)
        self.stirred.set()


class Tender:
    """Gives a worker the sessions that are woken here, and wakes them again for their timers."""

    def __init__(self, runtime: Runtime, worker: Worker) -> None:
        self.failures: dict[str, Exception] = {}
        """Why it gave up on a session. A new wake clears it."""
        self.freed = asyncio.Event()
        """Set when a session stops counting as `busy`."""
        self._runtime = runtime
        self._worker = worker
        self._id = new_id()
        self._tended: dict[str, _Tended] = {}
        self._audience: dict[str, list[asyncio.Event]] = {}
        """By session: an event for each who awaits one of its turns, to be set if it is given up."""
        self._closing = False
        self._stopping = False

    def __contains__(self, session: str) -> bool:
        tended = self._tended.get(session)
        return bool(tended and tended.task and not tended.task.done())

    @property
    def tasks(self) -> list[asyncio.Task[None]]:
        return [tended.task for tended in self._tended.values() if tended.task and not tended.task.done()]

    @property
    def busy(self) -> int:
        """How many sessions it is delivering, or is about to."""
        return sum(tended.woken or not tended.resting for tended in self._tended.values())

    def wake(self, session: str, lease: Lease | None = None) -> None:
        self.failures.pop(session, None)
        tended = self._tended.setdefault(session, _Tended())
        tended.woken = True
        tended.lease = lease or tended.lease
        tended.stirred.set()
        if not tended.task or tended.task.done():  # A loop that ends may cancel one before it has begun.
            tended.task = asyncio.create_task(self._tend(session, tended))

    @contextlib.contextmanager
    def attend(self, session: str, on_failure: asyncio.Event) -> Iterator[None]:
        """For the length of the block, fire the session's timers, and take it over if its holder dies."""
        self._audience.setdefault(session, []).append(on_failure)
        if session not in self and session not in self.failures and not self._closing:
            self.wake(session)
        try:
            yield
        finally:
            self._audience[session].remove(on_failure)
            if not self._audience[session]:
                del self._audience[session]
                if tended := self._tended.get(session):
                    tended.stirred.set()

    async def close(self, *, hurry: bool) -> None:
        """Wait for the work in hand. In a `hurry`, a turn that yields is left to another process."""
        self._closing = True
        self._stopping = self._stopping or hurry
        while running := self.tasks:
            for tended in self._tended.values():
                tended.stirred.set()
            await asyncio.wait(running)

    async def _tend(self, session: str, tended: _Tended) -> None:
        stop_watching = self._runtime.store.watch(session, tended.on_growth)
        try:
            while True:
                lease, seen = tended.lease, tended.head
                tended.woken = False
                tended.lease = None
                delivered = await self._deliver(session, lease)
                tended.seen = delivered.state.position if delivered.state else seen
                if not tended.woken and not await self._rest(session, tended, delivered):
                    return
        except Exception as error:
            self._give_up(session, error)
        finally:
            stop_watching()
            del self._tended[session]
            self.freed.set()

    async def _deliver(self, session: str, lease: Lease | None) -> Delivered:
        # Each delivery here may take over from the last, whose lease a failing store may have kept.
        delivery = f"{self._id}.{os.getpid()}"
        retries = 0
        while True:
            try:
                return await self._worker.deliver(session, delivery, lease=None if retries else lease)
            except Exception as error:
                is_last = retries == MAX_RETRIES or self._stopping
                if is_last or is_permanent(error) or not self._runtime.policy.resume_unasked:
                    raise
            await self._runtime.clock.sleep(RETRY_SECONDS * 2**retries)
            retries += 1

    async def _rest(self, session: str, tended: _Tended, delivered: Delivered) -> bool:
        """Wait until the session is worth another look. False if nobody here needs one."""
        look = delivered.look
        turn = delivered.state and delivered.state.turn
        if look.at is None and not self._runtime.policy.resume_unasked:
            await self._require_progress(session, tended, delivered)
        if look.at is not None and not look.held and look.at <= self._runtime.clock.now():
            return not self._stopping
        unfinished = bool(turn and turn.yielded and look.at)

        def wanted() -> bool:
            return tended.woken or (not self._closing and (unfinished or session in self._audience))

        if not wanted():
            return False
        clock = self._runtime.clock
        # A holder elsewhere may die at any time, and its writes are no reason to look sooner.
        until_due = inf if look.at is None else look.at - clock.now()
        seconds = CLAIM_SECONDS if look.held else until_due
        alarm = asyncio.create_task(clock.sleep(seconds) if seconds < inf else asyncio.Event().wait())
        alarm.add_done_callback(lambda _: tended.stirred.set())
        tended.resting = True
        self.freed.set()
        try:
            while wanted() and not (tended.woken or alarm.done() or (tended.head > tended.seen and not look.held)):
                tended.stirred.clear()
                await tended.stirred.wait()
        finally:
            tended.resting = False
            alarm.cancel()
        return wanted()

    async def _require_progress(self, session: str, tended: _Tended, delivered: Delivered) -> None:
        """Only a resume takes up a turn that was cut or has yielded, so to await it would be to wait for ever."""
        state = delivered.state or await recall.state_of(self._runtime, session)
        if state.turn and (state.turn.cut or state.turn.yielded) and not (tended.woken or state.resume_request):
            raise FxError("The turn was interrupted. Resume it to go on.", code="FX_TURN_INTERRUPTED")

    def _give_up(self, session: str, error: Exception) -> None:
        # The store's message says it all, and the frames would keep the session's conversation in memory.
        self.failures[session] = error.with_traceback(None) if isinstance(error, FxError) else error
        if len(self.failures) > MAX_REMEMBERED_FAILURES:
            del self.failures[next(iter(self.failures))]
        for on_failure in self._audience.get(session, ()):
            on_failure.set()
