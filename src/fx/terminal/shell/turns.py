"""Starts the agent's turns, and shows their events."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any

import libfx
from fx.agent.budget import BUDGET_SPENT
from fx.agent.work import Work
from fx.terminal.shell.composer import Image
from fx.terminal.shell.interrupts import Interrupts
from fx.terminal.shell.menu import Item
from fx.terminal.shell.popups import OptionsPopup

if TYPE_CHECKING:
    from fx.terminal.shell.shell import Shell

STOP_SECONDS = 10
_HOW_TO_GO_ON = "The work is paused. To go on, change the limit: /budget cost DOLLARS, tokens N, or off."


class Turns:
    def __init__(self, shell: "Shell") -> None:
        self.work: Work | None = None
        self.cursor = 0
        """The cursor of the last event shown."""
        self.is_held_up = False
        """Whether another process has the session."""
        self.errands: set[str] = set()
        """The subagents that are doing work which the user gave them."""
        self.paused_session: str | None = None
        """The session whose last turn its budget ended."""
        self._shell = shell
        self._interrupts = Interrupts(shell)
        self._following: asyncio.Task[None] | None = None
        self._offer: asyncio.Task[None] | None = None
        self._proposed: int | None = None
        """The revision of the plan that the work has drafted."""
        self._compaction: str | None = None
        """The latest turn that only compacts. If the budget refuses it, no work is left to go on with."""

    def send(self, text: str, images: Sequence[Image] = ()) -> None:
        """Send a prompt, or steer the running turn. If that cannot be stored, it goes back to the composer."""
        shell = self._shell
        chat = self._shell.chat
        notes, chat.notes = chat.notes, []
        marks = " ".join(f"[Image #{number}]" for number in range(1, len(images) + 1))
        input: list[str | dict[str, Any]] = [
            "\n\n".join(filter(None, [text, marks, *notes])),
            *(image.block for image in images),
        ]

        def undo() -> None:
            shell.composer.put_back(text)
            shell.composer.images[:0], chat.notes[:0] = images, notes

        async def steer(storing: Awaitable[None]) -> None:
            try:
                await storing
            except Exception:
                undo()
                raise

        async def prompt(signal: asyncio.Event) -> libfx.Turn:
            await chat.coder.prepare(chat.workspace, signal)
            return chat.session.prompt(input, signal=signal, plan_mode=chat.planning)

        try:
            chat.check(has_images=bool(images))
            input[1:1] = chat.coder.skills_named(chat.workspace, text)
        except libfx.FxError:
            undo()
            raise
        if self.work:
            shell.spawn(steer(self.work.steer(input, text or marks, plan_mode=chat.planning)))
        else:
            shell.conversation.expect_turn(time.time())
            self.start(prompt, undo)

    def start(
        self, begin: Callable[[asyncio.Event], Awaitable[libfx.Turn]], undo: Callable[[], None] = lambda: None
    ) -> None:
        """`begin` is given the signal that interrupts its turn. `undo` is called if that turn is never stored."""
        self.withdraw_offer()
        self.work = Work(self._shell.chat.session, self.cursor)
        self._proposed = None
        self._following = self._shell.spawn(self._follow(self.work, begin, undo))

    def resume(self) -> None:
        async def begin(signal: asyncio.Event) -> libfx.Turn:
            turn = await self._shell.chat.resume(signal)
            await self._interrupts.recall()
            return turn

        self.start(begin)

    def interrupt(self) -> None:
        if self.work:
            self._shell.spawn(self.work.interrupt())

    async def stop(self) -> bool:
        """End the work, which saves it. False if it will not end."""
        if self.work and self._following:
            self._shell.spawn(self.work.interrupt(for_good=True))
            await asyncio.wait([self._following], timeout=STOP_SECONDS)
        return self.work is None

    async def offer_again(self) -> None:
        """Ask about the draft that a resumed session ended with, if it did."""
        plan = (await self._shell.chat.session.snapshot()).plan
        if plan and plan.status == "draft":
            self._offer = self._shell.spawn(self._offer_plan(plan.revision))

    def withdraw_offer(self) -> None:
        if self._offer:
            self._offer.cancel()

    async def _follow(
        self, work: Work, begin: Callable[[asyncio.Event], Awaitable[libfx.Turn]], undo: Callable[[], None]
    ) -> None:
        try:
            if turn := await self._stored(lambda: begin(work.stop), undo):
                await work.follow(turn, self._show)
        finally:
            work.close()
            self._interrupts.withdraw()
            self.work = None
            self.cursor = work.cursor
            self._shell.chrome.reread()
        if self._proposed:
            self._offer = self._shell.spawn(self._offer_plan(self._proposed))
        elif self._shell.chat.settings.notifications.turn_end and not work.stop.is_set():
            self._shell.display.ring()

    async def _stored(self, begin: Callable[[], Awaitable[libfx.Turn]], undo: Callable[[], None]) -> libfx.Turn | None:
        """Begin a turn, and wait until it is stored. None if it was interrupted before that."""
        late = asyncio.get_running_loop().call_later(1, setattr, self, "is_held_up", True)
        try:
            await self._require_session()
            turn = await begin()
            await turn.accepted
        except Exception as error:
            undo()
            if getattr(error, "code", None) == "FX_NOT_STORED":
                return None
            raise
        finally:
            late.cancel()
            self.is_held_up = False
        return turn

    async def _require_session(self) -> None:
        """Under a deleted session's id a turn would start with no history, and run unseen behind the cursor."""
        if self.cursor and await self._shell.chat.describe() is None:
            raise libfx.FxError("This session has been deleted. /new starts another.", code="SessionNotFound")

    def _show(self, event: libfx.Event) -> None:
        shell = self._shell
        with shell.guarded():
            shell.print(shell.conversation.add(event, time.time()))
        self._interrupts.hear(event)
        match event:
            case libfx.TurnStart():
                self.paused_session = None
                shell.chrome.reread()
            case libfx.CompactionStarted(trigger="request"):
                self._compaction = event.message_id
            case libfx.CompactionStarted(trigger="threshold"):
                shell.chat.coder.warn_of_guessed_window()
            case libfx.PlanUpdated(plan=plan):
                self._proposed = plan.revision if plan.status == "draft" else None
            case libfx.TurnEnd() if event.stop_reason != "end_turn":
                self._proposed = None
                if event.error and event.error.code == BUDGET_SPENT and event.message_id != self._compaction:
                    self.paused_session = shell.chat.id
                    shell.warn(_HOW_TO_GO_ON)

    async def _offer_plan(self, revision: int) -> None:
        chat = self._shell.chat
        options = [Item("run", "Yes, carry it out"), Item("plan", "No, keep planning")]
        choice, note = await self._shell.asking.pop_up(
            OptionsPopup("Go ahead with this plan?", options, leaving="Esc keeps planning")
        )
        self._offer = None
        if choice == "run":
            chat.planning = False
            self._shell.conversation.expect_turn(time.time())
            self.start(lambda _: chat.session.execute_plan(revision))
        if note:
            self.send(note)
