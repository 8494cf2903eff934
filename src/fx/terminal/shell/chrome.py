"""What surrounds the conversation and follows the settings: the theme, the status line and the tab's title."""

import os
import re
from typing import TYPE_CHECKING

import libfx
from fx.terminal.shell.opening import NAME
from fx.terminal.views.status import Status
from fx.terminal.views.theme import choose_theme
from fx.terminal.views.wrap import clipped

if TYPE_CHECKING:
    from fx.terminal.shell.shell import Shell


class Chrome:
    def __init__(self, shell: "Shell") -> None:
        self.is_light: bool | None = None
        """Whether the terminal has said that its background is light. None if it has not said."""
        self.session_title = ""
        self.is_saved = False
        """Whether the session is in the store."""
        self._shell = shell
        self._branch = ""

    def apply(self) -> None:
        """Follow the settings and the model as they now are."""
        shell = self._shell
        settings = self._shell.chat.settings
        choice = self._shell.chat.choice
        shell.theme = choose_theme(settings.theme, shell.terminal.environment, light=self.is_light)
        shell.conversation.theme = shell.theme
        shell.conversation.collapse = settings.collapse_tool_calls
        shell.conversation.context_window = choice.provider.context_window(choice.model.id) if choice else None
        shell.composer.history.is_saved = settings.prompt_history.enabled
        shell.refresh()

    def hear_background(self, report: str) -> None:
        if found := re.match(r"rgba?:([0-9a-f]{1,4})/([0-9a-f]{1,4})/([0-9a-f]{1,4})", report.lower()):
            red, green, blue = (int(digits, 16) / (16 ** len(digits) - 1) for digits in found.groups())
            self.is_light = 0.299 * red + 0.587 * green + 0.114 * blue > 0.5
            self.apply()

    def reread(self) -> None:
        """Read the session's title and the branch again."""
        self._shell.spawn(self._look())

    def status(self, hint: str, queued: int) -> Status:
        chat, conversation = self._shell.chat, self._shell.conversation
        wanted = chat.settings.status_line
        model = chat.choice and chat.choice.model
        return Status(
            hint=hint or ("No model yet: /setup" if model is None else ""),
            queued=queued,
            mode=chat.mode,
            planning=chat.planning,
            model=model.id if model else "",
            effort=model.effort if model else None,
            fast=bool(model and (model.fast or model.ultrafast)),
            servers=self._shell.servers.hint,
            title=self.session_title if wanted.session else "",
            context=(conversation.context_tokens, conversation.context_window or 0) if wanted.context else None,
            workspace=self._folder if wanted.workspace else "",
            branch=self._branch if wanted.workspace else "",
        )

    @property
    def tab_title(self) -> str:
        chat = self._shell.chat
        name = (chat.settings.session_titles and self.session_title) or self._folder
        return " · ".join(clipped(part, 40) for part in (NAME, name, chat.choice and chat.choice.model.id) if part)

    @property
    def _folder(self) -> str:
        return os.path.basename(self._shell.chat.workspace.root) or "/"

    async def _look(self) -> None:
        chat = self._shell.chat
        if chat.settings.status_line.workspace:
            from fx.workspace.git.layout import current_branch, find_repository

            layout = find_repository(chat.workspace.root)
            self._branch = (layout and current_branch(layout)) or ""
        id = chat.id
        try:
            info = await chat.describe()
        except libfx.FxStoreError:  # The turn that needs the store reports it.
            return
        if id == chat.id:
            self.session_title = info.title if info else ""
            self.is_saved = info is not None
