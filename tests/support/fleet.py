"""Several workers on one store, with a clock and a queue that a test moves by hand."""

import asyncio
import contextlib

import libfx
from libfx.api.durability import Deployment
from libfx.engine.runtime import Timing
from libfx.host import HostOptions
from libfx.stores.memory import MemoryStore
from support.clocks import ManualClock
from support.sdk import scripted


class FaultyStore(MemoryStore):
    """The methods named in `broken` fail."""

    def __init__(self, clock):
        super().__init__(clock)
        self.broken, self.renewals = set(), []

    def _check(self, method):
        if method in self.broken:
            raise libfx.FxStoreError(f"{method} is down")

    async def due(self, *arguments):
        self._check("due")
        return await super().due(*arguments)

    async def append(self, *arguments, **options):
        self._check("append")
        return await super().append(*arguments, **options)

    async def release(self, *arguments):
        self._check("release")
        return await super().release(*arguments)

    async def renew(self, lease, seconds):
        self.renewals.append((self._clock.now(), seconds))
        await super().renew(lease, seconds)


class Queue(list):
    """Holds `(wake, delay)`. Like many queues, it is falsy when empty."""

    async def enqueue(self, wake, delay):
        self.append((wake, delay))


class Fleet(contextlib.AsyncExitStack):
    """With `queued`, the options are those of `world`. Each agent acts as a process of its own."""

    def __init__(self, *, queued=True, **options):
        super().__init__()
        self.clock, self.queue, self.events = ManualClock(), Queue(), []
        self.store, self.start = FaultyStore(self.clock), self.clock.now()
        self._queued, self._options = queued, options
        self._base = libfx.Durability(Deployment(self.store))

    def durability(self):
        if self._queued:
            return libfx.world(self.queue, self._base, **self._options)
        return libfx.Durability(Deployment(self.store, Timing(**self._options)))

    def agent(self, answers, *tools, durability=None, exclusive=False, **options):
        host = HostOptions(clock=self.clock, exclusive=exclusive)
        options |= {"tools": tools, "on_event": self.events.append, "host": host}
        agent, model = scripted(answers, durability or self.durability(), **options)
        self.push_async_callback(self._close, agent)
        return agent, model

    async def _close(self, agent):
        """Even if a failed test has left a step hanging."""
        closing = asyncio.create_task(agent.close(timeout=0))
        while not closing.done():
            self.clock.advance(1)
            await asyncio.wait([closing], timeout=0.01)
        closing.result()

    async def deliver(self, agent, wake=None, **options):
        """Start on a wake, by default the oldest, and return the handler's task once it has gone as far as it can."""
        task = asyncio.ensure_future(agent.wake_handler()(wake or self.queue.pop(0)[0], **options))
        await settle()
        return task

    async def pass_time(self, seconds):
        for _ in range(seconds):
            self.clock.advance(1)
            await settle(20)
        await settle()

    def seen(self, type, field):
        return [getattr(event, field) for event in self.events if event.type == type]

    async def epochs(self, session="s"):
        return [entry.epoch for entry in await self.store.read(session) if entry.epoch]


async def settle(rounds=200):
    """Nothing on a memory store waits for real time, so turning the loop is enough."""
    for _ in range(rounds):
        await asyncio.sleep(0)


async def types_in(turn):
    return [event.type async for event in turn.lines()]
