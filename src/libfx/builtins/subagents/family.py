"""What all of an agent's parents and children share."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from libfx.api.link import Link
from libfx.api.options import Subagents
from libfx.builtins.subagents.minder import Minder
from libfx.builtins.subagents.profiles import ancestry, profile_in
from libfx.core.session_info import SessionInfo
from libfx.core.steps import Shift
from libfx.engine import recall
from libfx.engine.gate import Gate, GateRequest, Kin, Ruling
from libfx.engine.journal import Journal


class Family:
    link: Link
    """Set once the agent is assembled."""

    def __init__(self, limits: Subagents, modes: Sequence[str]) -> None:
        self.limits = limits
        self.modes = modes
        self.minders: dict[str, Minder] = {}
        """By session, for those that are held here."""
        self._counting: asyncio.Lock | None = None

    @property
    def counting(self) -> asyncio.Lock:
        """Held from the check of a name or a limit until the child that passed it is stored."""
        self._counting = self._counting or asyncio.Lock()
        return self._counting

    def mind(self, journal: Journal, shift: Callable[[], Shift]) -> Minder:
        if not self.minders and not self.counting.locked():
            self._counting = None  # A lock belongs to one event loop, and an agent may outlive it.
        minder = Minder(self, journal, shift)
        self.minders[journal.session] = minder
        return minder

    def guard(self, gate: Gate) -> Gate:
        """Wrap a gate so that it sees a child's ancestors, and asks if any of them is in `ask` mode."""

        async def guarded(request: GateRequest) -> Ruling:
            minder = self.minders[request.session_id]
            minder.ancestry = minder.ancestry or await ancestry(self.link.runtime.store, request.session_id)
            if len(minder.ancestry) < 2:
                return await gate(request)
            lineage, memos = zip(*[await self._kin(info) for info in minder.ancestry], strict=True)
            asks = any(kin.mode == "ask" for kin in lineage)
            return await gate(replace(request, lineage=lineage, memos=memos, mode="ask" if asks else request.mode))

        return guarded

    def stir(self) -> None:
        for minder in self.minders.values():
            minder.stir()

    async def _kin(self, info: SessionInfo) -> tuple[Kin, Mapping[str, Any]]:
        """One ancestor and its memos, read afresh so that what the user has just said binds the next call."""
        minder = self.minders.get(info.id)
        if minder and minder.journal.recalled:
            memos = minder.journal.state.memos
            history = minder.journal.conversation.messages
        else:
            memos = (await recall.state_of(self.link.runtime, info.id)).memos
            history = []
        return Kin(session_id=info.id, name=info.title, mode=profile_in(memos).mode, history=history), memos
