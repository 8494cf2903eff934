"""Time, as something that is passed in."""

import asyncio
import time


class Clock:
    """The real clock. Tests of leases and retries pass a subclass, and so never sleep."""

    def now(self) -> float:
        """Seconds since the epoch."""
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
