"""Reads stored sessions without an agent, and so without a model."""

from typing import Self

from libfx.api.durability import Durability, deployment_of
from libfx.core import records as r
from libfx.core.checkpoints import decode_checkpoint
from libfx.core.events import Event
from libfx.core.fold import fold
from libfx.core.messages import Image
from libfx.core.projection import Projector
from libfx.core.session_info import SessionInfo
from libfx.core.state import State
from libfx.engine import recall
from libfx.stores.base import Query

PAGE = 128


class Archive:
    """Use it in `async with`. It writes nothing, and creates no store."""

    def __init__(self, durability: Durability) -> None:
        self._deployment = deployment_of(durability)

    async def __aenter__(self) -> Self:
        self._store = self._deployment.attach()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._deployment.detach()

    async def sessions(self, query: Query) -> list[SessionInfo]:
        return await self._store.sessions(query)

    async def describe(self, session: str) -> SessionInfo | None:
        return await self._store.describe(session)

    async def events(self, session: str) -> list[Event]:
        """All of a session's events. Raises FxJournalInvalidError if its journal does not fold."""
        state = State()
        projector = Projector(session)
        events = []
        for entry in await self._store.read(session):
            state = fold(state, entry)
            if event := projector.project(entry):
                events.append(event)
        return events

    async def image(self, session: str, image: Image) -> bytes | None:
        """None if it is not beside the journal."""
        return await self._store.get_blob(session, image.sha256)

    async def head(self, session: str) -> int:
        """The cursor at the session's end."""
        data, entries = await self._store.open(session)
        if data and not entries:
            if checkpoint := decode_checkpoint(data):
                return checkpoint.state.position
            entries = await self._store.read(session)
        return entries[-1].position if entries else 0

    async def latest(self, session: str, cursor: int, *, turns: int, records: int) -> list[Event]:
        """The events of the last `turns` up to a cursor. However long the session, about `records` are read at most."""
        entries: list[r.Entry] = []
        starts: list[int] = []
        after = cursor
        while after > 0 and len(starts) < turns and len(entries) < records:
            count = min(PAGE, after)
            after -= count
            entries[:0] = await self._store.read(session, after, count)
            starts = [index for index, entry in enumerate(entries) if isinstance(entry.record, r.TurnStarted)]
        if wanted := starts[-turns:]:
            entries = entries[wanted[0] :]
        projector = Projector(session, await self._store.turn_at(session, after) or "")
        projector.learn(await recall.missing_inputs(self._store, session, entries))
        return [event for entry in entries if (event := projector.project(entry))]

    async def was_plan_only(self, session: str, message_id: str) -> bool:
        """Whether that input was sent in plan mode."""
        return any(said.plan_mode for said in await recall.inputs(self._store, session, filter(None, [message_id])))

    async def spoken(self, session: str) -> str:
        """What the user and the model said, without the calls. It is for searching, so it passes over damage."""
        parts = []
        for record in await self._store.skim(session, (r.TextWritten, r.Prompt, r.Steer, r.Replied)):
            match record:
                case r.TextWritten(text):
                    parts.append(text)
                case r.Said(text=text):
                    parts.append(f"\n{text}\n")
                case r.Replied():
                    parts.append("\n")
        return "".join(parts)

    async def check(self) -> list[str]:
        """Read the whole store, and describe any damage."""
        return await self._store.check()
