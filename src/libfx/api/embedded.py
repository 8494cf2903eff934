"""An engine: one conversation, with no queue, kept by a host's own persistence."""

import asyncio
import contextlib
import inspect
from collections.abc import AsyncGenerator, Callable
from typing import Any, Literal, Self

from msgspec.structs import replace

from libfx.api.agent import Agent, link_of_agent
from libfx.api.inputs import PromptInput
from libfx.api.link import Link
from libfx.api.session import Session, compose, link_of, output_tool_of
from libfx.api.tracker import TurnResult
from libfx.api.turn import Turn
from libfx.core import records as r
from libfx.core.conversation import placed_input
from libfx.core.errors import FxError
from libfx.core.events import CallInfo, Event
from libfx.core.ids import new_id
from libfx.core.images import in_context
from libfx.core.messages import REPEATABLE
from libfx.core.state import OpenTurn
from libfx.engine import recall
from libfx.stores.base import Receipt
from libfx.stores.persisted import PersistedStore

OnAmbiguous = Callable[[CallInfo], Any]


class EngineTurn(Turn):
    """Unlike a session's turn, it ends when it yields, and is cancelled if its iterator is left early."""

    def __init__(
        self, session: Session, input: r.Prompt | r.Resume, on_ambiguous: OnAmbiguous | None = None, **options: Any
    ) -> None:
        self._conversation = session
        self._on_ambiguous = on_ambiguous
        super().__init__(link_of(session), session.id, input, **options)

    async def lines(self) -> AsyncGenerator[Event, None]:
        try:
            async with contextlib.aclosing(super().lines()) as lines:
                async for event in lines:
                    yield event
        except (GeneratorExit, asyncio.CancelledError):
            with contextlib.suppress(FxError):
                await self.cancel()
            raise

    async def steer(self, input: PromptInput, *, message_id: str | None = None) -> str:
        return await self._conversation.steer(input, message_id=message_id)

    async def withdraw(self, id: str) -> bool:
        """Take a steer back. False if a request has already carried it, or it is starting a turn of its own."""
        runtime = self._link.runtime
        stored = await runtime.store.find_input(self._session, id)
        state = await recall.state_of(runtime, self._session)
        if stored is None or id not in (steer.id for steer in state.steers):
            return False
        if state.turn is None and state.queue[0].id == id:  # The cancel might find that turn, and stop it.
            return False
        await self._link.send(self._session, r.Cancel(new_id(), id))
        return await _is_dropped(self._link, self._session, id, stored.position)

    async def cancel(self, reason: Literal["cancel", "handoff"] = "cancel") -> None:
        """With `handoff`, stop at once but leave the turn open, for another engine to `resume`."""
        if reason not in ("cancel", "handoff"):
            raise ValueError('reason must be "cancel" or "handoff".')
        if reason == "cancel":
            return await super().cancel()
        async with contextlib.aclosing(Turn.lines(self)) as lines:
            await anext(lines, None)  # It has started.
        if await self._open_turn():
            for hold in list(self._link.courier.worker.holds):
                hold.hand_off()
                await hold.ended.wait()
            if (turn := await self._open_turn()) and not turn.yielded:
                self._result = TurnResult("yielded")  # It is waiting, so there was no worker to record a yield.
        return None

    async def _ends_at_yield(self, receipt: Receipt) -> bool:
        if not receipt.repeated:
            return True
        # A repeated id replays old events, and its turn may have been resumed since this yield.
        turn = await self._open_turn()
        return turn is not None and turn.yielded

    async def _open_turn(self) -> OpenTurn | None:
        """The state of this turn, if it is the one that is open."""
        turn = (await recall.state_of(self._link.runtime, self._session)).turn
        return turn if turn and turn.id == self._turn else None

    async def _prepare_resume(self, resume: r.Resume) -> None:
        await super()._prepare_resume(resume)
        runtime = self._link.runtime
        state, entries = await recall.open_state(runtime, self._session)
        if self._on_ambiguous is None or state.turn is None or self._link.courier.worker.holds:
            return
        conversation, _ = await recall.live_conversation(runtime.store, self._session, state, entries)
        rerun = []
        for call in (call for call in state.turn.calls if call.attempts and call.effect not in REPEATABLE):
            asked = conversation.open_call(call.id).asked
            decision = self._on_ambiguous(CallInfo(asked.id, asked.name, asked.input))
            if (await decision if inspect.isawaitable(decision) else decision) == "rerun":
                rerun.append(call.id)
        self._input = replace(resume, rerun=tuple(rerun))


