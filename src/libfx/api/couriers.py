"""Routes work to the open agent that owns its session, in this process or by way of a queue."""

import asyncio
import contextlib
import functools
import gc
import itertools
import os
from collections.abc import Awaitable, Callable
from math import inf
from typing import TYPE_CHECKING, ClassVar

from libfx.api.durability import Durability
from libfx.api.roster import Roster
from libfx.core.errors import FxError
from libfx.engine.runtime import Runtime
from libfx.engine.tending import Tender
from libfx.engine.worker import Worker
from libfx.stores.base import Lease

if TYPE_CHECKING:
    from libfx.api.wakes import Wake, Wakes

WakeHandler = Callable[..., Awaitable[None]]

_deliveries = itertools.count(1)


class Courier:
    """One for each open agent. `options` is what agents of one name on one store must agree on."""

    _open: ClassVar[Roster["Courier"]] = Roster()

    def __init__(self, runtime: Runtime, durability: Durability, options: object) -> None:
        self.worker = Worker(runtime)
        self.tender = Tender(runtime, self.worker)
        self.closing = False
        self._runtime = runtime
        self._durability = durability
        self._options = options
        self._loop: asyncio.AbstractEventLoop | None = None
        self._pid = os.getpid()  # In a forked child, the parent's loop only seems to run.
        self._queued = durability._backend is not None
        self._hands_over = self._queued or not durability._run_in_request
        """Storing an input here is no reason to run it here."""
        self._served = 0
        """The number of the last delivery that it was given."""
        self._stops: set[asyncio.Event] = set()
        if self._clashes():
            gc.collect()  # The other may have been dropped without being closed.
        if self._clashes():
            raise FxError(
                f"Another agent on this store is named {runtime.agent!r}, and has other options. "
                "Give each its own name=, or close the first.",
                code="FX_AGENT_NAME_IN_USE",
            )
        self._open.add(self, keep=self._queued)  # A queue may bring it work at any time.

    def bind(self) -> None:
        """Its tasks and locks are the running loop's from now on. Two loops at once would strand each other's."""
        here = asyncio._get_running_loop()
        if self._loop and self._loop is not here and self._loop.is_running() and self._pid == os.getpid():
            raise RuntimeError(
                "This agent is in use on another thread's event loop. "
                "To share one among threads, make it with libfx.sync.create_agent."
            )
        self._loop, self._pid = here, os.getpid()

    def attend(self, session: str, owner: str, stir: asyncio.Event) -> contextlib.AbstractContextManager[None]:
        """Meanwhile someone awaits a turn of this session, so its owner here keeps an eye on it."""
        courier = self._local(owner)
        return courier.tender.attend(session, stir) if courier else contextlib.nullcontext()

    def host(self, session: str) -> contextlib.AbstractContextManager[None]:
        """Meanwhile run one of this agent's sessions here, unless the queue gets it to another worker first."""
        return self.tender.attend(session, asyncio.Event()) if self._hands_over else contextlib.nullcontext()

    def failure(self, session: str, owner: str) -> Exception | None:
        return courier.tender.failures.get(session) if (courier := self._local(owner)) else None

    async def announce(self, session: str, input: str, owner: str, lease: Lease | None) -> None:
        """An input has been stored. Raises if its wake could not be queued."""
        if owner != self._runtime.agent:
            self._runtime.observer.event("session.forwarded", session_id=session, agent=owner)
        if self._queued:
            await self._wakes.send(session, input, owner)
        elif courier := self._local(owner):
            courier.tender.wake(session, lease)
        elif self._durability._queue and not self._hands_over:
            with contextlib.suppress(FxError):  # Then it starts a few seconds late.
                await self._durability._queue.hasten(session)

    async def serve(self, concurrency: int) -> None:
        """Run due sessions until the agent closes."""
        from libfx.engine.serving import serve

        self.bind()
        self._stops.add(stop := asyncio.Event())
        try:
            if not self.closing:
                await serve(self._runtime, self.tender, self._durability._queue, concurrency, stop)
        finally:
            self._stops.remove(stop)

    async def close(self, timeout: float | None) -> None:
        self._open.remove(self)
        for stop in self._stops:
            stop.set()
        if timeout is not None:
            reserve = min(self._runtime.timing.reserve_of(timeout), timeout / 2)
            self.worker.end_by(self._runtime.clock.now() + timeout, reserve)
        await self.tender.close(hurry=timeout is not None)
        if "_wakes" in vars(self):
            await self._wakes.deliveries.finish()

    @classmethod
    def handler(cls, home: "Courier | None") -> WakeHandler:
        from libfx.api.wakes import read_wake

        async def handle(wake: object, *, delivery_id: object = None, deadline: float | None = None) -> None:
            """Return to acknowledge the message. If this raises, have it delivered again.

            `delivery_id` is the queue's id for the message, the same each time it is delivered.
            `deadline` is when this invocation will be stopped, in seconds since the epoch.
            """
            if not isinstance(deadline, int | float | None):
                raise TypeError("deadline is a time in seconds since the epoch, as time.time() gives.")
            try:
                message = read_wake(wake)
            except ValueError as error:
                for courier in [home] if home else cls._open.members():
                    courier._wakes.refuse(None, str(error))
                return
            wakes = cls._route(message, home)._wakes
            delivery = None if delivery_id is None else str(delivery_id)
            await wakes.deliveries.spawn(wakes.receive(message, delivery, inf if deadline is None else deadline))

        return handle

    @classmethod
    def _route(cls, wake: "Wake", home: "Courier | None") -> "Courier":
        if not (peers := cls._at(wake.store, wake.agent)):
            raise FxError(f"No agent named {wake.agent!r:.80} is open on that store here.", code="FX_NO_AGENT")
        # A world shares its name with the store under it, whose own agents could queue nothing.
        peers = [peer for peer in peers if peer._queued] or peers
        # A later agent, as in a notebook, replaces one that was never closed.
        chosen = home if home and any(peer._durability is home._durability for peer in peers) else peers[-1]
        courier = min((peer for peer in peers if peer._durability is chosen._durability), key=lambda peer: peer._served)
        courier._served = next(_deliveries)  # They take turns.
        return courier

    @classmethod
    def _at(cls, store: str, agent: str) -> list["Courier"]:
        return [peer for peer in cls._open.members() if (peer._durability._name, peer._runtime.agent) == (store, agent)]

    @functools.cached_property
    def _wakes(self) -> "Wakes":
        from libfx.api.wakes import Wakes

        return Wakes(self._runtime, self._durability, self.worker)

    def _clashes(self) -> bool:
        peers = self._at(self._durability._name, self._runtime.agent)
        return any(peer._durability is self._durability and peer._options != self._options for peer in peers)

    def _local(self, owner: str) -> "Courier | None":
        """The courier that would run the owner's sessions on this event loop, unless a queue does."""
        if self._hands_over:
            return None
        if owner == self._runtime.agent:
            return self
        here = asyncio.get_running_loop()
        for peer in reversed(self._at(self._durability._name, owner)):
            if not peer._hands_over and (not peer._loop or peer._loop is here or peer._loop.is_closed()):
                peer._loop = here
                return peer
        return None


def wake_handler() -> WakeHandler:
    """An async function for your queue's consumer. It gives each wake to the open agent that it names."""
    return Courier.handler(None)
