"""Stand-ins for processes that share one store, each of which can be watched, paused or killed."""

import asyncio
from typing import NamedTuple

import libfx
from libfx.api.durability import Deployment, opened
from libfx.stores.memory import MemoryStore
from libfx.stores.sqlite.store import SqliteStore


def sharing(kind, folder):
    """A function that gives a new process on the same store each time."""
    memory = MemoryStore()
    return lambda: Process(memory if kind == "memory" else SqliteStore(str(folder)))


class Pause:
    def __init__(self):
        self.reached, self.go = asyncio.Event(), asyncio.Event()

    async def wait(self):
        self.reached.set()
        await self.go.wait()


class Operation(NamedTuple):
    name: str
    arguments: tuple
    options: dict
    result: object


class Process(libfx.Durability):
    """Give it to an agent as its durability. `done` lists what the agent has asked of the store."""

    def __init__(self, store):
        super().__init__(Deployment(_Tapped(self)))
        self.store = store
        self.done = []
        self.dead = asyncio.Event()
        self.intercept = {}
        """By operation: an async function that is called in its place, with the real one and its arguments."""

    def results(self, name):
        return [operation.result for operation in self.done if operation.name == name]

    def pause_before(self, name, kind=None):
        """Hold an operation up. With `kind`, only one that writes such a record."""
        pause = Pause()

        async def paused(real, *arguments, **options):
            if kind is None or holds(arguments[2], kind):
                await pause.wait()
            return await real(*arguments, **options)

        self.intercept[name] = paused
        return pause

    def die_at(self, kind, *, stored):
        """Die at the write of such a record, which is `stored` or not. What precedes it in that write is kept."""

        async def append(real, lease, after, records, sync):
            if not holds(records, kind):
                return await real(lease, after, records, sync=sync)
            index = next(n for n, record in enumerate(records) if holds([record], kind))
            await real(lease, after, records[: index + stored], sync=sync)
            await self.store.release(lease, None, 0)
            self.dead.set()
            raise _death()

        self.intercept["append"] = append

    async def records(self, session="s"):
        async with opened(self):
            return [entry.record for entry in await self.store.read(session)]


def holds(records, kind):
    return any(type(record).__name__ == kind for record in records)


def _death():
    return libfx.FxJournalInvalidError("This process is dead.")  # No worker tries again after this one.


class _Tapped:
    def __init__(self, process):
        self._process = process

    def __getattr__(self, name):
        process = self._process
        real = getattr(process.store, name)
        if name in ("close", "watch") or not callable(real):
            return real

        async def tapped(*arguments, **options):
            if process.dead.is_set():
                raise _death()
            instead = process.intercept.get(name)
            result = await (instead(real, *arguments, **options) if instead else real(*arguments, **options))
            process.done.append(Operation(name, arguments, options, result))
            return result

        return tapped
