"""A session's prompts as places to go back to, or to branch from. It needs no agent, and so no model."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from functools import reduce

from msgspec import Struct
from msgspec.structs import replace

from libfx.api.durability import Durability, opened
from libfx.api.heads import claim_between_turns
from libfx.core import failures, steps
from libfx.core import records as r
from libfx.core.clock import Clock
from libfx.core.conversation import Conversation
from libfx.core.errors import FxSessionNotFoundError
from libfx.core.fold import fold
from libfx.core.messages import UserMessage
from libfx.core.session_info import TITLE_MEMO
from libfx.core.state import State
from libfx.engine.results import blobs_named_in
from libfx.stores.base import Lease, Store

HOLD_SECONDS = 600
"""Nothing renews the lease. A holder that dies loses it at once."""
_CHILD_LEFT = "[This is a fork. A subagent that had not finished stays with the original, and will not report here.]"


class Mark(Struct):
    """One turn, as a place to go back to."""

    turn: str
    position: int
    """Where the journal ended before it."""
    at: float
    prompt: str
    is_live: bool
    """Whether it has not been rewound. A reset or a compaction leaves it a place to go back to."""
    writers: set[str] = set()
    """The tools that it ran, other than those that only read."""


class Timeline:
    def __init__(self, store: Store, session: str, entries: list[r.Entry], lease: Lease | None) -> None:
        self.session = session
        self._store = store
        self._entries = entries
        self._lease = lease

    @property
    def position(self) -> int:
        return len(self._entries)

    def marks(self) -> list[Mark]:
        live = self._live_positions()
        marks: list[Mark] = []
        prompts: dict[str, str] = {}
        unstarted: dict[str, str] = {}  # By call: its tool.
        for entry in self._entries:
            match entry.record:
                case r.Said(id=id, text=text):
                    prompts[id] = text
                case r.TurnStarted(turn, compacts=False):
                    marks.append(
                        Mark(turn, entry.position - 1, entry.at, prompts.get(turn, ""), entry.position in live)
                    )
                case r.CallRequested(call, name):
                    unstarted[call] = name
                case r.CallStarted(call, effect):
                    if (tool := unstarted.pop(call, None)) and effect != "read":
                        marks[-1].writers.add(tool)
                case r.CallEnded(call, name, status="succeeded") if call in unstarted and not entry.epoch:
                    marks[-1].writers.add(name)  # It was imported or recovered, so its effect is not known.
        return marks

    def has_moved_on(self, position: int) -> bool:
        """Whether a turn or a `move` has come since."""
        return any(isinstance(entry.record, r.TurnStarted | r.Noticed) for entry in self._entries[position:])

    async def close_turns(self) -> None:
        """End the turn that a dead process left open, and any that were waiting for it. It must be held."""
        await self._append(_closing([*self._entries, r.Entry(self.position + 1, 0, 0, r.Claimed())]))

    async def move(self, to: int | None, notice: str, note: str = "") -> None:
        """Set the conversation to what it was at a position between turns, or with None keep it. It must be held.

        `notice` marks the place among the session's events, and `note` is told to the model.
        """
        await self.close_turns()
        records: list[r.Record] = []
        if to is not None:
            then = _state_after(self._entries[:to])
            waiting = sum(r.weight(self._entries[queued.position - 1].record) for queued in then.queue)
            records.append(r.HeadMoved(to, max(then.context_bytes - waiting, 0)))
            if then.plan and then.plan != _state_after(self._entries).plan:
                records.append(r.PlanChanged(then.plan))
        if note:
            records.append(r.Copied(UserMessage(note)))
        await self._append([*records, r.Noticed(notice)])

    async def fork(self, session: str, title: str, notice: str, before: Mark | None = None) -> None:
        """Start another session with this one's history, whole or up to a turn. Positions in it stay the same.

        It enters the store as the new session's origin, so that its usage is not charged again.
        """
        entries = self._entries[: before.position if before else None]
        state = _state_after(entries)
        while before and len(entries) > 1 and isinstance(entries[-1].record, r.Input | r.Claimed):
            entries.pop()
        entries.append(r.Entry(len(entries) + 1, 0, 0, r.Claimed()))
        # A record that could not be read keeps its place, since later ones name positions.
        copied = [r.Claimed() if isinstance(entry.record, r.Damaged) else entry.record for entry in entries]
        for name in _blob_names(copied):
            if data := await self._store.get_blob(self.session, name):
                await self._store.put_blob(session, data)
        left = (r.Reported(child, _CHILD_LEFT, "") for child in state.awaited)
        memos = (r.Memo(*memo) for memo in state.memos.items())
        origin = [*copied, *_closing(entries), *left, *memos, r.Noticed(notice)]
        await self._store.submit(session, r.Memo(TITLE_MEMO, title), origin)

    def _live_positions(self) -> set[int]:
        live = set()
        position = self.position
        while position > 0:
            live.add(position)
            record = self._entries[position - 1].record
            position -= 1
            if isinstance(record, r.HeadMoved) and record.to:  # A reset, which moves to 0, rewinds nothing.
                position = min(record.to, position)
        return live

    async def _append(self, records: Sequence[r.Record]) -> None:
        assert self._lease, "The session is not held."
        if records:
            self._entries += await self._store.append(self._lease, self.position, [r.Claimed(), *records], sync=True)


@contextlib.asynccontextmanager
async def open_timeline(durability: Durability, session: str, *, hold: bool = False) -> AsyncIterator[Timeline]:
    """With `hold`, no turn can run meanwhile. Raises FxError, with the code FX_SESSION_BUSY, if one is running."""
    async with contextlib.AsyncExitStack() as stack:
        store = await stack.enter_async_context(opened(durability))
        lease = None
        if hold:
            if (lease := await claim_between_turns(store, Clock(), session, HOLD_SECONDS)) is None:
                raise FxSessionNotFoundError(session)
            stack.push_async_callback(store.release, lease, None, Clock().now())
        entries = await store.read(session)
        _state_after(entries)  # It raises if the journal is damaged.
        yield Timeline(store, session, entries, lease)


def _state_after(entries: Sequence[r.Entry]) -> State:
    return reduce(fold, entries, State())


def _closing(entries: Sequence[r.Entry]) -> list[r.Record]:
    """What a holder would write after these, had every turn been cancelled."""
    state = _state_after(entries)
    conversation = Conversation()
    records: list[r.Record] = []
    if state.turn:
        for entry in entries:
            conversation.add(entry)
    queue = tuple(replace(queued, cancelled=True) for queued in state.queue)
    state = replace(state, queue=queue, turn=state.turn and replace(state.turn, cancelled=True))
    while True:
        match steps.next_step(state, state.at, steps.Policy()):
            case steps.Write(record):
                records.append(record)
            case steps.CloseCall(call, cause):
                records.append(conversation.open_call(call.id).closed(call.effect, cause))
            case steps.CancelTask(call):
                records.append(failures.closed(conversation.open_call(call.id).asked, call.effect, "stopped"))
            case _:
                return records
        state = fold(state, r.Entry(state.position + 1, 0, state.at, records[-1]))


def _blob_names(records: Sequence[r.Record]) -> set[str]:
    names = set[str]()
    for record in records:
        if isinstance(record, r.Said | r.CallEnded | r.Copied):
            said = record.message if isinstance(record, r.Copied) else record
            names.update(image.sha256 for image in said.images)
            names.update(blobs_named_in(said.content if isinstance(said, r.CallEnded) else said.text))
    return names
