"""Delivery by way of an application's queue.

A wake is acknowledged only once another is queued for whatever work is left. The new one has a higher rank, and the
store notes the highest rank that is in the queue. A wake with a lower one queues no successor, so duplicates die out
and a waiting session keeps one.
"""

import contextlib
import random
from collections.abc import Iterator
from math import inf
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from libfx.api.durability import Deployment
from libfx.core.errors import FxError
from libfx.engine.runtime import Runtime
from libfx.engine.tasks import Errands
from libfx.engine.worker import Worker
from libfx.tools.callbacks import call_off_loop

BACKSTOP_SECONDS = 5


class Wake(Struct, frozen=True, rename="camel", omit_defaults=True):
    input_id: str
    session_id: str
    agent: str
    store: str
    rank: Annotated[int, Meta(ge=0, lt=1 << 62)] = 0


def read_wake(message: object) -> Wake:
    """From a dict or from JSON. Raises ValueError."""
    try:
        text = message if isinstance(message, str | bytes | bytearray | memoryview) else msgspec.json.encode(message)
        return msgspec.json.decode(text, type=Wake, strict=False)
    except (msgspec.MsgspecError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"The wake is malformed: {error}") from None


class Wakes:
    """One agent's end of the queue."""

    def __init__(self, runtime: Runtime, deployment: Deployment, worker: Worker, deliveries: Errands) -> None:
        self.deliveries = deliveries
        self._runtime = runtime
        self._deployment = deployment
        self._worker = worker

    async def send(self, session: str, input: str, owner: str) -> None:
        wake = Wake(input, session, owner, self._deployment.name)
        timing = self._runtime.timing
        if self._deployment.run_in_request and owner == self._runtime.agent:
            await self._enqueue(wake, (timing.max_duration or timing.lease) + BACKSTOP_SECONDS)
            self.deliveries.spawn(self._deliver(wake, None, inf))  # If it fails, the backstop takes over.
        else:
            await self._enqueue(wake, 0)

    async def receive(self, wake: Wake, delivery: str | None, deadline: float) -> None:
        """Raises if the wake must be delivered again."""
        store, timing = self._runtime.store, self._runtime.timing
        with self._reported(wake.session_id):
            info = await store.describe(wake.session_id)
            stored = info and info.agent == wake.agent and await store.find_input(wake.session_id, wake.input_id)
            if not stored:
                return self.refuse(wake.session_id, "The wake names no stored input of this agent.")
            self._check_time(deadline - self._runtime.clock.now())
        # Where leases are renewed, a second delivery is no sign that the first has died.
        by_queue = timing.queue_leases and (timing.max_duration or deadline) < inf
        return await self._deliver(wake, delivery if by_queue else None, deadline)

    def refuse(self, session: str | None, reason: str) -> None:
        self._runtime.observer.event("session.refused", session_id=session, reason=reason)

    def _check_time(self, left: float) -> None:
        """A delivery that could only yield would queue another like it, for ever."""
        if left == inf:
            return
        reserve = self._runtime.timing.reserve_of(max(left, 0))
        if left <= reserve:
            raise FxError(
                f"This delivery has {max(left, 0):.3g} s left and its reserve is {reserve:.3g} s, so it can do nothing."
                " Give it longer, or lower reserve. A deadline is in seconds since the epoch.",
                code="FX_DEADLINE_TOO_NEAR",
            )

    async def _deliver(self, wake: Wake, delivery: str | None, deadline: float) -> None:
        look = (await self._worker.deliver(wake.session_id, delivery, deadline=deadline)).look
        if look.at is None or self._deployment.backend is None or wake.rank < look.rank:
            return
        # Duplicates tend to come together, before any is noted. A random step gives their successors different ranks.
        wake = replace(wake, rank=wake.rank + int(random.uniform(1, 1 << 20)))
        await self._enqueue(wake, max(look.at - self._runtime.clock.now(), 0))
        with contextlib.suppress(FxError):  # Then duplicates last a little longer.
            await self._runtime.store.note_wake(wake.session_id, look.epoch, wake.rank)

    async def _enqueue(self, wake: Wake, delay: float) -> None:
        assert self._deployment.backend is not None
        body = {key: str(value) for key, value in msgspec.to_builtins(wake).items()}
        with self._reported(wake.session_id):
            try:
                await call_off_loop(self._deployment.backend.enqueue, body, delay)
            except Exception as error:
                message = f"The wake could not be queued: {error!r}. Send the input again, with the same message id."
                raise FxError(message, code="FX_WAKE_FAILED") from error

    @contextlib.contextmanager
    def _reported(self, session: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._runtime.observer.event("session.error", session_id=session, error=error)
            raise
