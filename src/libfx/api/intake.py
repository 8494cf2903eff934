"""Stores a session's inputs, one at a time and in the order that they were given."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from libfx.api.couriers import Courier
from libfx.core import records as r
from libfx.core.errors import FxError
from libfx.core.messages import Image
from libfx.engine.runtime import Runtime
from libfx.engine.tending import CLAIM_SECONDS
from libfx.stores.base import Lease, Receipt

if TYPE_CHECKING:
    from libfx.api.exports import Seed


class Intake:
    """With `exclusive`, a turn is added only once this process holds its session, so no other runs it."""

    def __init__(self, runtime: Runtime, courier: Courier, seed: "Seed | None", *, exclusive: bool) -> None:
        self.seed = seed
        self._runtime = runtime
        self._courier = courier
        self._exclusive = exclusive
        self._locks: dict[str, tuple[asyncio.Lock, int]] = {}
        """By session: its lock, and how many hold or await that."""

    @contextlib.asynccontextmanager
    async def in_order(self, session: str) -> AsyncIterator[None]:
        """A block that no other input to this session enters meanwhile. They enter in the order that they asked."""
        lock, waiting = self._locks.get(session) or (asyncio.Lock(), 0)
        self._locks[session] = lock, waiting + 1
        try:
            async with lock:
                yield
        finally:
            _, waiting = self._locks.pop(session)
            if waiting > 1:
                self._locks[session] = lock, waiting - 1

    async def store(
        self,
        session: str,
        input: r.Input,
        images: Mapping[str, bytes] = {},
        cancelled: asyncio.Event | None = None,
        origin: Sequence[r.Record] = (),
    ) -> Receipt | None:
        """Call it inside `in_order`. It stores nothing if `cancelled` is set first.

        Only a prompt, a steer or a memo creates a session: for any other input it raises FxSessionNotFoundError.
        A new session begins with `origin`, if that is given.
        """
        runtime = self._runtime
        if cancelled and cancelled.is_set():
            return None
        may_create = self.seed or not (isinstance(input, r.Said) and input.compacts)
        if isinstance(input, r.Said | r.Memo) and may_create and not origin:
            origin = await self._origin(session)
        if isinstance(input, r.Said) and images and not await runtime.store.find_input(session, input.id):
            kept = await runtime.images.put_all(session, input.images, images)
            input = replace(input, content=tuple(kept[b] if isinstance(b, Image) else b for b in input.content))
        lease = await self._claim_if_exclusive(session, cancelled) if isinstance(input, r.Prompt | r.Resume) else None
        try:
            if cancelled and cancelled.is_set():
                return None
            if isinstance(input, r.Said):
                runtime.observer.hook("input", session_id=session, message_id=input.id)
            receipt = await runtime.store.submit(session, input, origin)
            if type(receipt.entry.record) is not type(input):
                raise FxError(f"The message id {input.id} names another kind of input.", code="FX_MESSAGE_ID_IN_USE")
            if lease and not self._courier.runs_here(receipt.agent):
                await self._release(lease)  # Else the worker that gets the wake would have to wait it out.
                lease = None
            held, lease = lease, None  # From here, it is the courier's to release.
            await self._courier.announce(session, input.id, receipt.agent, held)
            return receipt
        finally:
            if lease:
                await self._release(lease)

    async def _release(self, lease: Lease) -> None:
        with contextlib.suppress(FxError):  # Then it lapses instead.
            await self._runtime.store.release(lease, None, self._runtime.clock.now())

    async def _origin(self, session: str) -> list[r.Record]:
        created = r.Created(self._runtime.agent)
        if self.seed is None or await self._runtime.store.describe(session):
            return [created]
        return [created, *await self.seed.plant(self._runtime, session)]

    async def _claim_if_exclusive(self, session: str, cancelled: asyncio.Event | None) -> Lease | None:
        runtime = self._runtime
        while self._exclusive and session not in self._courier.tender and not (cancelled and cancelled.is_set()):
            claimed = await runtime.store.claim(session, runtime.timing.lease, due_only=False)
            if isinstance(claimed, Lease):
                return claimed
            if not claimed.held:
                break
            await runtime.clock.sleep(CLAIM_SECONDS)
        return None
