"""Keeps a parent's turn and its children's work together.

1. A turn hears each awaited child's report before its next request, and exactly once, since that is one record.
2. A turn that would end well waits for them. One that ends in any other way stops them first.
3. The exception is a turn that a spend limit ends. Its children pause by themselves, and go on with its next turn.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from math import inf
from typing import TYPE_CHECKING

from libfx.core import records as r
from libfx.core import steps
from libfx.core.errors import SPEND_LIMIT
from libfx.core.session_info import SessionInfo
from libfx.engine.journal import Journal
from libfx.engine.tasks import first_of

if TYPE_CHECKING:
    from libfx.builtins.subagents.children import Children
    from libfx.builtins.subagents.family import Family
    from libfx.builtins.subagents.following import Follower
    from libfx.stores.base import Receipt

YIELD_SECONDS = 1


class Minder:
    def __init__(self, family: "Family", journal: Journal, shift: Callable[[], steps.Shift]) -> None:
        self.journal = journal
        self.ancestry: list[SessionInfo] = []
        """Kept once it is read. A session's parent cannot change while it works."""
        self._family = family
        self._shift = shift
        self._followers: dict[str, Follower] = {}
        self._sleepers: set[asyncio.Event] = set()

    @property
    def children(self) -> "Children":
        from libfx.builtins.subagents.children import Children

        journal, prompt = self.journal, self.journal.conversation.prompt
        # With no deadline a parent never yields its worker, which may be the last that its children could get.
        hosts = self._shift().yield_at == inf
        return Children(self._family, journal.session, prompt, planning=journal.turn.planning, hosts=hosts)

    def stir(self, *_: object) -> None:
        for sleeper in self._sleepers:
            sleeper.set()

    def close(self) -> None:
        self._forget_all()
        if self._family.minders.get(self.journal.session) is self:
            del self._family.minders[self.journal.session]

    async def expect(self, child: str) -> None:
        """Call it before the child is given work, so that none can run that the journal does not name."""
        self.journal.add(r.Delegated(child))
        await self.journal.commit()

    def follow(self, child: str, receipt: "Receipt | None" = None) -> "Follower":
        """Without the `receipt` of work that it was just given, it is made to go on with what it had."""
        from libfx.builtins.subagents.following import Follower

        self._forget(child)
        self._followers[child] = follower = Follower(self.children, child, receipt, self.journal, self.stir)
        return follower

    async def wait(self, child: str) -> bool:
        """For a call. True if the child is done, and the call's result is to be its report."""
        with self._sleeper() as sleeper:
            await self.journal.commit()  # A steer may be stored, and not yet folded.
            while (follower := self._followers.get(child)) and not follower.is_done:
                if self.journal.state.steers or self._must_leave([follower]):
                    return False
                await self._sleep(sleeper)
        if follower and (follower.is_paused or follower.is_held_up):
            return False
        self.report(child, "", "")
        return True

    def report(self, child: str, text: str, headline: str) -> None:
        self._forget(child)
        self.journal.add(r.Reported(child, text, headline))

    async def precede(self, step: steps.Step) -> bool:
        end = step.record if isinstance(step, steps.Write) and isinstance(step.record, r.TurnEnded) else None
        turn = self.journal.state.turn
        if not turn or not (isinstance(step, steps.AskModel) or (end and end.turn == turn.id and not end.by_steer)):
            return False
        if turn.only_compacts:  # It is no reason for paused children to go on.
            return False
        if not self.journal.recalled:
            await self.journal.recall()
            return True
        pauses = bool(end and end.error and end.error.code == SPEND_LIMIT)
        if end and (turn.cancelled or turn.cut or turn.has_output or not (pauses or end.stop_reason == "end_turn")):
            awaited = self.journal.state.awaited
            await asyncio.gather(*(self.children.stop(child) for child in awaited))
            return await self._hear(list(awaited))
        followers = [self._followers.get(child) or self.follow(child) for child in self.journal.state.awaited]
        all_done = all(each.is_done and not each.is_held_up for each in followers)
        gives_up = bool(end) and all_done and not pauses  # The parent may spend, but these may not.
        done = [each for each in followers if each.is_done and not each.is_held_up and (gives_up or not each.is_paused)]
        if done or not end:
            return await self._hear([each.child for each in done])
        if all_done:
            self._forget_all()
            return False
        if self._must_leave(followers):
            self.journal.add(r.TurnYielded(delay=YIELD_SECONDS))
        else:
            with self._sleeper() as sleeper:
                self.journal.on_change = self.stir  # As when the journal fails, or the shift is cut off.
                await self._sleep(sleeper)
        return True

    async def _hear(self, children: list[str]) -> bool:
        from libfx.builtins.subagents.reports import unasked_report

        for child in children:
            problem = follower.problem if (follower := self._followers.get(child)) else ""
            self.report(child, *await unasked_report(self.children, child, problem))
        return bool(children)

    def _must_leave(self, followers: "list[Follower]") -> bool:
        """A closing agent waits for work, but not for a person or a timer."""
        link = self._family.link
        is_stuck = link.courier.closing and any(each.is_held_up for each in followers)
        return is_stuck or link.runtime.clock.now() >= self._shift().yield_at

    @contextlib.contextmanager
    def _sleeper(self) -> Iterator[asyncio.Event]:
        self._sleepers.add(sleeper := asyncio.Event())
        stop_watching = self._family.link.runtime.store.watch(self.journal.session, self.stir)
        try:
            yield sleeper
        finally:
            stop_watching()
            self._sleepers.remove(sleeper)

    async def _sleep(self, sleeper: asyncio.Event) -> None:
        clock = self._family.link.runtime.clock
        left = self._shift().yield_at - clock.now()
        await (first_of(sleeper.wait(), clock.sleep(max(left, 0))) if left < inf else sleeper.wait())
        sleeper.clear()
        await self.journal.commit()

    def _forget(self, child: str) -> None:
        if follower := self._followers.pop(child, None):
            follower.stop()

    def _forget_all(self) -> None:
        for child in list(self._followers):
            self._forget(child)
