"""Puts the agent's approvals and questions to the user, as popups."""

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar, cast

from fx.commands.dialog import NoAnswer
from fx.permissions.questions import Answer, Decision, Question
from fx.terminal.shell.menu import Item
from fx.terminal.shell.panel import Panel
from fx.terminal.shell.popups import OpenQuestionPopup, QuestionPopup
from fx.tools.inquiries import Inquiry
from fx.workspace.files import Disk

if TYPE_CHECKING:
    from fx.terminal.shell.shell import Shell

T = TypeVar("T")


class Asking:
    """`approve` is the shell's asker, and `inquire` its inquirer."""

    def __init__(self, shell: "Shell") -> None:
        self.session: str | None = None
        """The session whose call the user is being asked about."""
        self._shell = shell

    async def approve(self, question: Question) -> Answer:
        from fx.terminal.shell.approval import ApprovalPopup
        from fx.tools.previews import previews

        request = question.request
        workspace = self._shell.chat.workspace
        changes = await previews(request.name, request.input, workspace, Disk())
        try:
            self.session = request.session_id
            choice, note = await self.pop_up(ApprovalPopup(question, changes, workspace))
        except NoAnswer:
            return Answer("no")
        finally:
            self.session = None
        return Answer(cast(Decision, choice), note)

    async def inquire(self, questions: Sequence[Inquiry]) -> list[str]:
        answers = []
        with contextlib.suppress(NoAnswer):
            for number, each in enumerate(questions, 1):
                options = [Item(option.label, option.label, option.description) for option in each.options]
                text = f"{each.question} ({number} of {len(questions)})" if len(questions) > 1 else each.question
                popup = QuestionPopup(text, options) if options else OpenQuestionPopup(text)
                answer = await self.pop_up(popup, rings=number == 1)
                answers.append("\n".join(filter(None, answer)))
        return answers

    async def pop_up(self, popup: Panel[T], *, rings: bool = True) -> T:
        """Raises NoAnswer if the user leaves it."""
        if rings and self._shell.chat.settings.notifications.attention_required:
            self._shell.display.ring()
        return await self._shell.panels.show(popup, is_popup=True)
