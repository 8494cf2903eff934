"""What an agent's sessions and turns share: the way in to the journal, and the way out."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncGenerator, Coroutine
from typing import Any, TypeVar

from libfx.api.couriers import Courier
from libfx.api.durability import Durability, opened
from libfx.api.inputs import ResizeImage
from libfx.api.intake import Intake
from libfx.core import records as r
from libfx.core.errors import FxError, FxSessionNotFoundError, FxStoreError
from libfx.core.events import Event
from libfx.core.ids import new_id
from libfx.engine.runtime import Runtime
from libfx.engine.tail import Tail
from libfx.engine.tasks import Errands, Tasks
from libfx.stores.base import Receipt

T = TypeVar("T")

TICK_SECONDS = 0.1
STALLED_TICKS = 30
"""How long a close that is out of time waits for anything more to end. A stall of the event loop counts as one."""


def closed_error() -> FxError:
    return FxError("This agent is closed. Its sessions are kept: create another to go on.", code="FX_AGENT_CLOSED")


class Link:
    def __init__(
        self,
        runtime: Runtime,
        durability: Durability,
        courier: Courier,
        intake: Intake,
        *,
        resize_image: ResizeImage | None,
        output: Any,
    ) -> None:
        self.runtime = runtime
        self.courier = courier
        self.intake = intake
        self.resize_image = resize_image
        self.output = output
        self.watchers = Tasks()
        """Tasks that end with a turn, or with the agent."""
        self._durability = durability
        self._sending = Errands()
        self._tails: set[Tail] = set()
        self._closed = False

    def begin(self, work: Coroutine[Any, Any, T], *, cancels: bool = False) -> asyncio.Task[T]:
        """Start a task for an input. Tasks start in the order that they were made, and so reach `in_order` in it.

        An input that `cancels` is taken even while the agent closes, since the close may be waiting for that very turn.
        """
        try:
            if self._closed or (self.courier.closing and not cancels):
                raise closed_error()
            self.courier.bind()
        except Exception:
            work.close()
            raise
        return self._sending.spawn(work)

    def send(
        self, session: str, input: r.Input, images: dict[str, bytes] | None = None
    ) -> asyncio.Future[Receipt | None]:
        """A caller that stops waiting does not stop the input."""

        async def send() -> Receipt | None:
            async with self.intake.in_order(session):
                return await self.intake.store(session, input, images or {})

        return asyncio.shield(self.begin(send(), cancels=isinstance(input, r.Cancel)))

    async def cancel(self, session: str, turn: str | None = None) -> None:
        with contextlib.suppress(FxSessionNotFoundError):
            await self.send(session, r.Cancel(new_id(), turn))

    def reading(self) -> contextlib.AbstractAsyncContextManager[object]:
        """Keeps the store open meanwhile, so that what is stored can be read even once the agent is closed."""
        return opened(self._durability)

    async def events(
        self, session: str, cursor: int, receipt: Receipt | None = None, *, patient: bool = False
    ) -> AsyncGenerator[Event, None]:
        """Every event past a cursor, until the agent closes. Give an input's `receipt` to await its turn."""
        courier = self.courier
        owner, input = (receipt.agent, receipt.entry) if receipt else (None, None)
        async with self.reading():
            with Tail(self.runtime, session, cursor, input, patient=patient) as tail, contextlib.ExitStack() as stack:
                self._tails.add(tail)
                stack.callback(self._tails.remove, tail)
                attending = False
                while True:
                    # Both are read before the take, so that whatever was stored before them is still given out.
                    closed = self._closed
                    failure = owner and courier.failure(session, owner)
                    if events := await tail.take():
                        for event in events:
                            yield event
                    elif failure:
                        raise failure
                    elif closed:
                        return
                    elif owner and not attending:
                        attending = True
                        stack.enter_context(courier.attend(session, owner, tail.grown))
                    else:
                        await tail.grown.wait()

    async def close(self, timeout: float | None) -> None:
        self.courier.begin_closing(timeout)
        if self.runtime.family:
            self.runtime.family.stir()
        watchdog = None if timeout is None else asyncio.create_task(self._abandon_after(timeout))
        try:
            await self._drain(hurry=timeout is not None)
        finally:
            if watchdog:
                watchdog.cancel()
        await self.runtime.observer.finish()

    async def _drain(self, *, hurry: bool) -> None:
        while True:
            await self._sending.finish()
            await self.courier.close(hurry=hurry)
            if not self._sending:  # Else a cancel came meanwhile.
                break
        self._closed = True
        self.runtime.warm.clear()
        for tail in self._tails:
            tail.grown.set()
        await self.watchers.finish()

    async def _abandon_after(self, timeout: float) -> None:
        """Stop what a close still waits for, once its time is up and nothing more is ending."""
        clock = self.runtime.clock
        await clock.sleep(timeout)
        fewest, stalled = self._unfinished, 0
        while stalled < STALLED_TICKS:
            await clock.sleep(TICK_SECONDS)
            stalled = 0 if self._unfinished < fewest else stalled + 1
            fewest = min(fewest, self._unfinished)
        if self._unfinished:
            logging.getLogger("libfx").error(
                "The agent %s closed with work unsaved. Check its store. Its turns are left as after a crash.",
                self.runtime.agent,
            )
        error = FxStoreError("The agent closed before its store answered. Try again, with the same message id.")
        while True:  # What a task does as it stops, such as to release its session, may wait for the store too.
            self._sending.abandon(error)
            self.courier.abandon(error)
            self.watchers.cancel()
            await clock.sleep(TICK_SECONDS)

    @property
    def _unfinished(self) -> int:
        return len(self._sending) + self.courier.unfinished
