"""Journals that last as long as the process. No method awaits, so each is atomic."""

from collections.abc import Callable, Sequence
from hashlib import sha256

from libfx.core.clock import Clock
from libfx.core.errors import FxFencedError, FxSessionNotFoundError
from libfx.core.records import Created, Entry, Input, Record
from libfx.core.summary import SessionInfo, summarize
from libfx.stores.base import Lease, Query, Receipt
from libfx.stores.watchers import Watchers


class _Log:
    def __init__(self, info: SessionInfo) -> None:
        self.info = info
        self.entries: list[Entry] = []
        self.inputs: dict[str, Entry] = {}
        self.epoch = 0
        self.held_until: float | None = None


class MemoryStore:
    def __init__(self, clock: Clock | None = None) -> None:
        self._clock = clock or Clock()
        self._logs: dict[str, _Log] = {}
        self._blobs: dict[str, dict[str, bytes]] = {}
        self._watchers = Watchers()

    async def submit(self, session: str, input: Input, origin: Created) -> Receipt:
        if (log := self._logs.get(session)) is None:
            now = self._clock.now()
            log = self._logs[session] = _Log(SessionInfo(session, origin.agent, origin.parent, now, now))
            self._add(log, 0, [origin])
        if first := log.inputs.get(input.id):
            return Receipt(first, repeated=True)
        [entry] = self._add(log, 0, [input])
        log.inputs[input.id] = entry
        return Receipt(entry, repeated=False)

    async def claim(self, session: str, seconds: float) -> Lease | None:
        if (log := self._logs.get(session)) is None:
            raise FxSessionNotFoundError(session)
        now = self._clock.now()
        if log.held_until is not None and now < log.held_until:
            return None
        log.epoch += 1
        log.held_until = now + seconds
        return Lease(session, log.epoch)

    async def renew(self, lease: Lease, seconds: float) -> None:
        self._held(lease).held_until = self._clock.now() + seconds

    async def append(self, lease: Lease, after: int, records: Sequence[Record], *, sync: bool) -> list[Entry]:
        log = self._held(lease)
        self._add(log, lease.epoch, records)
        return log.entries[after:]

    async def release(self, lease: Lease, after: int | None) -> bool:
        log = self._held(lease)
        if after is not None and len(log.entries) > after:
            return False
        log.held_until = None
        return True

    async def read(self, session: str, after: int = 0, limit: int | None = None) -> list[Entry]:
        log = self._logs.get(session)
        return log.entries[after : None if limit is None else after + limit] if log else []

    def watch(self, session: str, on_head: Callable[[int], None]) -> Callable[[], None]:
        return self._watchers.add(session, on_head)

    async def put_blob(self, session: str, data: bytes) -> str:
        name = sha256(data).hexdigest()
        self._blobs.setdefault(session, {})[name] = data
        return name

    async def get_blob(self, session: str, name: str) -> bytes | None:
        return next((data for key, data in self._blobs.get(session, {}).items() if key.startswith(name)), None)

    async def describe(self, session: str) -> SessionInfo | None:
        return log.info if (log := self._logs.get(session)) else None

    async def sessions(self, query: Query) -> list[SessionInfo]:
        found = [
            info
            for info in (log.info for log in self._logs.values())
            if query.agent in (None, info.agent)
            and query.scope in (None, info.scope)
            and query.parent in (None, info.parent)
            and query.waiting_on in (None, info.waiting_on)
            and (query.before is None or (info.updated_at, info.id) < query.before)
        ]
        return sorted(found, key=lambda info: (info.updated_at, info.id), reverse=True)[: query.limit]

    async def check(self) -> list[str]:
        return []

    async def close(self) -> None:
        pass

    def _held(self, lease: Lease) -> _Log:
        log = self._logs[lease.session]
        if log.epoch != lease.epoch or log.held_until is None:
            raise FxFencedError(lease.session)
        return log

    def _add(self, log: _Log, epoch: int, records: Sequence[Record]) -> list[Entry]:
        now, first = self._clock.now(), len(log.entries) + 1
        entries = [Entry(position, epoch, now, record) for position, record in enumerate(records, first)]
        log.entries += entries
        log.info = summarize(log.info, entries)
        self._watchers.notify(log.info.id, len(log.entries))
        return entries
