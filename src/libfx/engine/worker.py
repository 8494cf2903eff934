"""Delivers a wake: claims a session if it is due, and holds it until it can be released."""

from math import inf

from msgspec import Struct

from libfx.core.errors import FxFencedError
from libfx.core.state import State
from libfx.engine.hold import Hold, lease_seconds
from libfx.engine.runtime import Runtime
from libfx.stores.base import Lease, NextLook


class Delivered(Struct, frozen=True):
    look: NextLook
    state: State | None = None
    """As it was released, if this worker held it."""


class Worker:
    def __init__(self, runtime: Runtime) -> None:
        self.holds: set[Hold] = set()
        self._runtime = runtime
        self._closing_by: tuple[float, float] | None = None
        """The deadline and the reserve, once the agent is closing."""

    async def deliver(
        self, session: str, delivery: str | None, *, deadline: float = inf, lease: Lease | None = None
    ) -> Delivered:
        """Hold the session if it is due, or if its `lease` is given. If this raises, deliver the wake again."""
        runtime = self._runtime
        now = runtime.clock.now()
        deadline = min(deadline, now + (runtime.timing.max_duration or inf))
        seconds = lease_seconds(runtime.timing, deadline - now)
        try:
            claimed = lease or await runtime.store.claim(session, seconds, delivery=delivery)
            return Delivered(claimed) if isinstance(claimed, NextLook) else await self._hold(claimed, deadline)
        except FxFencedError:
            if not runtime.policy.resume_unasked:
                raise
            # Its successor finishes the work, unless it dies too.
            return Delivered(NextLook(runtime.clock.now() + runtime.timing.lease, held=True))
        except Exception as error:
            runtime.observer.event("session.error", session_id=session, error=error)
            raise

    def end_by(self, deadline: float, reserve: float) -> None:
        """Give every hold, and any that is yet to begin, a deadline."""
        self._closing_by = deadline, reserve
        for hold in self.holds:
            hold.close_by(deadline, reserve)

    async def _hold(self, lease: Lease, deadline: float) -> Delivered:
        hold = Hold(self._runtime, lease, deadline)
        self.holds.add(hold)
        if self._closing_by:
            hold.close_by(*self._closing_by)
        try:
            return Delivered(NextLook(await hold.run(), epoch=lease.epoch), hold.loop.journal.state)
        except FxFencedError:
            self._runtime.observer.event("session.fenced", session_id=lease.session, epoch=lease.epoch)
            raise
        finally:
            self.holds.remove(hold)
