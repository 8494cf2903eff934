"""A session as it stands, for showing."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from libfx.core import events as e
from libfx.core import records as r
from libfx.core.errors import FxSessionNotFoundError
from libfx.core.messages import Message, Usage
from libfx.core.plans import Plan
from libfx.core.projection import wait_event
from libfx.core.session_info import WaitingOn
from libfx.core.state import State, Wait
from libfx.engine import recall
from libfx.engine.runtime import Runtime

RECENT_MESSAGES = 200


class QueuedInput(Struct, frozen=True):
    message_id: str
    kind: Literal["prompt", "steer"]
    text: str


class MessagePage(Struct, frozen=True):
    messages: list[Message]
    """Oldest first."""
    before: int | None
    """Give this to `messages` for the page before. None at the start of the conversation."""


class SessionSnapshot(Struct, frozen=True, kw_only=True):
    status: Literal["idle", "running", "waiting", "failed"]
    """`running` includes a turn that is queued, or whose worker has died."""
    waiting_on: WaitingOn | None
    failure: str | None
    plan: Plan | None
    usage: Usage
    interrupts: list[e.InterruptRaised]
    """Its subagents' too."""
    queued: list[QueuedInput]
    messages: list[Message]
    """The latest 200."""
    cursor: int
    """Give this to `stream` for what happens next. A reply that is still being written comes from its start."""


async def snapshot(runtime: Runtime, session: str) -> SessionSnapshot:
    store = runtime.store
    while True:
        info = await store.describe(session)
        state, entries = await recall.open_state(runtime, session)
        if info is None:
            raise FxSessionNotFoundError(session)
        if info == await store.describe(session):  # Else the two may be of different moments.
            break
    raised = await open_waits(runtime, session, state)
    events = [
        wait_event(record, (entry.position, entry.epoch, state.turn.id)) for entry, record in raised if state.turn
    ]
    queued = await recall.inputs(store, session, (each.id for each in state.queue if not each.cancelled))
    cursor = state.position
    if state.turn and state.turn.streaming:
        _, cursor = await recall.page(store, session, cursor, 0, entries)  # Where the last whole message ends.
    messages, _ = await recall.page(store, session, state.position, RECENT_MESSAGES, entries)
    return SessionSnapshot(
        status=_status(state),
        waiting_on=info.waiting_on if unsettled(state) or not state.turn else None,
        failure=state.failure,
        plan=state.plan,
        usage=info.usage + state.turn.usage if state.turn else info.usage,
        interrupts=[event for event in events if isinstance(event, e.InterruptRaised)],
        queued=[QueuedInput(said.id, "steer" if isinstance(said, r.Steer) else "prompt", said.text) for said in queued],
        messages=messages,
        cursor=cursor,
    )


def _status(state: State) -> Literal["idle", "running", "waiting", "failed"]:
    if state.failure:
        return "failed"
    if unsettled(state):
        return "waiting"
    return "running" if state.turn or state.queue else "idle"


def unsettled(state: State) -> list[Wait]:
    return [wait for wait in state.turn.waits if not wait.verdict] if state.turn else []


async def open_waits(runtime: Runtime, session: str, state: State) -> list[tuple[r.Entry, r.WaitBegan]]:
    """A session's own, and those of the children that it awaits."""
    waits = [await start_of_wait(runtime, session, wait) for wait in unsettled(state)]
    for child in state.awaited:
        waits += await waits_of_child(runtime, child)
    return waits


async def waits_of_child(runtime: Runtime, child: str) -> list[tuple[r.Entry, r.WaitBegan]]:
    """Each names the session whose it is."""
    waits = await open_waits(runtime, child, await recall.state_of(runtime, child))
    return [(entry, replace(wait, subagent=wait.subagent or child)) for entry, wait in waits]


async def start_of_wait(runtime: Runtime, session: str, wait: Wait) -> tuple[r.Entry, r.WaitBegan]:
    for entry in await runtime.store.read(session, wait.position - 1, 1):
        if isinstance(entry.record, r.WaitBegan):
            return entry, entry.record
    raise FxSessionNotFoundError(session)
