"""A view of one turn. It is read from the journal, and only while someone is reading."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Generator
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

from msgspec.structs import replace

from libfx.api.link import Link, closed_error
from libfx.api.tracker import Tracker, TurnResult
from libfx.core import events as e
from libfx.core import records as r
from libfx.core.errors import FxError, FxSessionNotFoundError
from libfx.core.messages import Usage
from libfx.core.projection import to_line
from libfx.engine import recall
from libfx.engine.tasks import first_of
from libfx.stores.base import Receipt
from libfx.tools.tool import Tool

T = TypeVar("T")


class Accepted(NamedTuple):
    message_id: str
    session_id: str


class _Lazy(Generic[T]):
    """Does nothing until it is awaited, and may be awaited again."""

    def __init__(self, name: str, work: Callable[[], Awaitable[T]]) -> None:
        self._name = name
        self._work = work

    def __await__(self) -> Generator[Any, None, T]:
        return self._work().__await__()

    def __call__(self) -> NoReturn:
        raise TypeError(f"Write `await turn.{self._name}`, with no brackets.")

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"Await it first, as in `(await turn.{vars(self).get('_name')}).{name}`.")


class Turn:
    """One prompt and the work that it causes. It runs to its end whether or not anyone reads it."""

    def __init__(
        self,
        link: Link,
        session: str,
        input: r.Prompt | r.Resume,
        *,
        images: dict[str, bytes] | None = None,
        output: Tool | None = None,
        signal: asyncio.Event | None = None,
    ) -> None:
        if not isinstance(signal, asyncio.Event | None):
            raise TypeError("signal must be an asyncio.Event.")
        self._link = link
        self._session = session
        self._input = input
        self._output = output
        self._cursor = 0
        self._turn = input.id
        """The turn that `cancel` stops. For a resume it is at first the input's own id, which names no turn."""
        self._result: TurnResult | None = None
        self._sent = link.begin(self._send(images or {}, signal))
        if signal:
            link.watchers.spawn(self._cancel_at(signal))

    @property
    def accepted(self) -> Awaitable[Accepted]:
        """Resolves once the input is on the disk, and raises if it was not stored."""
        return _Lazy("accepted", self._accepted)

    @property
    def result(self) -> Awaitable[TurnResult]:
        """Resolves once the turn's end is on the disk. A turn that fails resolves too, with its `error`."""
        return _Lazy("result", self._finished)

    async def __aiter__(self) -> AsyncIterator[e.TurnEvent]:
        """Text, reasoning, tool calls, waits and notices, from the turn's start."""
        async with contextlib.aclosing(self.lines()) as lines:
            async for event in lines:
                if isinstance(event, e.TurnEvent):
                    yield event

    def ndjson(self) -> AsyncGenerator[bytes, None]:
        """The same as `lines`, as lines of JSON."""
        return as_lines(self.lines())

    def lines(self) -> AsyncGenerator[e.Event, None]:
        """Every event, including those that mark where the turn, its replies and its calls begin and end."""
        return self._follow(patient=False)

    async def cancel(self) -> None:
        """Stop this turn and no other, whether it is running or waiting to start."""
        await asyncio.wait([self._sent])
        if self._result is None and not self._sent.exception() and self._sent.result():
            await self._link.cancel(self._session, self._turn)

    async def _follow(self, *, patient: bool) -> AsyncGenerator[e.Event, None]:
        if (receipt := await asyncio.shield(self._sent)) is None:
            yield self._unstored_end()
            return
        tracker = Tracker(receipt, self._output)
        events = self._link.events(self._session, self._cursor, receipt, patient=patient)
        async with contextlib.aclosing(events):
            async for event in events:
                if tracker.is_own(event):
                    self._turn = tracker.turn or self._turn
                    ends_here = isinstance(event, e.TurnYield) and await self._ends_at_yield(receipt)
                    if result := tracker.yielded() if ends_here else tracker.result(event):
                        self._result = result
                        break
                    yield event
            else:
                raise closed_error()
        yield replace(event, repeated=True) if receipt.repeated and isinstance(event, e.TurnEnd) else event

    async def _ends_at_yield(self, receipt: Receipt) -> bool:
        return False

    def _unstored_end(self) -> e.Event:
        """A reader is told of an end even if the journal has none. Its cursor is 0."""
        id = self._input.id
        if self._result and self._result.stop_reason == "idle":
            return e.Idle(0, 0, id, id)
        return e.TurnEnd(0, 0, id, "cancelled", Usage(), error=None, ended_by_steer=False)

    async def _accepted(self) -> Accepted:
        if await asyncio.shield(self._sent) is None:
            raise FxError("The input was not stored, since there was nothing for it to do.", code="FX_NOT_STORED")
        return Accepted(self._input.id, self._session)

    async def _finished(self) -> TurnResult:
        if self._result is None:
            async for _ in self._follow(patient=True):
                pass
        assert self._result
        return self._result

    async def _send(self, images: dict[str, bytes], signal: asyncio.Event | None) -> Receipt | None:
        intake = self._link.intake
        async with intake.in_order(self._session):
            try:
                if isinstance(self._input, r.Resume):
                    await self._prepare_resume(self._input)
                receipt = await intake.store(self._session, self._input, images, signal)
            except FxSessionNotFoundError:
                self._result = TurnResult("idle")
                return None
        if receipt is None:
            self._result = TurnResult("cancelled")
        elif isinstance(self._input, r.Prompt):
            self._cursor = receipt.entry.position - 1
        return receipt

    async def _prepare_resume(self, resume: r.Resume) -> None:
        """Go back to the start of the turn that a resume finishes, since that may already hold its final reply."""
        state = await recall.state_of(self._link.runtime, self._session)
        if not state.position:
            raise FxSessionNotFoundError(self._session)
        self._cursor = state.turn.position - 1 if state.turn else state.position
        if first := state.turn or next(iter(state.queue), None):
            self._turn = first.id

    async def _cancel_at(self, signal: asyncio.Event) -> None:
        await first_of(signal.wait(), self.result)
        if signal.is_set():
            await self.cancel()


async def as_lines(events: AsyncGenerator[e.Event, None]) -> AsyncGenerator[bytes, None]:
    async with contextlib.aclosing(events):
        async for event in events:
            yield to_line(event)
