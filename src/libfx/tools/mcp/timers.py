"""Time limits that stand still while a person is being asked something."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator


class Timers:
    def __init__(self) -> None:
        self._running: dict[asyncio.Timeout, float] = {}
        self._pauses = 0

    @contextlib.asynccontextmanager
    async def limit(self, seconds: float) -> AsyncIterator[Callable[[], None]]:
        """Raises TimeoutError. It yields a function that starts the time again."""
        async with asyncio.timeout(None) as timer:
            self._running[timer] = seconds
            try:
                self._restart(timer)
                yield lambda: self._restart(timer)
            finally:
                del self._running[timer]

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._pause(+1)
        try:
            yield
        finally:
            self._pause(-1)

    def _pause(self, change: int) -> None:
        self._pauses += change
        for timer in self._running:
            self._restart(timer)

    def _restart(self, timer: asyncio.Timeout) -> None:
        if timer in self._running and not timer.expired():
            timer.reschedule(None if self._pauses else asyncio.get_running_loop().time() + self._running[timer])
