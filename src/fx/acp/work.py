"""What one `session/prompt` sets going, and how that request and its steers are answered."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from typing import Any

import libfx
from fx.acp.errors import failure

_STOP_REASONS = {"max_output_tokens": "max_tokens", "max_model_turns": "max_turn_requests", "refused": "refusal"}


class Work:
    """The task that answers one prompt. It may run several turns, or only a command."""

    def __init__(self, run: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self.stop = asyncio.Event()
        """The signal of its turns."""
        self._is_in_turn = False
        self.has_begun = asyncio.Event()
        """Set once a turn is stored, or none will be."""
        self.end: libfx.TurnEnd | None = None
        self.task = asyncio.create_task(run())
        self.task.add_done_callback(lambda _: self.has_begun.set())

    @property
    def was_cancelled(self) -> bool:
        return self.stop.is_set() or bool(self.end and self.end.stop_reason == "cancelled")

    def cancel(self) -> None:
        """A turn is signalled, and winds itself up. Anything else is cancelled outright."""
        if not (self.stop.is_set() or self._is_in_turn):
            self.task.cancel()
        self.stop.set()

    @contextlib.contextmanager
    def in_turn(self) -> Iterator[None]:
        self._is_in_turn = True
        try:
            yield
        finally:
            self._is_in_turn = False

    async def events_of(self, turn: libfx.Turn) -> AsyncGenerator[libfx.Event, None]:
        """The events of a stored turn. `stop` cancels it from here, since a turn that runs a plan takes no signal."""

        async def obey() -> None:
            await self.stop.wait()
            await turn.cancel()

        self.end = None
        self.has_begun.set()
        obeying = asyncio.create_task(obey())
        try:
            async with contextlib.aclosing(turn.lines()) as events:
                async for event in events:
                    self.end = event if isinstance(event, libfx.TurnEnd) else None
                    yield event
        finally:
            obeying.cancel()
            if self.end is None:  # Nobody would see the rest.
                with contextlib.suppress(libfx.FxError):
                    await turn.cancel()

    async def stop_reason(self) -> str:
        """Once it is over. Raises what went wrong, unless it was cancelled: ACP allows no error then."""
        await asyncio.wait([self.task])
        error = None if self.task.cancelled() else self.task.exception()
        if self.stop.is_set():
            return "cancelled"
        if error:
            raise error
        if self.end and self.end.error:
            raise failure(self.end.error)
        return _STOP_REASONS.get(self.end.stop_reason, self.end.stop_reason) if self.end else "end_turn"
