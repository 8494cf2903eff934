"""Gets an agent's due sessions run: in this process, or by way of a host's queue."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from math import inf
from typing import Any, ClassVar

import msgspec
from msgspec import Struct

from libfx.api.durability import Durability
from libfx.core.errors import FxError
from libfx.engine.runtime import Runtime
from libfx.engine.tasks import Tasks, first_of
from libfx.engine.tending import Tender
from libfx.engine.worker import Worker
from libfx.stores.base import Lease

BACKSTOP_SECONDS = 5
POLL_SECONDS = 0.25

WakeHandler = Callable[..., Awaitable[None]]


class Wake(Struct, frozen=True, rename="camel"):
    input_id: str
    session_id: str
    agent: str
    store: str


class Courier:
    """One for each open agent. `options` is what agents of one name on one store must agree on."""

    _open: ClassVar[dict[tuple[Durability, str], list["Courier"]]] = {}

    def __init__(self, runtime: Runtime, durability: Durability, options: object) -> None:
        self.worker = Worker(runtime)
        self.tender = Tender(runtime, self.worker)
        self.closing = False
        self._runtime = runtime
        self._durability = durability
        self._options = options
        self._loop: asyncio.AbstractEventLoop | None = None
        self._deliveries = Tasks()
        if (peers := self._open.get((durability, runtime.agent))) and peers[0]._options != options:
            raise FxError(
                f"Another agent on this store is named {runtime.agent!r}, and has other options. "
                "Give each its own name=, or close the first.",
                code="FX_AGENT_NAME_IN_USE",
            )
        self._open.setdefault((durability, runtime.agent), []).append(self)

    def attend(self, session: str, owner: str, stir: asyncio.Event) -> contextlib.AbstractContextManager[None]:
        """Meanwhile someone awaits a turn of this session, so its owner here keeps an eye on it."""
        courier = self._local(owner)
        return courier.tender.attend(session, stir) if courier else contextlib.nullcontext()

    def failure(self, session: str, owner: str) -> Exception | None:
        return courier.tender.failures.get(session) if (courier := self._local(owner)) else None

    async def announce(self, session: str, input: str, owner: str, lease: Lease | None) -> None:
        """An input has been stored. Raises if its wake could not be queued."""
        runtime, durability = self._runtime, self._durability
        self._loop = asyncio.get_running_loop()
        if owner != runtime.agent:
            runtime.observer.event("session.forwarded", session_id=session, agent=owner)
        wake = Wake(input, session, owner, durability._name)
        if durability._backend is None:
            if courier := self._local(owner):
                courier.tender.wake(session, lease)
        elif durability._run_in_request and owner == runtime.agent:
            await self._enqueue(wake, (runtime.timing.max_duration or runtime.timing.lease) + BACKSTOP_SECONDS)
            self._deliveries.spawn(self._deliver(wake, None, inf))  # If it fails, the backstop takes over.
        else:
            await self._enqueue(wake, 0)

    async def serve(self, concurrency: int) -> None:
        """Run due sessions until the agent closes."""
        runtime, tender = self._runtime, self.tender
        self._loop = asyncio.get_running_loop()
        while not self.closing:
            tender.freed.clear()
            room = concurrency - tender.busy
            try:
                due = await runtime.store.due(runtime.agent, room) if room > 0 else []
            except Exception as error:
                runtime.observer.event("session.error", session_id=None, error=error)
                due = []
            for session in [] if self.closing else due:
                tender.wake(session)
            nap = runtime.clock.sleep(POLL_SECONDS)
            await (first_of(nap, tender.freed.wait()) if len(due) >= room else nap)

    async def close(self, timeout: float | None) -> None:
        if self in (peers := self._open.get(key := (self._durability, self._runtime.agent), [])):
            peers.remove(self)
            if not peers:
                del self._open[key]
        if timeout is not None:
            self.worker.end_by(self._runtime.clock.now() + timeout, min(self._runtime.timing.reserve, timeout / 2))
        await self.tender.close(hurry=timeout is not None)
        await self._deliveries.finish()

    @classmethod
    def handler(cls, home: "Courier | None") -> WakeHandler:
        async def handle(wake: Any, *, delivery_id: str | None = None, deadline: float | None = None) -> None:
            """Return to acknowledge the message. If this raises, have it delivered again.

            `delivery_id` is the queue's id for the message, the same each time it is delivered.
            `deadline` is when this invocation will be stopped, in seconds since the epoch.
            """
            try:
                parse = msgspec.json.decode if isinstance(wake, str | bytes) else msgspec.convert
                message: Wake = parse(wake, type=Wake)
            except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
                for courier in [home] if home else [peers[0] for peers in cls._open.values()]:
                    courier._refuse(None, f"The wake is malformed: {error}")
                return
            courier = cls._route(message, home)
            await courier._deliveries.spawn(courier._handle(message, delivery_id or message.input_id, deadline or inf))

        return handle

    @classmethod
    def _route(cls, wake: Wake, home: "Courier | None") -> "Courier":
        stores = [durability for durability, name in cls._open if (durability._name, name) == (wake.store, wake.agent)]
        if not stores:
            raise FxError(f"No agent named {wake.agent!r:.80} is open on that store here.", code="FX_NO_AGENT")
        peers = cls._open[home._durability if home and home._durability in stores else stores[0], wake.agent]
        peers.append(peers.pop(0))  # They take turns.
        return peers[-1]

    def _local(self, owner: str) -> "Courier | None":
        """The courier that would run the owner's sessions on this event loop, unless a queue does."""
        if self._durability._backend:
            return None
        if owner == self._runtime.agent:
            return self
        here = asyncio.get_running_loop()
        peers = self._open.get((self._durability, owner), [])
        return next((peer for peer in peers if not peer._loop or peer._loop is here or peer._loop.is_closed()), None)

    async def _handle(self, wake: Wake, delivery: str, deadline: float) -> None:
        store = self._runtime.store
        with self._reported(wake.session_id):
            info = await store.describe(wake.session_id)
            stored = info and info.agent == wake.agent and await store.find_input(wake.session_id, wake.input_id)
        if stored:
            await self._deliver(wake, delivery, deadline)
        else:
            self._refuse(wake.session_id, "The wake names no stored input of this agent.")

    async def _deliver(self, wake: Wake, delivery: str | None, deadline: float) -> None:
        """The message is acknowledged only once another is queued for whatever is left to do."""
        look = (await self.worker.deliver(wake.session_id, delivery, deadline=deadline)).look
        if look.at is not None and self._durability._backend:
            await self._enqueue(wake, max(look.at - self._runtime.clock.now(), 0))

    async def _enqueue(self, wake: Wake, delay: float) -> None:
        assert self._durability._backend
        with self._reported(wake.session_id):
            try:
                await self._durability._backend.enqueue(msgspec.to_builtins(wake), delay)
            except Exception as error:
                message = f"The wake could not be queued: {error!r}. Send the input again, with the same message id."
                raise FxError(message, code="FX_WAKE_FAILED") from error

    def _refuse(self, session: str | None, reason: str) -> None:
        self._runtime.observer.event("session.refused", session_id=session, reason=reason)

    @contextlib.contextmanager
    def _reported(self, session: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._runtime.observer.event("session.error", session_id=session, error=error)
            raise


def wake_handler() -> WakeHandler:
    """An async function for your queue's consumer. It gives each wake to the open agent that it names."""
    return Courier.handler(None)
