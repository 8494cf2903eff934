"""The one loop: take the step that the core chooses, until the session can be released."""

import asyncio
import functools
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from libfx.core import records as r
from libfx.core import steps
from libfx.engine.journal import Journal, do_nothing
from libfx.engine.requests import Requester
from libfx.engine.runtime import Runtime
from libfx.stores.base import Lease

if TYPE_CHECKING:
    from libfx.engine.calls import CallRunner


class Loop:
    def __init__(self, runtime: Runtime, lease: Lease, shift: steps.Shift) -> None:
        self.journal = journal = Journal(runtime, lease)
        self.shift = shift
        self.closing = False
        """Its agent is closing, with a timeout."""
        self.minder = runtime.family.mind(journal, lambda: self.shift) if runtime.family else None
        self._runtime = runtime
        self._lease = lease
        self._requester = Requester(runtime, journal)
        self._out_of_time = False
        self._dismissed: set[r.Record] = set()

    async def run(self) -> float | None:
        """Returns when the released session is next due. Raises if the journal can no longer be written."""
        try:
            return await self._run()
        finally:
            await self._requester.close()

    async def _run(self) -> float | None:
        runtime, journal = self._runtime, self.journal
        match steps.next_step(journal.state, runtime.clock.now(), runtime.policy, self.shift):
            case steps.Write(r.TurnStarted() as start):  # The claim cuts nothing, so one write does for both.
                journal.flush(r.Claimed(), start)
            case _:
                journal.flush(r.Claimed())
        while True:
            await journal.commit()
            step = steps.next_step(journal.state, runtime.clock.now(), runtime.policy, self.shift)
            if journal.state.awaited and self.minder and await self.minder.precede(step):
                continue
            match step:
                case steps.Write(record):
                    if runtime.before_turn_end and isinstance(record, r.TurnEnded) and self._is_current(record):
                        await runtime.before_turn_end(journal.session)
                    await journal.commit(record)
                    if isinstance(record, r.TurnEnded):
                        await journal.checkpoint_if_due()
                case steps.Release(due_at):
                    position = journal.state.position
                    await journal.checkpoint_if_due()
                    if await runtime.store.release(self._lease, position, due_at):
                        return due_at
                    journal.catch_up(position + 1)  # An input has come, which is why the release was refused.
                case _ if not journal.recalled:
                    await journal.recall()  # An input may come meanwhile, so the step is chosen again.
                case _:
                    await self._take(step)

    def cut_off(self, grace: float) -> None:
        """Stop the step that is running, and give a tool `grace` seconds to end."""
        self._out_of_time = True
        self._runner.invoker.grace = grace
        self.journal.on_change()

    @functools.cached_property
    def _runner(self) -> "CallRunner":
        from libfx.engine.calls import CallRunner

        return CallRunner(self._runtime, self.journal, self._requester.offered_tools)

    async def _take(self, step: steps.Step) -> None:
        match step:
            case steps.AskModel():
                await self._interruptibly("model", self._requester.ask())
            case steps.Compact():
                await self._interruptibly("model", self._requester.compact())
                await self._after_compaction()
            case steps.RunCalls(calls):
                await self._interruptibly("tools", self._runner.run(calls))
            case steps.Sleep(seconds):
                await self._interruptibly("retry", self._runtime.clock.sleep(seconds))
            case steps.CancelTask(call):
                await self._runner.cancel_task(call)
            case steps.CloseCall(call, cause):
                self.journal.add(self.journal.conversation.open_call(call.id).closed(call.effect, cause))

    async def _after_compaction(self) -> None:
        """Let the next holder start from here, and erase what retention does not keep."""
        runtime, journal = self._runtime, self.journal
        await journal.commit()
        if journal.recalled:  # A compaction that succeeds drops the conversation, so this one failed.
            return
        await journal.checkpoint_if_due()
        if runtime.compaction and (limit := runtime.compaction.retained_message_limit) is not None:
            from libfx.engine.eraser import erase

            await journal.recall()
            await erase(runtime.store, self._lease, journal, limit)

    async def _interruptibly(self, kind: str, step: Coroutine[Any, Any, None]) -> None:
        """Run a step, but stop it as soon as it is no longer wanted. The steps after it tidy up."""
        journal = self.journal

        try:
            with self._runtime.observer.span("step", session_id=journal.session, message_id=journal.turn.id, kind=kind):
                async with asyncio.timeout(None) as scope:
                    journal.on_change = functools.partial(self._on_change, scope)
                    journal.on_change()
                    await step
        except TimeoutError:
            if not scope.expired():
                raise
        finally:
            journal.on_change = do_nothing
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError  # The whole worker was cancelled, and a tool absorbed it.
        if scope.expired() and self._out_of_time:
            journal.add(r.TurnYielded(cut=True, closing=self.closing))

    def _on_change(self, scope: asyncio.Timeout) -> None:
        for record in steps.dismissals(self.journal.state):
            if record not in self._dismissed:
                self._dismissed.add(record)
                self.journal.add(record)
        if not scope.expired() and self._should_stop():
            scope.reschedule(0)

    def _is_current(self, ended: r.TurnEnded) -> bool:
        return (turn := self.journal.state.turn) is not None and turn.id == ended.turn

    def _should_stop(self) -> bool:
        journal = self.journal
        steered = journal.turn.streaming and self._requester.can_be_cut and bool(journal.state.steers)
        return bool(journal.error) or journal.turn.cancelled or self._out_of_time or steered
