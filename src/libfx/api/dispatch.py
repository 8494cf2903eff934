"""An agent's work in flight: the inputs on their way to the store, and the sessions being driven."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from libfx.api.turn import Turn, TurnReader, TurnResult
from libfx.core import records as r
from libfx.core.errors import FxError
from libfx.core.ids import new_id
from libfx.engine.driver import Driver
from libfx.engine.runtime import Runtime
from libfx.stores.base import Receipt


class Dispatcher:
    """Each input gets a task when it is given, so a session's inputs are stored in that order."""

    def __init__(self, runtime: Runtime) -> None:
        self.closed = False
        self._runtime = runtime
        self._drivers: dict[str, Driver] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, session: str, input: r.Prompt | r.Resume, signal: asyncio.Event | None) -> Turn:
        reader = TurnReader(session, input)
        self._spawn(self._see_through(session, input, reader, signal))
        return Turn(reader)

    async def cancel(self, session: str) -> None:
        await asyncio.shield(self._spawn(self._cancel(session, None)))

    async def close(self) -> None:
        self.closed = True
        while self._tasks or self._drivers:
            if self._tasks:
                await asyncio.wait(self._tasks)
            for driver in list(self._drivers.values()):
                await driver.idle.wait()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        try:
            if self.closed:
                raise FxError("This agent is closed. Create another.", code="FX_AGENT_CLOSED")
            task = asyncio.get_running_loop().create_task(work)
        except Exception:
            work.close()
            raise
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _driver(self, session: str) -> Driver:
        if session not in self._drivers:
            self._drivers[session] = Driver(self._runtime, session, lambda: self._drivers.pop(session, None))
        return self._drivers[session]

    async def _see_through(
        self, session: str, input: r.Prompt | r.Resume, reader: TurnReader, signal: asyncio.Event | None
    ) -> None:
        def begin(receipt: Receipt) -> TurnReader:
            if not isinstance(receipt.entry.record, type(input)):
                raise FxError(f"The message id {input.id} names another kind of input.", code="FX_MESSAGE_ID_IN_USE")
            return reader.begin(receipt)

        try:
            if not await self._driver(session).send(input, begin, signal):
                reader.end(TurnResult("cancelled" if signal and signal.is_set() else "idle"))
            elif signal and await _comes_first(signal, reader.result.settled):
                await self._cancel(session, reader.turn)
        except Exception as error:
            reader.end(error)

    async def _cancel(self, session: str, turn: str | None) -> None:
        await self._driver(session).send(r.Cancel(new_id(), turn), lambda _: None)


async def _comes_first(event: asyncio.Event, other: asyncio.Event) -> bool:
    waits = [asyncio.create_task(each.wait()) for each in (event, other)]
    try:
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()
    return not other.is_set()
