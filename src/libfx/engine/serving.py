"""A worker with no queue: it asks the store which sessions are due."""

import asyncio
import logging
from collections.abc import Callable

from libfx.engine.runtime import Runtime
from libfx.engine.tasks import first_of
from libfx.engine.tending import Tender

POLL_SECONDS = 0.25


async def serve(runtime: Runtime, tender: Tender, concurrency: int, closing: Callable[[], bool]) -> None:
    """Nobody awaits these turns, so what keeps them from running is logged, once for as long as it lasts."""
    logged: set[str] = set()
    while not closing():
        tender.freed = freed = asyncio.Event()
        room, due, errors = concurrency - tender.busy, list[str](), list[Exception]()
        try:
            due = await runtime.store.due(runtime.agent, room) if room > 0 else []
        except Exception as error:
            runtime.observer.event("session.error", session_id=None, error=error)
            errors.append(error)
        problems = {str(error) for error in (*errors, *tender.failures.values())}
        for problem in problems - logged:
            logging.getLogger("libfx").error("The agent %s could not run a session: %s", runtime.agent, problem)
        if problems or not (due or tender.busy):  # While it is trying again, the last problem may still stand.
            logged = problems
        backlog = len(due) >= room and not any(session in tender.failures for session in due)
        for session in [] if closing() else due:
            tender.wake(session)
        nap = runtime.clock.sleep(POLL_SECONDS)
        await (first_of(nap, freed.wait()) if backlog else nap)
