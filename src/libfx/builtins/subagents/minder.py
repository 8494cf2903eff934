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
from libfx.core.state import OpenTurn
from libfx.engine.journal import Journal
from libfx.engine.tasks import first_of

if TYPE_CHECKING:
    from libfx.builtins.subagents.children import Children
    from libfx.builtins.subagents.family import Family
    from libfx.builtins.subagents.following import Follower
    from libfx.stores.base import Receipt

YIELD_SECONDS = 1


class Minder:
    """Looks after the children of one session, while a worker holds that session."""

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

        journal = self.journal
        # With no deadline a parent never yields its worker, which may be the last that its children could get.
        runs_here = self._shift().yield_at == inf
        basis = journal.conversation.prompt
        return Children(self._family, journal.session, basis, planning=journal.turn.planning, runs_here=runs_here)

    def stir(self, *_: object) -> None:
        for sleeper in self._sleepers:
            sleeper.set()

    def close(self) -> None:
        self._forget_all()
        if self._family.minders.get(self.journal.session) is self:
            del self._family.minders[self.journal.session]

    async def expect(self, child: str) -> None:
        """Record that a report is awaited. Call it before the child gets work, so that none runs unrecorded."""
        self.journal.add(r.Delegated(child))
        await self.journal.commit()

    def follow(self, child: str, receipt: "Receipt | None" = None) -> "Follower":
        """Start to watch a child. With no `receipt` for new work, it is resumed with the work that it had."""
        from libfx.builtins.subagents.following import Follower

        self._forget(child)
        follower = Follower(self.children, child, receipt, self.journal, self.stir)
        self._followers[child] = follower
        return follower

    async def wait(self, child: str) -> bool:
        """Wait for a child, inside a call. True if it is done, and so the call's result is to be its report."""
        with self._sleeper() as sleeper:
            await self.journal.commit()  # A steer may be stored, and not yet folded.
            while (follower := self._followers.get(child)) and not follower.is_done:
                if self.journal.state.steers or self._must_leave([follower]):
                    return False
                await self._sleep(sleeper)
        if follower and (follower.is_paused or follower.is_held_up):
            return False
        self.report(child)
        return True

    def report(self, child: str, text: str = "", headline: str = "") -> None:
        """Record that a child has reported. With no `text`, a call's result tells the model instead."""
        self._forget(child)
        self.journal.add(r.Reported(child, text, headline))

    async def precede(self, step: steps.Step) -> bool:
        """Do what must come before a request or a turn's end. True if the loop must then choose its step again."""
        turn = self.journal.state.turn
        if not turn or turn.only_compacts:  # A compaction is no reason for paused children to go on.
            return False
        end = step.record if isinstance(step, steps.Write) and isinstance(step.record, r.TurnEnded) else None
        ends_turn = end and end.turn == turn.id and not end.by_steer
        if not (ends_turn or isinstance(step, steps.AskModel)):
            return False
        if not self.journal.recalled:
            await self.journal.recall()
            return True
        return await self._before_end(turn, end) if end else await self._before_request()

    async def _before_request(self) -> bool:
        return await self._hear([each.child for each in self._follow_all() if each.can_report and not each.is_paused])

    async def _before_end(self, turn: OpenTurn, end: r.TurnEnded) -> bool:
        is_over_budget = end.error is not None and end.error.code == SPEND_LIMIT
        if turn.cancelled or turn.cut or turn.has_output or not (is_over_budget or end.stop_reason == "end_turn"):
            awaited = list(self.journal.state.awaited)
            await asyncio.gather(*(self.children.stop(child) for child in awaited))
            return await self._hear(awaited)
        followers = self._follow_all()
        all_done = all(each.can_report for each in followers)
        # If the parent may spend and a child may not, that child would never go on. So it reports that it is paused.
        hears_paused = all_done and not is_over_budget
        if done := [each.child for each in followers if each.can_report and (hears_paused or not each.is_paused)]:
            return await self._hear(done)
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

    def _follow_all(self) -> "list[Follower]":
        return [self._followers.get(child) or self.follow(child) for child in self.journal.state.awaited]

    async def _hear(self, children: list[str]) -> bool:
        """Record these children's reports. True if there were any."""
        from libfx.builtins.subagents.reports import unasked_report

        for child in children:
            problem = follower.problem if (follower := self._followers.get(child)) else ""
            self.report(child, *await unasked_report(self.children, child, problem))
        return bool(children)

    def _must_leave(self, followers: "list[Follower]") -> bool:
        """Whether to give up the worker: its time is over, or the agent is closing and a child waits for a person."""
        link = self._family.link
        is_stuck = link.courier.closing and any(each.is_held_up for each in followers)
        return is_stuck or link.runtime.clock.now() >= self._shift().yield_at

    @contextlib.contextmanager
    def _sleeper(self) -> Iterator[asyncio.Event]:
        sleeper = asyncio.Event()
        self._sleepers.add(sleeper)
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
