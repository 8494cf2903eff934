"""Puts to the user what a tool has stopped to ask. The turn waits in the journal, so the question outlives a crash."""

import asyncio
from typing import TYPE_CHECKING

import libfx
from fx.commands.dialog import NoAnswer
from fx.terminal.shell.menu import Item
from fx.terminal.shell.panel import Panel
from fx.terminal.shell.popups import OpenQuestionPopup, OptionsPopup, QuestionPopup

if TYPE_CHECKING:
    from fx.terminal.shell.shell import Shell

_LEAVING = "Esc interrupts"


class Interrupts:
    def __init__(self, shell: "Shell") -> None:
        self._shell = shell
        self._asking: dict[str, asyncio.Task[None]] = {}

    def hear(self, event: libfx.Event) -> None:
        match event:
            case libfx.InterruptRaised() if event.id not in self._asking:
                self._asking[event.id] = self._shell.spawn(self._answer(event))
            case libfx.InterruptResolved() if event.id in self._asking:
                self._asking.pop(event.id).cancel()

    async def recall(self) -> None:
        """Ask again what a turn that is resumed had asked."""
        for event in (await self._shell.chat.session.snapshot()).interrupts:
            self.hear(event)

    def withdraw(self) -> None:
        while self._asking:
            self._asking.popitem()[1].cancel()

    async def _answer(self, event: libfx.InterruptRaised) -> None:
        session = self._shell.chat.session
        try:
            choice, note = await self._shell.asking.pop_up(_panel(event))
        except NoAnswer:
            self._shell.turns.interrupt()
            return
        answer = "\n".join(filter(None, [choice, note])) if event.allows_free_text else choice
        await asyncio.shield(session.answer_question(event.id, answer))


def _panel(event: libfx.InterruptRaised) -> Panel[tuple[str, str]]:
    if not (options := [Item(choice, choice) for choice in event.choices]):
        return OpenQuestionPopup(event.question, leaving=_LEAVING)
    return (QuestionPopup if event.allows_free_text else OptionsPopup)(event.question, options, leaving=_LEAVING)
