"""Holds a session for one delivery: keeps its lease, watches its deadline, and runs the loop."""

import asyncio
import contextlib
from math import inf

from libfx.core.errors import FxError, FxJournalInvalidError, FxJournalVersionError
from libfx.core.steps import Shift
from libfx.engine.loop import Loop
from libfx.engine.runtime import Runtime, Timing
from libfx.stores.base import Lease

CUT_OFF_SECONDS = 2
DAMAGED_RETRY_SECONDS = 60


def lease_seconds(timing: Timing, left: float) -> float:
    """A lease never outlasts the deadline. If the queue keeps the leases, it lasts exactly until then."""
    return left if timing.queue_leases and left < inf else min(timing.lease, left)


def is_permanent(error: BaseException) -> bool:
    return isinstance(error, FxJournalInvalidError | FxJournalVersionError)


class Hold:
    def __init__(self, runtime: Runtime, lease: Lease, deadline: float) -> None:
        self.loop = Loop(runtime, lease, Shift())
        self.ended = asyncio.Event()
        self._runtime = runtime
        self._lease = lease
        self._deadline = deadline
        self._chores: list[asyncio.Task[None]] = []

    async def run(self) -> float | None:
        """Returns when the released session is next due."""
        runtime, journal = self._runtime, self.loop.journal
        self._chores.append(asyncio.create_task(self._renew()))
        self._end_by(self._deadline, runtime.timing.reserve_of(self._deadline - runtime.clock.now()))
        try:
            await journal.load()
            stop_watching = runtime.store.watch(self._lease.session, journal.catch_up)
            try:
                with runtime.observer.span("hold", session_id=journal.session):
                    due_at = await self.loop.run()
                journal.set_aside()
                return due_at
            finally:
                stop_watching()
        except BaseException as error:
            journal.fail(FxError("The session's worker has stopped."))
            with contextlib.suppress(Exception):  # Then the lease lapses instead.
                pause = DAMAGED_RETRY_SECONDS if is_permanent(error) else 0
                await runtime.store.release(self._lease, None, runtime.clock.now() + pause)
            raise
        finally:
            self.ended.set()
            if self.loop.minder:
                self.loop.minder.close()
            while self._chores:  # One that was kept would refer back here, and keep the conversation in memory.
                self._chores.pop().cancel()

    def close_by(self, deadline: float, reserve: float) -> None:
        self.loop.closing = True
        self._end_by(deadline, reserve)

    def _end_by(self, deadline: float, reserve: float) -> None:
        """Yield inside the reserve, and cut off whatever is still running just before the deadline."""
        shift = self.loop.shift
        margin = min(CUT_OFF_SECONDS, reserve / 2)
        if deadline - margin < shift.cut_off_at:
            self.loop.shift = Shift(min(deadline - reserve, shift.yield_at), deadline - margin)
            self._chores.append(asyncio.create_task(self._cut_off(deadline - margin, margin / 2)))

    def hand_off(self) -> None:
        """Stop now, and leave the turn to another holder."""
        self.loop.shift = Shift(0, 0)
        self.loop.cut_off(CUT_OFF_SECONDS)

    async def _cut_off(self, at: float, grace: float) -> None:
        await self._runtime.clock.sleep(max(at - self._runtime.clock.now(), 0))
        self.loop.cut_off(grace)

    async def _renew(self) -> None:
        clock, timing = self._runtime.clock, self._runtime.timing

        async def renew() -> None:
            await self._runtime.store.renew(self._lease, lease_seconds(timing, self._deadline - clock.now()))

        try:
            # Once a lease reaches the deadline, there is nothing to renew.
            while (left := self._deadline - clock.now()) > lease_seconds(timing, left):
                await clock.sleep(timing.lease / 3)
                await self.loop.journal.with_room(renew)
        except Exception as error:
            self.loop.journal.fail(error)
