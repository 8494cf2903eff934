"""Watches one child for its parent."""

import asyncio
import contextlib
from collections.abc import Callable

from libfx.api.snapshot import waits_of_child
from libfx.builtins.subagents.children import Children
from libfx.builtins.subagents.reports import call_line
from libfx.core import events as e
from libfx.core import records as r
from libfx.engine.journal import Journal
from libfx.stores.base import Receipt


class Follower:
    """It passes the child's approvals and questions up to the parent's `journal`."""

    def __init__(
        self, children: Children, child: str, receipt: Receipt | None, journal: Journal, on_change: Callable[[], None]
    ) -> None:
        self.child = child
        self.is_done = False
        self.is_paused = False
        """It is done because a spend limit refused it."""
        self.problem = ""
        """Why it could not be followed."""
        self.on_progress: Callable[[str], None] = lambda _: None
        self._children = children
        self._journal = journal
        self._on_change = on_change
        self._waits: set[str] = set()
        self._is_left_unfinished = False
        self._task = asyncio.create_task(self._follow(receipt))

    @property
    def is_held_up(self) -> bool:
        """It waits for a person or a timer, or was left for another process to finish."""
        return self._is_left_unfinished or (bool(self._waits) and not self.is_done)

    @property
    def can_report(self) -> bool:
        return self.is_done and not self.is_held_up

    def stop(self) -> None:
        self._task.cancel()

    async def _follow(self, receipt: Receipt | None) -> None:
        children, child = self._children, self.child
        try:
            if receipt := receipt or await children.resume(child):
                await self._relay_waits()
                async with contextlib.aclosing(children.events(child, receipt)) as events:
                    async for event in events:
                        await self._note(event)
            self.is_paused = (await children.describe(child)).status == "paused"
        except Exception as error:
            self._journal.fail_at_outage(error)  # The child will go on, so the next hold must still await it.
            self.problem = str(error)
            self._is_left_unfinished = children.link.courier.closing
        self.is_done = True
        self._on_change()

    async def _note(self, event: e.Event) -> None:
        match event:
            case e.ToolStart():
                self.on_progress(f"{call_line(event.name, event.input)}\n")
            case e.InterruptRaised() | e.TimerStarted() | e.TaskStarted():
                await self._relay_waits()
            case e.InterruptResolved(id=id, outcome=verdict, text=text) if id in self._waits:
                self._waits.remove(id)
                self._journal.add(r.Relayed(r.WaitEnded("", id, "approval", verdict, text)))
            case e.ToolEnd():
                self._waits.discard(event.id)

    async def _relay_waits(self) -> None:
        for _, wait in await waits_of_child(self._children.link.runtime, self.child):
            if wait.kind in ("timer", "task"):
                self._waits.add(wait.call)
            elif wait.id not in self._waits:
                self._waits.add(wait.id)
                self._journal.add(r.Relayed(wait))
        self._on_change()
