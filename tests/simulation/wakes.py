"""A queue that delivers each wake at least once, to any worker."""

import asyncio
import itertools
from types import SimpleNamespace

from simulation.plan import MAX_DURATION

VISIBILITY = MAX_DURATION + 0.2
RETRY = 0.2


class Queue:
    def __init__(self, cluster):
        self.pending = 0
        self._cluster = cluster
        self._ids = itertools.count(1)

    def backend(self, process):
        async def enqueue(wake, delay):
            await self._cluster.network.request(process, "enqueue", lambda: self._add(wake, delay))

        return SimpleNamespace(enqueue=enqueue)

    def _add(self, wake, delay):
        cluster, id = self._cluster, f"q{next(self._ids)}"
        delays = [delay]
        if cluster.random.random() < cluster.network.weather.duplicate_wakes:
            delays.append(cluster.random.uniform(0, delay + 0.3))
        for delay in delays:
            self.pending += 1
            cluster.outside.create_task(self._deliver(wake, id, delay))

    async def _deliver(self, wake, id, delay):
        """A message comes again if its handler raises, dies or is slow to acknowledge it."""
        await asyncio.sleep(delay)
        while True:
            worker = self._cluster.any_worker()
            self._cluster.history.note("queue", id, "for", wake["sessionId"], "goes to", worker.process.name)
            try:
                async with asyncio.timeout(VISIBILITY):
                    await worker.handle(wake, id)
                break
            except Exception:
                await asyncio.sleep(RETRY)
        self.pending -= 1
