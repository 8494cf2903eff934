"""Moves a session's head, between turns. The journal keeps everything that the move leaves behind."""

from libfx.api.session import Session, link_of
from libfx.core import records as r
from libfx.core.clock import Clock
from libfx.core.errors import FxError
from libfx.engine import recall
from libfx.stores.base import Lease, Store

_TRIES = 20
_PAUSE_SECONDS = 0.05


async def reset_context(session: Session, notice: str) -> None:
    """Have the next turn start from an empty conversation. `notice` marks the place among the session's events.

    Raises FxError, with the code FX_SESSION_BUSY, if a turn is open or queued.
    """
    link = link_of(session)
    runtime = link.runtime
    async with link.reading(), link.intake.in_order(session.id):
        lease = await claim_between_turns(runtime.store, runtime.clock, session.id, runtime.timing.lease)
        if lease is None:
            return
        is_released = False
        try:
            state = await recall.state_of(runtime, session.id)
            if state.turn or state.queue or state.damaged:
                raise _busy()
            records: list[r.Record] = [r.Claimed(), r.HeadMoved(0), r.Noticed(notice)]
            await runtime.store.append(lease, state.position, records, sync=True)
            is_released = await runtime.store.release(lease, state.position + len(records))
        finally:
            if not is_released:  # It has work to do, so it stays due.
                await runtime.store.release(lease, None, runtime.clock.now())


async def claim_between_turns(store: Store, clock: Clock, session: str, seconds: float) -> Lease | None:
    """None if there is no such session. A holder lets go a moment after its turn is seen to end."""
    for _ in range(_TRIES):
        claimed = await store.claim(session, seconds, due_only=False)
        if isinstance(claimed, Lease):
            return claimed
        if not claimed.held:
            return None
        await clock.sleep(_PAUSE_SECONDS)
    raise _busy()


def _busy() -> FxError:
    return FxError("The session has a turn that is not finished.", code="FX_SESSION_BUSY")
