"""The turns that run from a prompt until its session is idle again."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from typing import Any

import libfx
from libfx.host import new_id

Input = Sequence[str | dict[str, Any]]


class Work:
    """A steer that comes too late for one turn starts the next. `cursor` is that of the last event already seen.

    The journal is watched only while this lasts, since watching it costs a look at the disk now and then.
    """

    def __init__(self, session: libfx.Session, cursor: int) -> None:
        self.session = session
        self.cursor = cursor
        self.stop = asyncio.Event()
        """The first turn's signal. It works even while that waits for another process to leave the session."""
        self.steers: dict[str, str] = {}
        """The text of each steer that no request has carried yet, by id."""
        self._begun: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        """Whether the first turn was stored."""
        self._is_running = True
        self._is_ending = False
        self._later: asyncio.Task[None] | None = None

    async def follow(self, turn: libfx.Turn, on_event: Callable[[libfx.Event], None]) -> None:
        """Show the first turn, which must be stored by now, and then any that steers start."""
        self._begun.set_result(True)
        if self.stop.is_set():
            await turn.cancel()
        await self._read(turn.lines(), on_event)
        while self.steers:
            self._later = asyncio.create_task(self._read(self.session.stream(self.cursor), on_event))
            try:
                await asyncio.wait([self._later])
            finally:
                self._later.cancel()
            if not self._later.cancelled():
                self._later.result()

    def close(self) -> None:
        if not self._begun.done():
            self._begun.set_result(False)

    def steer(self, input: Input, label: str, *, plan_mode: bool) -> Awaitable[None]:
        """The steer counts at once, before the result is awaited, so the work cannot end without it."""
        id = new_id()

        async def store() -> None:
            try:
                if not await asyncio.shield(self._begun):
                    raise libfx.FxError("That was not sent, since the turn before it did not begin.", code="NotSent")
                await self.session.steer(input, message_id=id, plan_mode=plan_mode)
            except Exception:
                del self.steers[id]
                if self._later and not (self._is_running or self.steers):
                    self._later.cancel()
                raise

        self.steers[id] = label
        return store()

    async def interrupt(self, *, for_good: bool = False) -> None:
        """Stop the running turn. A waiting steer then starts its own, which `for_good` stops as well."""
        self._is_ending |= for_good
        self.stop.set()
        if self._begun.done() and self._begun.result():
            await self.session.cancel()

    async def _read(self, events: AsyncGenerator[libfx.Event, None], on_event: Callable[[libfx.Event], None]) -> None:
        async with contextlib.aclosing(events):
            async for event in events:
                if 0 < event.cursor <= self.cursor:  # A turn that is resumed is told from its start.
                    continue
                self.cursor = max(self.cursor, event.cursor)
                if isinstance(event, libfx.SteerMessage | libfx.TurnStart):
                    self.steers.pop(event.id if isinstance(event, libfx.SteerMessage) else event.message_id, None)
                self._is_running = not isinstance(event, libfx.TurnEnd | libfx.Idle)
                on_event(event)
                if self._is_ending and isinstance(event, libfx.TurnStart):
                    await self.session.cancel()
                if not (self._is_running or self.steers):
                    return
