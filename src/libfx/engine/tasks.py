"""Small things that asyncio leaves to its users."""

import asyncio
import weakref
from collections import deque
from collections.abc import Awaitable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

WAKES_AT_ONCE = 4
WAKES_PER_SECOND = 1000


class Tasks:
    """Keeps tasks alive until they end. Their errors are for whoever awaits them, if anyone does."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        try:
            task = asyncio.get_running_loop().create_task(work)
        except RuntimeError:
            work.close()
            raise RuntimeError("This needs a running event loop. Without one, use libfx.sync.") from None
        self._running.add(task)
        task.add_done_callback(self._forget)
        return task

    async def finish(self) -> None:
        while self._running:
            await asyncio.wait(self._running)

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled():
            task.exception()


class Errands(Tasks):
    """Tasks that callers await. One that is abandoned raises an error, since its caller was not cancelled."""

    def __init__(self) -> None:
        super().__init__()
        self._error: Exception | None = None

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        try:
            task = super().spawn(self._run(work))
        except RuntimeError:
            work.close()
            raise
        task.add_done_callback(lambda _: work.close())  # It may be cancelled before it has begun.
        return task

    def abandon(self, error: Exception) -> None:
        self._error = error
        for task in self._running:
            task.get_loop().call_soon(task.cancel)  # By then it has begun.

    async def _run(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return await work
        except asyncio.CancelledError:
            if self._error:
                raise self._error from None
            raise


class Pacer:
    """Wakes an event loop's waiting tasks in order, a few each time the loop comes round.

    One commit ends the wait of many sessions. Woken together, they would stall the host's other work, and each would
    build its next request before any was answered, leaving all of them for the garbage collector to walk.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._busy = False
        """It has woken a task since the loop last came round."""

    @staticmethod
    def of(loop: asyncio.AbstractEventLoop) -> "Pacer":
        return _pacers.get(id(loop)) or _pacers.setdefault(id(loop), Pacer(loop))

    def wake(self, waiter: asyncio.Future[None]) -> None:
        self._waiting.append(waiter)
        if not self._busy:
            self._wake_some(self._loop.time())

    def _wake_some(self, last_time: float) -> None:
        """Wake this round's share, and come back in the next round. It stops at the first that has none to wake."""
        self._busy = bool(self._waiting)
        if not self._busy:
            return
        now = self._loop.time()
        self._loop.call_soon(self._wake_some, now)
        # A loop that the host keeps busy comes round seldom, so more are woken each time.
        share = WAKES_AT_ONCE + int((now - last_time) * WAKES_PER_SECOND)
        for _ in range(min(share, len(self._waiting))):
            waiter = self._waiting.popleft()
            if not waiter.done():
                waiter.set_result(None)


_pacers: weakref.WeakValueDictionary[int, Pacer] = weakref.WeakValueDictionary()
"""By their loop's id. Waiters refer to their loop, so a weak key would keep one that had ended with some left."""


async def first_of(*waits: Awaitable[object]) -> None:
    """Return when one has ended, well or badly, and cancel the rest."""
    tasks = [asyncio.ensure_future(wait) for wait in waits]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
