"""Runs a session that this process holds, until there is nothing left to do."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from libfx.core import failures, steps
from libfx.core import records as r
from libfx.engine.calls import CallRunner
from libfx.engine.journal import Journal
from libfx.engine.requests import Requester
from libfx.engine.runtime import Runtime


async def run_until_idle(runtime: Runtime, journal: Journal) -> None:
    """Returns with the session released. Raises if the journal can no longer be written."""
    requester = Requester(runtime, journal)
    runner = CallRunner(runtime, journal, requester.offered_tools)
    await journal.load()
    journal.add(r.Claimed())
    while True:
        await journal.commit()
        match steps.next_step(journal.state, runtime.clock.now(), runtime.policy):
            case steps.Write(record):
                journal.add(record)
            case steps.AskModel():
                await _interruptibly(journal, requester.ask())
            case steps.RunCalls(calls):
                await _interruptibly(journal, runner.run(calls))
            case steps.CloseCall(call, cause):
                asked, printed = journal.conversation.calls[call.id], journal.conversation.printed(call.id)
                journal.add(failures.closed(asked, call.effect, cause, printed))
            case steps.Sleep(seconds):
                await _interruptibly(journal, runtime.clock.sleep(seconds))
            case steps.Release():
                if await journal.store.release(journal.lease, journal.state.position):
                    return
                journal.catch_up(journal.state.position + 1)


async def _interruptibly(journal: Journal, step: Coroutine[Any, Any, None]) -> None:
    """Run a step, but cancel it if its turn is cancelled or the journal fails. The next step tidies up."""

    def interrupt_if_due() -> None:
        if (journal.error or (journal.state.turn and journal.state.turn.cancelled)) and not scope.expired():
            scope.reschedule(0)

    try:
        async with asyncio.timeout(None) as scope:
            journal.on_change = interrupt_if_due
            await step
    except TimeoutError:
        if not scope.expired():
            raise
    finally:
        journal.on_change = lambda: None
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError  # The whole worker was cancelled, and a tool absorbed it.
