"""Sees a session's inputs through, in this process or by following the one that holds it.

A driver exists only while someone here waits on its session, so an idle session costs nothing.
"""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Protocol

from libfx.core import records as r
from libfx.core.errors import FxError, FxFencedError, FxSessionNotFoundError
from libfx.engine.journal import Journal
from libfx.engine.loop import run_until_idle
from libfx.engine.runtime import Runtime
from libfx.stores.base import Lease, Receipt

CLAIM_SECONDS = 0.25


class Reader(Protocol):
    """Reads the journal in order, from just after `cursor`, until it is `done`."""

    cursor: int

    @property
    def done(self) -> bool: ...

    def read(self, entry: r.Entry) -> None: ...

    def end(self, outcome: Exception) -> None: ...


class Driver:
    def __init__(self, runtime: Runtime, session: str, on_idle: Callable[[], object]) -> None:
        self._runtime = runtime
        self._store = runtime.store
        self._session = session
        self._on_idle = on_idle
        self._intake = asyncio.Lock()
        self._senders = 0
        self._readers: list[Reader] = []
        self._published = 0
        self._unclaimed = 0
        """The position of the latest input sent from here, until some holder is sure to see it."""
        self._task: asyncio.Task[None] | None = None
        self.idle = asyncio.Event()

    async def send(
        self, input: r.Input, reader_for: Callable[[Receipt], Reader | None], unless: asyncio.Event | None = None
    ) -> bool:
        """Store an input and have it acted on.

        Nothing is stored, and the answer is false, if `unless` is set first or there is no session to act on.
        """
        self._senders += 1
        try:
            async with self._intake:
                return await self._send(input, reader_for, unless or asyncio.Event())
        finally:
            self._senders -= 1
            self._retire_if_idle()

    async def _send(
        self, input: r.Input, reader_for: Callable[[Receipt], Reader | None], unless: asyncio.Event
    ) -> bool:
        if not isinstance(input, r.Prompt) and not await self._store.describe(self._session):
            return False
        lease = None
        if self._runtime.exclusive and not self._task and not isinstance(input, r.Cancel):
            with contextlib.suppress(FxSessionNotFoundError):
                while not unless.is_set() and not (lease := await self._claim()):
                    await self._runtime.clock.sleep(CLAIM_SECONDS)
        try:
            if unless.is_set():
                return False
            receipt = await self._store.submit(self._session, input, r.Created(self._runtime.agent))
            reader = reader_for(receipt)
            if reader:
                await self._attach(reader, receipt.entry.position if receipt.repeated else 0)
            if not (reader and reader.done):
                self._unclaimed = receipt.entry.position
                self._task, lease = self._task or asyncio.create_task(self._drive(lease)), None
            return True
        finally:
            if lease:
                await self._abandon(lease)

    async def _attach(self, reader: Reader, behind: int) -> None:
        """Bring a reader level with what has been published, and keep it so."""
        while not reader.done and reader.cursor < max(behind, self._published):
            _feed(reader, await self._store.read(self._session, reader.cursor))
        if not reader.done:
            self._readers.append(reader)

    async def _drive(self, lease: Lease | None) -> None:
        try:
            while self._unclaimed > self._published or self._readers:
                self._unclaimed = 0
                if lease := lease or await self._claim():
                    await self._hold(lease)
                    lease = None
                elif self._readers:
                    await self._follow()
        except Exception as error:
            for reader in self._readers:
                reader.end(error)
            self._readers = []
        finally:
            self._task = None
            self._retire_if_idle()

    async def _claim(self) -> Lease | None:
        return await self._store.claim(self._session, self._runtime.lease_seconds)

    async def _hold(self, lease: Lease) -> None:
        journal = Journal(self._store, lease, self._publish)
        stop_watching = self._store.watch(self._session, journal.catch_up)
        renewing = asyncio.create_task(self._renew(journal))
        try:
            await run_until_idle(self._runtime, journal)
        except FxFencedError:
            pass  # Its successor finishes the work, and the readers follow that.
        except BaseException:
            journal.fail(FxError("The session's worker has stopped."))
            await self._abandon(lease)
            raise
        finally:
            renewing.cancel()
            stop_watching()

    async def _renew(self, journal: Journal) -> None:
        seconds = self._runtime.lease_seconds
        try:
            while True:
                await self._runtime.clock.sleep(seconds / 3)
                await self._store.renew(journal.lease, seconds)
        except Exception as error:
            journal.fail(error)

    async def _abandon(self, lease: Lease) -> None:
        with contextlib.suppress(FxError):  # Then the lease lapses instead.
            await self._store.release(lease, None)

    async def _follow(self) -> None:
        """Read what another holder has written, and wait for more. Not for long, since it may have died."""
        grown = asyncio.Event()
        stop_watching = self._store.watch(self._session, lambda _: grown.set())
        try:
            self._publish(await self._store.read(self._session, min(reader.cursor for reader in self._readers)))
            if self._readers:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(grown.wait(), CLAIM_SECONDS)
        finally:
            stop_watching()

    def _publish(self, entries: list[r.Entry]) -> None:
        if entries:
            self._published = max(self._published, entries[-1].position)
            for reader in self._readers:
                _feed(reader, entries)
            self._readers = [reader for reader in self._readers if not reader.done]

    def _retire_if_idle(self) -> None:
        if not self._senders and not self._task:
            self._on_idle()
            self.idle.set()


def _feed(reader: Reader, entries: list[r.Entry]) -> None:
    for entry in entries:
        if entry.position == reader.cursor + 1 and not reader.done:
            reader.cursor = entry.position
            reader.read(entry)
