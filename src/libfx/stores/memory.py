"""Journals that last as long as the process. No method awaits, so each is atomic."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from hashlib import sha256

from libfx.core.clock import Clock
from libfx.core.errors import AgentSessionFailedError, FxFencedError
from libfx.core.records import Created, Entry, Input, Record, Said, TurnStarted
from libfx.core.session_info import SessionInfo, info_after
from libfx.stores.base import Lease, NextLook, OnGrowth, Query, Receipt, first_info, numbered, scope_refusal
from libfx.stores.watchers import Watchers


class _Log:
    def __init__(self, info: SessionInfo) -> None:
        self.info = info
        self.entries: list[Entry] = []
        self.inputs: dict[str, Entry] = {}
        self.turns: list[tuple[int, str]] = []
        self.checkpoint: tuple[int, bytes | None] = 0, None
        self.held_until: float | None = None
        self.delivery: str | None = None
        self.rank = 0


class MemoryStore:
    def __init__(self, clock: Clock | None = None) -> None:
        self._clock = clock or Clock()
        self._logs: dict[str, _Log] = {}
        self._epochs: dict[str, int] = {}
        self._due: dict[str, float] = {}
        self._blobs: dict[str, dict[str, bytes]] = {}
        self._watchers = Watchers()

    async def submit(self, session: str, input: Input, origin: Sequence[Record]) -> Receipt:
        receipt, entries = self._plan_submit(session, input, origin)
        self._add(session, entries)
        return receipt

    async def find_input(self, session: str, id: str) -> Entry | None:
        return log.inputs.get(id) if (log := self._logs.get(session)) else None

    async def claim(
        self, session: str, seconds: float, *, delivery: str | None = None, due_only: bool = True
    ) -> Lease | NextLook:
        if (log := self._logs.get(session)) is None:
            return NextLook(None)
        now = self._clock.now()
        due_at = self._due.get(session)
        if now < (log.held_until or 0) and (delivery is None or delivery != log.delivery):
            return NextLook(log.held_until, held=True, epoch=self._epochs[session], rank=log.rank)
        if due_only and (due_at is None or now < due_at):
            return NextLook(due_at, epoch=self._epochs[session], rank=log.rank)
        self._epochs[session] += 1
        log.held_until = now + seconds
        log.delivery = delivery
        log.rank = 0
        return Lease(session, self._epochs[session])

    async def note_wake(self, session: str, epoch: int, rank: int) -> None:
        if (log := self._logs.get(session)) and self._epochs[session] == epoch:
            log.rank = max(log.rank, rank)

    async def due(self, agent: str, limit: int) -> list[str]:
        now = self._clock.now()
        logs = (self._logs[session] for session, due_at in self._due.items() if due_at <= now)
        free = [log.info.id for log in logs if log.info.agent == agent and (log.held_until or 0) <= now]
        return sorted(free, key=self._due.__getitem__)[:limit]

    async def renew(self, lease: Lease, seconds: float) -> None:
        self._held(lease).held_until = self._clock.now() + seconds

    async def append(self, lease: Lease, after: int, records: Sequence[Record], *, sync: bool) -> list[Entry]:
        log = self._held(lease)
        self._add(lease.session, self._number(len(log.entries), lease.epoch, records))
        return log.entries[after:]

    async def rewrite(self, lease: Lease, entries: Sequence[Entry], blobs: Sequence[str] = ()) -> None:
        log = self._held(lease)
        own = self._blobs.get(lease.session, {})
        for name in [name for name in own if name.startswith(tuple(blobs))]:
            del own[name]
        for entry in entries:
            log.entries[entry.position - 1] = entry
            if isinstance(entry.record, Input):
                log.inputs[entry.record.id] = entry

    async def release(self, lease: Lease, after: int | None, due_at: float | None = None) -> bool:
        log = self._held(lease)
        if after is not None and len(log.entries) > after:
            return False
        log.held_until = None
        log.rank = 0
        if due_at is None:
            self._due.pop(lease.session, None)
        else:
            self._due[lease.session] = due_at
        return True

    async def read(self, session: str, after: int = 0, limit: int | None = None) -> list[Entry]:
        log = self._logs.get(session)
        return log.entries[after : None if limit is None else after + limit] if log else []

    async def skim(self, session: str, kinds: tuple[type[Record], ...]) -> list[Record]:
        return [entry.record for entry in await self.read(session) if isinstance(entry.record, kinds)]

    async def open(self, session: str) -> tuple[bytes | None, list[Entry]]:
        if (log := self._logs.get(session)) is None:
            return None, []
        position, data = log.checkpoint
        return data, log.entries[position:]

    async def save_checkpoint(self, lease: Lease, position: int, data: bytes) -> None:
        self._held(lease).checkpoint = position, data

    async def turn_at(self, session: str, position: int) -> str | None:
        turns = log.turns if (log := self._logs.get(session)) else []
        count = bisect_right(turns, position, key=lambda turn: turn[0])
        return turns[count - 1][1] if count else None

    def watch(self, session: str, on_growth: OnGrowth) -> Callable[[], None]:
        return self._watchers.add(session, on_growth)

    async def remove(self, session: str) -> None:
        for table in (self._logs, self._due, self._blobs):
            table.pop(session, None)
        self._watchers.notify(session, 0)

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
            and (query.parent == info.parent or (query.children and query.parent is None))
            and query.waiting_on in (None, info.waiting_on)
            and (query.before is None or (info.updated_at, info.id) < query.before)
        ]
        return sorted(found, key=lambda info: (info.updated_at, info.id), reverse=True)[: query.limit]

    async def check(self) -> list[str]:
        return []

    async def close(self) -> None:
        pass

    def _held(self, lease: Lease) -> _Log:
        log = self._logs.get(lease.session)
        if log is None or self._epochs[lease.session] != lease.epoch or log.held_until is None:
            raise FxFencedError
        return log

    def _plan_submit(self, session: str, input: Input, origin: Sequence[Record]) -> tuple[Receipt, list[Entry]]:
        """The receipt, and the entries that would make it true."""
        if (log := self._logs.get(session)) is None:
            agent = first_info(session, origin, 0).agent
            entries = self._number(0, 0, [*origin, input])
            return Receipt(entries[-1], repeated=False, agent=agent), entries
        if refusal := scope_refusal(log.info, input):
            raise refusal
        if first := log.inputs.get(input.id):
            return Receipt(first, repeated=True, agent=log.info.agent), []
        if log.info.failure and isinstance(input, Said):
            raise AgentSessionFailedError(log.info.failure)
        entries = self._number(len(log.entries), 0, [input])
        return Receipt(entries[0], repeated=False, agent=log.info.agent), entries

    def _number(self, head: int, epoch: int, records: Sequence[Record]) -> list[Entry]:
        return numbered(head, epoch, self._clock.now(), records)

    def _add(self, session: str, entries: list[Entry]) -> None:
        if not entries:
            return
        if isinstance(created := entries[0].record, Created):
            self._logs[session] = _Log(first_info(session, [created], entries[0].at))
        log = self._logs[session]
        log.entries += entries
        log.info = info_after(log.info, entries)
        for entry in entries:
            self._epochs[session] = max(self._epochs.get(session, 0), entry.epoch)
            if isinstance(entry.record, Input):
                log.inputs[entry.record.id] = entry
                self._due[session] = min(self._due.get(session, entry.at), entry.at)
            elif isinstance(entry.record, TurnStarted):
                log.turns.append((entry.position, entry.record.turn))
        self._watchers.notify(session, len(log.entries), entries)
