"""An application on SQLite that is stopped and started again, with a clock that a test moves."""

import asyncio
import contextlib

import libfx
from libfx.api.durability import Deployment
from libfx.host import HostOptions
from libfx.stores.base import Lease
from libfx.stores.sqlite.store import SqliteStore
from support.clocks import ManualClock
from support.sdk import results_seen


class _Clock(ManualClock):
    async def sleep(self, seconds):
        """The pauses between retries pass by themselves."""
        await (asyncio.sleep(0.001) if seconds < 1 else super().sleep(seconds))


class App:
    """Its runs share only the folder, the clock and the model's script."""

    def __init__(self, folder, answers, **options):
        self.clock, self.model, self.options = _Clock(), libfx.ScriptedModel(answers), options
        self._folder = str(folder)

    @property
    def results(self):
        return results_seen(self.model)

    def agent(self, **options):
        self.store = SqliteStore(self._folder, self.clock)
        options |= {"durability": libfx.Durability(Deployment(self.store)), "host": HostOptions(clock=self.clock)}
        return libfx.create_agent(model=self.model, **self.options | options)

    @contextlib.asynccontextmanager
    async def run(self, **options):
        """On leaving, the session has gone as far as it can."""
        async with self.agent(**options) as agent:
            yield agent.session("s")

    def front_end(self):
        """Stores inputs and runs nothing, so that a test decides their order."""
        return self.run(name="front")

    async def start(self, **options):
        """Prompt, and stop when the turn waits or ends. Returns the snapshot."""
        async with self.run() as session:
            await session.prompt("Go.", **options).accepted
        return await self.snapshot()

    async def snapshot(self):
        async with self.run() as session:
            return await session.snapshot()

    async def finish(self, **options):
        async with self.run(**options) as session:
            return await session.resume().result

    async def look(self):
        """Be a worker that looks at the session, and does what is due."""
        async with self.run() as session:
            await session.resume().accepted
        return await self.snapshot()

    async def events(self, *types):
        last = (await self.snapshot()).cursor
        async with self.run() as session:
            stream = session.stream()
        events = [event async for event in stream]
        return [event for event in events if event.type in types and event.cursor <= last]

    async def assert_parked(self, waiting_on):
        """Let a turn reach its wait, and see that it holds neither a task nor a lease there."""
        before = asyncio.all_tasks()
        async with self.agent() as agent:
            await agent.session("s").prompt("Go.").accepted
            while asyncio.all_tasks() - before:
                await asyncio.sleep(0.005)
            assert [info.id for info in await agent.list_sessions(waiting_on=waiting_on)] == ["s"]
            assert await self.store.due("default", 1) == []
            other = SqliteStore(self._folder, self.clock)
            look = await other.claim("s", 15)
            await other.close()
            assert not isinstance(look, Lease) and not look.held
            snapshot = await agent.session("s").snapshot()
        assert (snapshot.status, snapshot.waiting_on) == ("waiting", waiting_on)
        return snapshot
