"""Follows a journal as it grows, from any process."""

import asyncio
from collections.abc import Sequence
from typing import Self

from libfx.core import records as r
from libfx.core.conversation import placed_input
from libfx.core.errors import FxSessionNotFoundError
from libfx.core.events import Event
from libfx.core.projection import Projector
from libfx.core.state import OUTPUT_TOOL
from libfx.engine import recall
from libfx.engine.hold import is_permanent
from libfx.engine.runtime import Runtime

PAGE = 256
MAX_RETRIES = 5
RETRY_SECONDS = 0.05


class Tail:
    """Entries written in this process come straight to it. A reader that falls a page behind rereads them.

    A reader of one turn gives the `input` that asked for it. One that is `patient` wants only the
    outcome, so it is not woken for each reply on the way, and hears of no call but the one that gives an output.
    """

    def __init__(
        self, runtime: Runtime, session: str, cursor: int, input: r.Entry | None = None, *, patient: bool = False
    ) -> None:
        self.grown = asyncio.Event()
        self._runtime = runtime
        self._session = session
        self._cursor = cursor
        self._patient = patient
        self._projector = Projector(session)
        self._needs_turn = input is None and cursor > 0
        self._buffer: list[r.Entry] = []
        self._behind = True
        """The store may hold entries that the buffer does not."""
        self._landmark = input
        """The latest entry known to be stored. If it is gone, the session was removed, even if its id is in use."""

    def __enter__(self) -> Self:
        self._stop_watching = self._runtime.store.watch(self._session, self._on_growth)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_watching()
        del self._stop_watching  # It refers back to this, which would leave both to the cycle collector.

    async def take(self) -> list[Event]:
        """The next events, or none if there are none yet. `grown` is set when it is worth asking again."""
        self.grown.clear()
        events: list[Event] = []
        retries = 0
        while not events and (self._buffer or self._behind):
            try:
                events = await self._project()
            except Exception as error:
                self._behind = True
                retries += 1
                if retries > MAX_RETRIES or is_permanent(error) or isinstance(error, FxSessionNotFoundError):
                    raise
                await self._runtime.clock.sleep(RETRY_SECONDS * 2**retries)
        return events

    async def _project(self) -> list[Event]:
        store, projector = self._runtime.store, self._projector
        entries = [entry for entry in self._buffer if entry.position > self._cursor]
        self._buffer = []
        if self._behind or (entries and entries[0].position != self._cursor + 1):
            entries = await self._read()
        if not entries:
            return []
        if self._needs_turn:
            projector.turn = await store.turn_at(self._session, self._cursor) or ""
            self._needs_turn = False
        rare = [entry.record for entry in entries if type(entry.record) not in r.ROUTINE]
        stored = {record.id for record in rare if isinstance(record, r.Said)}
        placed = filter(None, map(placed_input, rare))
        if earlier := [id for id in placed if id not in stored and not projector.knows(id)]:
            projector.learn(await recall.inputs(store, self._session, earlier))
        self._cursor += len(entries)
        if not self._landmark or self._landmark.position < self._cursor:
            self._landmark = entries[-1]
        shown = filter(_bears_on_outcome, entries) if self._patient else entries
        return [event for entry in shown if (event := projector.project(entry))]

    async def _read(self) -> list[r.Entry]:
        """The next page from the store. The read starts early enough to see that the landmark is still there."""
        landmark = self._landmark
        self._behind = False
        after = min(self._cursor, landmark.position - 1) if landmark else max(self._cursor - 1, 0)
        entries = await self._runtime.store.read(self._session, after, PAGE)
        if entries and not landmark:  # Even a reader that is up to date needs one.
            self._landmark = entries[0]
        more = len(entries) == PAGE
        reached = not more or (landmark and landmark.position <= entries[-1].position)
        if landmark and reached and landmark.stamp not in (entry.stamp for entry in entries):
            raise FxSessionNotFoundError(self._session)
        self._behind = self._behind or more
        return entries[self._cursor - after :]

    def _on_growth(self, head: int, entries: Sequence[r.Entry]) -> None:
        last = self._buffer[-1].position if self._buffer else None
        if entries and len(self._buffer) < PAGE and last in (None, entries[0].position - 1):
            self._buffer += entries
            if self._patient and len(self._buffer) < PAGE and {type(each.record) for each in entries} <= r.ROUTINE:
                return
        elif head != (last or self._cursor):
            self._behind = True
        self.grown.set()


def _bears_on_outcome(entry: r.Entry) -> bool:
    record = entry.record
    if type(record) is r.CallRequested or type(record) is r.CallEnded:
        return record.name == OUTPUT_TOOL
    return type(record) not in (r.CallStarted, r.CallPrinted, r.ReasoningWritten)
