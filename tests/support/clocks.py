import asyncio

from libfx.core.clock import Clock


class ManualClock(Clock):
    """Moves only when a test says so."""

    def __init__(self):
        self.time = 1_000_000.0
        self.sleepers = []

    def now(self):
        return self.time

    async def sleep(self, seconds):
        sleeper = self.time + seconds, asyncio.Event()
        self.sleepers.append(sleeper)
        try:
            await sleeper[1].wait()
        finally:
            self.sleepers.remove(sleeper)

    def advance(self, seconds, *, wake=True):
        """Without `wake`, time passes as it does for a frozen process."""
        self.time += seconds
        for due, woken in self.sleepers:
            if wake and due <= self.time:
                woken.set()
