"""The real memory store as a database that processes share, with a disk that keeps only what was synced."""

from libfx.core import records as r
from libfx.stores.base import Lease
from libfx.stores.memory import MemoryStore
from simulation.network import WRITES
from simulation.scheduler import VirtualClock


class Database:
    def __init__(self, clock, network, history):
        self.network = network
        self.watchers = []
        self.holders = {}
        """Each session's latest lease, and the process that got it."""
        self.synced = {}
        """The last position of each session that is sure to be on the disk."""
        self._clock = clock
        self._history = history
        self._store = MemoryStore(clock)
        self._writes = []
        self._synced_writes = 0
        self._heads = {}

    def peek(self, method, *args, **options):
        return _at_once(getattr(self._store, method)(*args, **options))

    def apply(self, process, method, args, options):
        result = self.peek(method, *args, **options)
        if method in WRITES:
            self._writes.append((self._clock.time, method, args, options))
            self._observe(process, method, args, result)
        if method in ("submit", "append"):
            self._announce(process, args[0] if method == "submit" else args[0].session)
        if method == "submit" or options.get("sync"):
            self._synced_writes, self.synced = len(self._writes), dict(self._heads)
        return result

    def lose_power(self, random):
        """Start again from the writes that were synced, and perhaps a few more."""
        kept = random.choice([self._synced_writes, random.randint(self._synced_writes, len(self._writes))])
        del self._writes[kept:]
        self._store = MemoryStore(then := VirtualClock())
        for then.time, method, args, options in self._writes:
            self.peek(method, *args, **options)
        then.now = self._clock.now
        self._heads = {session: len(self.peek("read", session)) for session in self._heads}
        self._synced_writes, self.synced = kept, dict(self._heads)
        self._history.note("store", "kept", self._heads)

    def _observe(self, process, method, args, result):
        history = self._history
        if isinstance(result, Lease):
            self.holders[result.session] = result, process
            history.note(process.name, "claims", result.session, "at epoch", result.epoch)
        elif method == "append" and args[2]:
            history.appends.append((args[0], self.holders[args[0].session][0]))
        elif method == "release" and result:
            history.note(process.name, "releases", args[0].session)
        elif method == "submit" and not result.repeated:
            session, input = args[:2]
            images = input.images if isinstance(input, r.Said) else ()
            missing = [image for image in images if not self.peek("get_blob", session, image.sha256)]
            history.submits.append((process, self._clock.time, missing))

    def _announce(self, writer, session):
        """The writer's own process hears what was added. Others hear later, and only that something was."""
        if not (entries := self.peek("read", session, self._heads.get(session, 0))):
            return
        head = self._heads[session] = entries[-1].position
        self._history.note(writer.name, "writes", session, *entries)
        for process, watched, on_growth in self.watchers:
            if watched == session and process is writer:
                process.call_later(self.network.latency(), on_growth, head, entries)
            elif watched == session:
                process.call_later(10 * self.network.latency(), on_growth, head, ())


class Connection:
    """One process's `Store`."""

    def __init__(self, database, process):
        self._database = database
        self._process = process

    def __getattr__(self, method):
        def call(*args, **options):
            database, process = self._database, self._process
            return database.network.request(process, method, lambda: database.apply(process, method, args, options))

        return call

    def watch(self, session, on_growth):
        watchers = self._database.watchers
        watchers.append(watcher := (self._process, session, lambda *news: watcher in watchers and on_growth(*news)))
        return lambda: watchers.remove(watcher)

    async def close(self):
        pass


def _at_once(call):
    try:
        call.send(None)
    except StopIteration as done:
        return done.value
    raise AssertionError("a method of the memory store awaited")
