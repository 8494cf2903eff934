"""A worker: it takes due sessions from the store's queue, or else asks the store for them."""

import asyncio
import contextlib
import logging

from libfx.engine.runtime import Runtime
from libfx.engine.tasks import first_of
from libfx.engine.tending import Tender
from libfx.stores.base import OutageError, WakeFeed, WakeQueue

POLL_SECONDS = 0.25
STOP_SECONDS = 1
"""How long a worker that is stopped waits for the store, to hand back the sessions that it was taking."""


class _Polling:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    async def take(self, limit: int) -> list[str]:
        return await self._runtime.store.due(self._runtime.agent, limit)

    async def wait(self) -> None:
        await self._runtime.clock.sleep(POLL_SECONDS)

    def close(self) -> None:
        pass


async def serve(
    runtime: Runtime, tender: Tender, queue: WakeQueue | None, concurrency: int, stop: asyncio.Event
) -> None:
    """Run due sessions until `stop` is set."""

    async def stopped() -> None:
        await stop.wait()
        scope.reschedule(asyncio.get_running_loop().time() + STOP_SECONDS)

    try:
        async with asyncio.timeout(None) as scope:
            stopping = asyncio.create_task(stopped())
            try:
                if await _reach_store(runtime, stop):
                    runtime.observer.event("runtime.ready", agent=runtime.agent)
                    await _run_due(runtime, tender, queue, concurrency, stop)
            finally:
                stopping.cancel()
    except TimeoutError:
        if not scope.expired():
            raise


async def _reach_store(runtime: Runtime, stop: asyncio.Event) -> bool:
    """Wait out an outage. Any other failure is raised, since it needs a person. False if it was stopped first."""
    log = logging.getLogger("libfx")
    logged: set[str] = set()
    while not stop.is_set():
        try:
            await runtime.store.due(runtime.agent, 1)
        except OutageError as error:
            runtime.observer.event("session.error", session_id=None, error=error)
            if str(error) not in logged:
                logged.add(str(error))
                log.error("The agent %s is waiting for its store: %s", runtime.agent, error)
            await first_of(runtime.clock.sleep(POLL_SECONDS), stop.wait())
        else:
            if logged:
                log.warning("The agent %s has reached its store.", runtime.agent)
            return True
    return False


async def _run_due(
    runtime: Runtime, tender: Tender, queue: WakeQueue | None, concurrency: int, stop: asyncio.Event
) -> None:
    """Nobody awaits these turns, so what keeps them from running is logged, once for as long as it lasts."""
    feed: WakeFeed = await queue.feed(runtime.agent) if queue else _Polling(runtime)
    logged: set[str] = set()
    with contextlib.closing(feed):
        while not stop.is_set():
            tender.freed = freed = asyncio.Event()
            room = concurrency - tender.busy
            due: list[str] = []
            errors: list[Exception] = []
            began = runtime.clock.now()
            try:
                due = await feed.take(room) if room > 0 else []
            except Exception as error:
                runtime.observer.event("session.error", session_id=None, error=error)
                errors.append(error)
            problems = {str(error) for error in (*errors, *tender.failures.values())}
            for problem in problems - logged:
                logging.getLogger("libfx").error("The agent %s could not run a session: %s", runtime.agent, problem)
            if problems or not (due or tender.busy):  # While it is trying again, the last problem may still stand.
                logged = problems
            if stop.is_set():
                if queue:  # Else they would wait out a lease.
                    await asyncio.gather(*map(queue.hasten, due), return_exceptions=True)
                return
            backlog = len(due) >= room and not any(session in tender.failures for session in due)
            for session in due:
                tender.wake(session)
            if backlog:
                # A take costs more the longer the backlog is. So let room add up, and take more at once.
                if queue and (spent := runtime.clock.now() - began) > 0:
                    await runtime.clock.sleep(min(spent * 4, POLL_SECONDS))
                await first_of(runtime.clock.sleep(POLL_SECONDS), freed.wait())
            else:
                await first_of(runtime.clock.sleep(POLL_SECONDS) if errors else feed.wait(), stop.wait())
