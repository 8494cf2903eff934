"""A view of one turn, read from the journal."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Generator
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import Struct

from libfx.core import events as e
from libfx.core import records as r
from libfx.core.errors import ErrorInfo, FxError
from libfx.core.messages import StopReason, Usage
from libfx.stores.base import Receipt

T = TypeVar("T")


class Accepted(NamedTuple):
    message_id: str
    session_id: str


class TurnResult(Struct, frozen=True):
    stop_reason: StopReason
    text: str = ""
    """The model's last reply."""
    usage: Usage = Usage()
    error: ErrorInfo | None = None
    repeated: bool = False
    """The message id had been used before, and this is the first turn's result."""


class Promise(Generic[T]):
    """Like a future, but a waiter that gives up does not cancel it, and nobody has to read its error."""

    def __init__(self) -> None:
        self.settled = asyncio.Event()
        self._outcome: T | Exception

    def settle(self, outcome: T | Exception) -> None:
        if not self.settled.is_set():
            self._outcome = outcome
            self.settled.set()

    def __await__(self) -> Generator[Any, None, T]:
        yield from self.settled.wait().__await__()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome


class TurnReader:
    """Picks one turn's events out of a session's journal."""

    def __init__(self, session: str, input: r.Prompt | r.Resume) -> None:
        self.cursor = 0
        self.accepted = Promise[Accepted]()
        self.result = Promise[TurnResult]()
        self.events: list[e.Event] = []
        self.grown = asyncio.Event()
        self.turn = input.id if isinstance(input, r.Prompt) else None
        """A resume learns which turn is its own from the journal."""
        self._names = Accepted(input.id, session)
        self._projector = e.Projector()
        self._since = 0
        self._repeated = False
        self._draft: list[str] = []
        self._last_reply = "", ""
        """Its turn and its text."""

    @property
    def done(self) -> bool:
        return self.result.settled.is_set()

    def begin(self, receipt: Receipt) -> "TurnReader":
        self._since, self._repeated = receipt.entry.position, receipt.repeated
        # The turn that a resume finishes began earlier, and may even have given its final reply.
        self.cursor = self._since - 1 if self.turn else 0
        self.accepted.settle(self._names)
        return self

    def read(self, entry: r.Entry) -> None:
        event = self._projector.project(entry)
        if event:
            self._follow_text(event)
        if entry.position < self._since:
            return
        self.turn = self.turn or self._projector.turn or None
        if event and (event.message_id == self.turn or isinstance(entry.record, r.LossNoted)):
            self.events.append(event)
            self.grown.set()
            if isinstance(event, e.TurnEnd):
                text = self._last_reply[1] if self._last_reply[0] == self.turn else ""
                self.end(TurnResult(event.stop_reason, text, event.usage, event.error, self._repeated))
        elif self.turn is None and isinstance(entry.record, r.NothingToResume):
            self.end(TurnResult("idle"))

    def end(self, outcome: TurnResult | Exception) -> None:
        unstored = FxError("The input was not stored, since there was nothing for it to do.", code="FX_NOT_STORED")
        self.accepted.settle(outcome if isinstance(outcome, Exception) else unstored)
        self.result.settle(outcome)
        self.grown.set()

    def _follow_text(self, event: e.Event) -> None:
        match event:
            case e.TextDelta():
                self._draft.append(event.delta)
            case e.ReplyEnd():
                self._last_reply, self._draft = (event.message_id, "".join(self._draft)), []
            case e.ModelRetry() | e.TurnStart():
                self._draft = []


class Turn:
    """One prompt and the work that it causes. It runs to its end whether or not anyone reads it."""

    def __init__(self, reader: TurnReader) -> None:
        self._reader = reader

    @property
    def accepted(self) -> Awaitable[Accepted]:
        """Resolves once the input is on the disk."""
        return self._reader.accepted

    @property
    def result(self) -> Awaitable[TurnResult]:
        """Resolves once the turn's end is on the disk. It raises only if the store fails."""
        return self._reader.result

    async def __aiter__(self) -> AsyncIterator[e.TurnEvent]:
        """Text, reasoning, tool calls, retries and notices, from the turn's start."""
        async for event in self.lines():
            if isinstance(event, e.TurnEvent):
                yield event

    async def lines(self) -> AsyncIterator[e.Event]:
        """Every event, including those that mark where the turn, its replies and its calls begin and end."""
        reader, count = self._reader, 0
        while count < len(reader.events) or not reader.done:
            if count == len(reader.events):
                reader.grown.clear()
                await reader.grown.wait()
            else:
                count += 1
                yield reader.events[count - 1]
        await reader.result
