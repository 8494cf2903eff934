"""Tells the agent that owns a session of a new input: directly if it is open in this process, or else by a queue."""

import asyncio
import contextlib
import functools
import gc
import os
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from libfx.api.durability import Deployment
from libfx.api.roster import Roster
from libfx.core.errors import FxError
from libfx.engine.runtime import Runtime
from libfx.engine.tasks import Errands
from libfx.engine.tending import Tender
from libfx.engine.worker import Worker
from libfx.stores.base import Lease

if TYPE_CHECKING:
    from libfx.api.wakes import Wakes

WakeHandler = Callable[..., Awaitable[None]]

OPEN_COURIERS: "Roster[Courier]" = Roster()


class Courier:
    """One for each open agent. `options` is what agents of one name on one store must agree on."""

    def __init__(self, runtime: Runtime, deployment: Deployment, options: object) -> None:
        self.worker = Worker(runtime)
        self.tender = Tender(runtime, self.worker)
        self.deliveries = Errands()
        """Of the wakes from an application's queue."""
        self.closing = False
        self.deployment = deployment
        self.last_delivery = 0
        """The number of the latest wake that was routed to it."""
        self._runtime = runtime
        self._options = options
        self._loop: asyncio.AbstractEventLoop | None = None
        self._pid = os.getpid()  # In a forked child, the parent's loop only seems to run.
        self._hands_over = deployment.backend is not None or not deployment.run_in_request
        """Whether an input that is stored here is left for a wake or a worker to run."""
        self._stops: set[asyncio.Event] = set()
        if self._clashes():
            gc.collect()  # The other may have been dropped without being closed.
        if self._clashes():
            raise FxError(
                f"Another agent on this store is named {runtime.agent!r}, and has other options. "
                "Give each its own name=, or close the first.",
                code="FX_AGENT_NAME_IN_USE",
            )
        OPEN_COURIERS.add(self, keep=deployment.backend is not None)  # A queue may bring it work at any time.

    def bind(self) -> None:
        """Tie its tasks and locks to the running event loop. Two loops at once would strand each other's."""
        here = asyncio._get_running_loop()
        if self._loop and self._loop is not here and self._loop.is_running() and self._pid == os.getpid():
            raise RuntimeError(
                "This agent is in use on another thread's event loop. "
                "To share one among threads, make it with libfx.sync.create_agent."
            )
        self._loop = here
        self._pid = os.getpid()

    def attend(self, session: str, owner: str, stir: asyncio.Event) -> contextlib.AbstractContextManager[None]:
        """A block in which someone awaits a turn of this session, so that its owner, if open here, tends it."""
        courier = self._local(owner)
        return courier.tender.attend(session, stir) if courier else contextlib.nullcontext()

    def host(self, session: str) -> contextlib.AbstractContextManager[None]:
        """A block in which one of this agent's sessions runs here, unless another worker gets to it first."""
        return self.tender.attend(session, asyncio.Event()) if self._hands_over else contextlib.nullcontext()

    def runs_here(self, owner: str) -> bool:
        """Whether an input to this agent's sessions goes straight to a worker on this event loop."""
        return self._local(owner) is not None

    def failure(self, session: str, owner: str) -> Exception | None:
        return courier.tender.failures.get(session) if (courier := self._local(owner)) else None

    async def announce(self, session: str, input: str, owner: str, lease: Lease | None) -> None:
        """An input has been stored. Raises if its wake could not be queued."""
        if owner != self._runtime.agent:
            self._runtime.observer.event("session.forwarded", session_id=session, agent=owner)
        if self.deployment.backend is not None:
            await self.wakes.send(session, input, owner)
        elif courier := self._local(owner):
            courier.tender.wake(session, lease)
        elif self.deployment.queue and not self._hands_over:
            with contextlib.suppress(FxError):  # Then it starts a few seconds late.
                await self.deployment.queue.hasten(session)

    async def serve(self, concurrency: int) -> None:
        """Run due sessions until the agent closes."""
        from libfx.engine.serving import serve

        self.bind()
        stop = asyncio.Event()
        self._stops.add(stop)
        try:
            if not self.closing:
                await serve(self._runtime, self.tender, self.deployment.queue, concurrency, stop)
        finally:
            self._stops.remove(stop)

    def begin_closing(self, timeout: float | None) -> None:
        """Take no more sessions, and start the time that those in hand have left."""
        self.closing = True
        for stop in self._stops:
            stop.set()
        if timeout is not None:
            reserve = min(self._runtime.timing.reserve_of(timeout), timeout / 2)
            self.worker.end_by(self._runtime.clock.now() + timeout, reserve)

    async def close(self, *, hurry: bool) -> None:
        OPEN_COURIERS.remove(self)
        await self.tender.close(hurry=hurry)
        await self.deliveries.finish()

    @property
    def unfinished(self) -> int:
        return len(self.tender.tasks) + len(self.deliveries)

    def abandon(self, error: Exception) -> None:
        """Leave its sessions as a crash would. A wake's handler raises `error`, so the wake is delivered again."""
        self.deliveries.abandon(error)
        for task in self.tender.tasks:
            task.cancel()

    @functools.cached_property
    def wakes(self) -> "Wakes":
        from libfx.api.wakes import Wakes

        return Wakes(self._runtime, self.deployment, self.worker, self.deliveries)

    def _clashes(self) -> bool:
        peers = couriers_of(self.deployment.name, self._runtime.agent)
        return any(peer.deployment is self.deployment and peer._options != self._options for peer in peers)

    def _local(self, owner: str) -> "Courier | None":
        """The courier that would run the owner's sessions on this event loop, unless a queue does."""
        if self._hands_over:
            return None
        if owner == self._runtime.agent:
            return self
        here = asyncio.get_running_loop()
        for peer in reversed(couriers_of(self.deployment.name, owner)):
            if not peer._hands_over and (not peer._loop or peer._loop is here or peer._loop.is_closed()):
                peer._loop = here
                return peer
        return None


def couriers_of(store: str, agent: str) -> list[Courier]:
    """Those of the open agents with this name on this store, oldest first."""
    return [each for each in OPEN_COURIERS.members() if (each.deployment.name, each._runtime.agent) == (store, agent)]


def wake_handler() -> WakeHandler:
    """An async function for your queue's consumer. It gives each wake to the open agent that it names."""
    from libfx.api.routing import handler_for

    return handler_for(None)