class Engine:
    """Make one with `create_engine`. `session` has the rest: answers, snapshots and the stream."""

    def __init__(self, agent: Agent, session: Session) -> None:
        self.session = session
        self._agent = agent

    def prompt(
        self, input: PromptInput, *, turn_id: str | None = None, yield_at: float | None = None, output: Any = None
    ) -> EngineTurn:
        """From `yield_at`, in seconds since the epoch, it makes no new request and its result is `yielded`."""
        tool = output_tool_of(self.session, output)
        prompt, images = compose(self.session, r.Prompt, input, turn_id, tool, yield_at=_checked_time(yield_at))
        return EngineTurn(self.session, prompt, images=images, output=tool)

    def follow_up(self, input: PromptInput, **options: Any) -> EngineTurn:
        """A prompt that runs after the turn in hand. Like any prompt, it closes one that was cut: `resume` first."""
        return self.prompt(input, **options)

    def resume(
        self, *, yield_at: float | None = None, on_ambiguous: OnAmbiguous | None = None, output: Any = None
    ) -> EngineTurn:
        """Finish the open turn. `on_ambiguous(call)` may return "rerun" for a write that was interrupted."""
        if not (on_ambiguous is None or callable(on_ambiguous)):
            raise TypeError('on_ambiguous must be a function of the call, which may return "rerun".')
        resume = r.Resume(new_id(), None, _checked_time(yield_at))
        return EngineTurn(self.session, resume, on_ambiguous, output=output_tool_of(self.session, output))

    async def checkpoint(self) -> bytes:
        return await self.session.checkpoint()

    async def close(self) -> None:
        await self._agent.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await self._agent.__aexit__(kind)


async def open_engine(agent: Agent, store: PersistedStore, session_id: str, context: object) -> Engine:
    """Load the conversation, and see that its images are there. If that fails, the agent is closed."""
    runtime = link_of_agent(agent).runtime
    try:
        session = agent.session(session_id, context=context)
        maker = await store.load(session.id, runtime.maker)
        if maker and (changed := maker.differences(runtime.maker)):
            runtime.observer.event("checkpoint.mismatch", session_id=session.id, changed=changed)
        conversation, _ = await recall.live_conversation(
            store, session.id, *await recall.open_state(runtime, session.id)
        )
        for image in in_context(conversation.images, runtime.limits):
            await runtime.images.get(session.id, image)
    except BaseException:
        await agent.close()
        raise
    return Engine(agent, session)


def _checked_time(seconds: float | None) -> float | None:
    if not isinstance(seconds, int | float | None):
        raise TypeError("yield_at is a time in seconds since the epoch, as time.time() gives.")
    return seconds


async def _is_dropped(link: Link, session: str, steer: str, position: int) -> bool:
    """Wait to hear whether a cancelled steer was dropped. The holder may have placed it before it saw the cancel."""
    store = link.runtime.store
    grown = asyncio.Event()
    with contextlib.ExitStack() as stack:
        stack.callback(store.watch(session, lambda *_: grown.set()))
        stack.enter_context(link.courier.attend(session, link.runtime.agent, grown))
        while True:
            grown.clear()
            for entry in await store.read(session, position):
                if entry.record == r.SteerDropped(steer) or placed_input(entry.record) == steer:
                    return isinstance(entry.record, r.SteerDropped)
            if failure := link.courier.failure(session, link.runtime.agent):
                raise failure
            await grown.wait()
