"""One person's sitting with fx: the session that they are in, and the model and mode that it uses."""

from collections.abc import Callable

import libfx
from fx.agent.coder import Coder
from fx.agent.launch import Launch
from fx.config.choice import Choice, choose_model
from fx.config.settings import Mode, Settings
from fx.permissions.questions import Asker
from libfx.host import new_id


class Chat:
    def __init__(
        self, launch: Launch, durability: libfx.Durability, *, asker: Asker, warn: Callable[[str], None]
    ) -> None:
        self.launch = launch
        self.workspace = launch.workspace
        self.durability = durability
        self.id = new_id()
        """The session's. Nothing is stored under it before its first prompt."""
        self.choice: Choice | None = None
        """None until a model is set up."""
        self.planning = False
        """Whether the next prompts may only plan."""
        self._asker = asker
        self._warn = warn
        self._coder: Coder | None = None

    @property
    def settings(self) -> Settings:
        return self.launch.settings()

    @property
    def coder(self) -> Coder:
        if self._coder is None:
            raise libfx.FxError("No model is set up yet. Run /setup.", code="NoModel")
        return self._coder

    @property
    def session(self) -> libfx.Session:
        return self.coder.session(self.workspace, self.id)

    @property
    def mode(self) -> Mode:
        return (self._coder and self._coder.consent(self.id).mode) or self.settings.permission_mode

    @mode.setter
    def mode(self, mode: Mode) -> None:
        self.coder.consent(self.id).mode = mode

    async def use(self, choice: Choice | None) -> None:
        choice = choice or choose_model(self.settings)
        choice.require_key()
        await self.close()
        self.choice = choice
        self._coder = Coder(choice, self.launch, self.durability, asker=self._asker, warn=self._warn)

    async def close(self) -> None:
        if self._coder:
            await self._coder.__aexit__()
