"""Reads a stored session: its state from a checkpoint, and as much of its conversation as is wanted."""

from collections.abc import AsyncIterator, Iterable, Sequence
from math import inf

from libfx.core import records as r
from libfx.core.checkpoints import decode_checkpoint
from libfx.core.conversation import Conversation, makes_message, placed_input
from libfx.core.errors import FxSessionNotFoundError
from libfx.core.fold import fold
from libfx.core.messages import Message
from libfx.core.originals import Numberer, Original
from libfx.core.state import State
from libfx.engine.runtime import Runtime
from libfx.stores.base import Store

CHUNK_RECORDS = 128  # About 32 messages.


async def state_of(runtime: Runtime, session: str) -> State:
    state, _, _ = await open_checkpoint(runtime, session)
    return state


async def open_state(runtime: Runtime, session: str) -> tuple[State, list[r.Entry]]:
    """The session's state, and the entries that were read to reach it."""
    state, entries, _ = await open_checkpoint(runtime, session)
    return state, entries


async def open_checkpoint(runtime: Runtime, session: str) -> tuple[State, list[r.Entry], list[str] | None]:
    """As `open_state`, and how the agent has changed since the checkpoint: None if that was unreadable."""
    data, entries = await runtime.store.open(session)
    state = State()
    changed: list[str] | None = []
    if data is not None:
        if checkpoint := decode_checkpoint(data):
            state = checkpoint.state
            changed = checkpoint.maker.differences(runtime.maker)
        else:
            changed = None
            entries = await runtime.store.read(session)
    for entry in entries:
        state = fold(state, entry)
    return state, entries, changed


async def live_conversation(
    store: Store, session: str, state: State, at_hand: Sequence[r.Entry]
) -> tuple[Conversation, int]:
    """The live conversation at `state`, and how many of its records are unreadable and not yet noted as lost.

    `at_hand` are entries that the caller has already read, which are not read again.
    """
    entries, _ = await _walk_back(store, session, state.position, at_hand, inf)
    lost = {entry.position for entry in entries if isinstance(entry.record, r.Damaged)}
    lost.difference_update(*(entry.record.positions for entry in entries if isinstance(entry.record, r.LossNoted)))
    compacted = next((e.record for e in reversed(entries) if isinstance(e.record, r.Compacted)), None)
    queued = (queued.id for queued in state.queue)
    conversation = Conversation(await missing_inputs(store, session, entries, queued), compacted)
    if compacted and state.turn and state.turn.position <= compacted.through:
        for prompt in await inputs(store, session, [state.turn.id]):
            conversation.join_turn(prompt)
    for entry in entries:
        conversation.add(entry)
    return conversation, len(lost)


async def page(
    store: Store, session: str, through: int, limit: int, at_hand: Sequence[r.Entry] = ()
) -> tuple[list[Message], int]:
    """The last messages up to a position, and the position that the page before ends at, or 0."""
    entries, earlier = await _walk_back(store, session, through, at_hand, limit)
    conversation = Conversation(await missing_inputs(store, session, entries))
    for entry in entries:
        conversation.add(entry)
    return conversation.messages, earlier


async def summarised(store: Store, session: str, compacted: r.Compacted | None) -> AsyncIterator[Message]:
    """The messages that a summary stands for, newest first. Only a page of them is held at a time."""
    through = compacted.through if compacted else 0
    while through > 0:
        messages, through = await page(store, session, through, CHUNK_RECORDS)
        for message in reversed(messages):
            yield message


async def originals(store: Store, session: str, compacted: r.Compacted | None) -> AsyncIterator[Original]:
    """The same, as text under their handles."""
    if compacted:
        numberer = Numberer(compacted)
        async for message in summarised(store, session, compacted):
            for original in numberer.add(message):
                yield original


async def inputs(store: Store, session: str, ids: Iterable[str]) -> list[r.Said]:
    found = [await store.find_input(session, id) for id in ids]
    return [entry.record for entry in found if entry and isinstance(entry.record, r.Said)]


async def _walk_back(
    store: Store, session: str, position: int, chunk: Sequence[r.Entry], messages: float
) -> tuple[list[r.Entry], int]:
    """Read the live branch from `position` back, for at most this many `messages`, following each move of the head.

    With no limit, it stops where the latest compaction cut. Returns the entries, and the position where it stopped.
    """
    found = []
    floor = 0
    while position > floor:
        if not chunk or not chunk[0].position <= position <= chunk[-1].position:
            count = min(CHUNK_RECORDS, position - floor)
            chunk = await store.read(session, position - count, count)
            if len(chunk) < count:
                raise FxSessionNotFoundError(session)
        entry = chunk[position - chunk[0].position]
        if isinstance(entry.record, r.HeadMoved):
            position = min(entry.record.to, position - 1)
            continue
        if makes_message(entry.record):
            if messages == 0:
                break
            messages -= 1
        if isinstance(entry.record, r.Compacted) and messages == inf:
            floor = floor or entry.record.through
        found.append(entry)
        position -= 1
    return found[::-1], position


async def missing_inputs(
    store: Store, session: str, entries: list[r.Entry], queued: Iterable[str] = ()
) -> list[r.Said]:
    """The inputs that these entries place, or that are `queued`, but that are not among the entries."""
    needed = {*queued, *filter(None, (placed_input(entry.record) for entry in entries))}
    needed -= {entry.record.id for entry in entries if isinstance(entry.record, r.Said)}
    return await inputs(store, session, sorted(needed))
