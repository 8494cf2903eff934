"""One person's use of fx: the session that they are in, and the model and mode that it uses."""

import asyncio
import contextlib
from collections.abc import Callable

import libfx
from fx.agent.coder import Coder
from fx.agent.launch import Launch
from fx.agent.recovery import GO_ON, own_workspace, was_stopped
from fx.agent.snapshotter import finish_rewinds
from fx.config.choice import Choice, choose_model
from fx.config.document import ConfigError
from fx.config.settings import Mode, Settings
from fx.permissions.policy import Policy
from fx.permissions.questions import Asker
from fx.tools.inquiries import Inquirer
from libfx.host import Archive, new_id

NOT_SET_UP = ("NoModel", "MissingCredentials")


class Chat:
    """The shell has one, and so has each session of an editor. It makes its `Coder` once a model is set up."""

    def __init__(
        self,
        launch: Launch,
        durability: libfx.Durability,
        *,
        asker: Asker,
        inquirer: Inquirer | None,
        warn: Callable[[str], None],
    ) -> None:
        self.launch = launch
        self.workspace = launch.workspace
        self.durability = durability
        self.id = new_id()
        """The session's id. Nothing is stored under it before its first prompt."""
        self.choice: Choice | None = None
        """None until a model is set up."""
        self.planning = False
        """Whether the next prompts may only plan."""
        self.notes: list[str] = []
        """What the model is to be told with the next prompt."""
        self._asker = asker
        self._inquirer = inquirer
        self._warn = warn
        self._coder: Coder | None = None
        self._mode: Mode | None = None
        self._settings = launch.settings()

    @property
    def settings(self) -> Settings:
        """While the file is broken, these are the last settings that could be read."""
        with contextlib.suppress(ConfigError):
            self._settings = self.launch.settings()
        return self._settings

    @property
    def coder(self) -> Coder:
        if self._coder is None:
            raise _no_model()
        return self._coder

    @property
    def session(self) -> libfx.Session:
        return self.coder.session(self.workspace, self.id, system=self.launch.host.instructions)

    @property
    def mode(self) -> Mode:
        return self._chosen_mode or self.settings.permission_mode

    @mode.setter
    def mode(self, mode: Mode) -> None:
        self._choose_mode(mode)

    def policy(self) -> Policy:
        return Policy(self.launch.widened(self.workspace), [layer.rules for layer in self.settings.layers])

    def reload(self) -> None:
        """Raises ConfigError."""
        self.launch.reload()
        self.launch.settings()

    def check(self, *, has_images: bool) -> None:
        """Raises FxError if a prompt could not be sent now."""
        self.launch.settings()
        choice = self.require_choice()
        if has_images:
            self.coder.traits.require_sight(choice.model.id)

    def require_choice(self) -> Choice:
        if self.choice is None:
            raise _no_model()
        return self.choice

    def open(self, session: str | None) -> None:
        """Go to a stored session, or with None to a new one. The user's choice of mode carries over, but no grant."""
        mode = self._chosen_mode
        self.id = session or new_id()
        self.notes = []
        self._choose_mode(mode)

    async def use(self, choice: Choice | None) -> None:
        """Switch to a model, or with None to the settings' own. Grants and background jobs stay. Raises FxError."""

        def choose() -> Choice:
            chosen = choice or choose_model(self.launch.settings())
            chosen.route.require_credential()
            return chosen

        if not self.launch.host.durability:  # Else the profile's rewinds are those of another store.
            await finish_rewinds(self.durability, self._warn)
        try:
            chosen = await asyncio.to_thread(choose)  # A keyring can take seconds to open.
        except ConfigError as error:
            if choice is None and error.code in NOT_SET_UP:  # As after signing out: the old key must not be used.
                self.choice = None
            raise
        if self._coder:
            await self._coder.switch(chosen)
        else:
            self._coder = Coder(
                chosen,
                self.launch,
                self.durability,
                asker=self._asker,
                inquirer=self._inquirer,
                warn=self._warn,
                can_rewind=True,
            )
            self._choose_mode(self._mode)
        self.choice = chosen
        for warning in chosen.warnings:
            self._warn(warning)

    async def describe(self) -> libfx.SessionInfo | None:
        """What the store says of the session. None until its first prompt is stored."""
        async with Archive(self.durability) as archive:
            return await archive.describe(self.id)

    async def events(self) -> list[libfx.Event]:
        async with Archive(self.durability) as archive:
            return await archive.events(self.id)

    async def resume(self, signal: asyncio.Event) -> libfx.Turn:
        """Go on with the last turn, if a crash cut it or it was stopped. Raises FxError."""
        self.check(has_images=False)
        info = await self.describe()
        if info and info.unfinished:
            return self.coder.session(own_workspace(info), self.id).resume(signal=signal)
        if info and was_stopped(info):
            return self.session.prompt(GO_ON, signal=signal, plan_mode=self.planning)
        raise libfx.FxError("There is no unfinished turn to go on with.", code="NothingToRecover")

    async def compact(self, focus: str, signal: asyncio.Event) -> libfx.Turn:
        self.check(has_images=False)
        info = await self.describe()
        if not (info and info.turns):
            raise libfx.FxError("There is nothing to compact yet.", code="NothingToCompact")
        if info.unfinished:  # Another turn would close it.
            raise libfx.FxError("The last turn is unfinished. /continue finishes it.", code="FX_SESSION_BUSY")
        return self.session.compact(focus, signal=signal)

    async def close(self, *, wait: bool = True) -> None:
        """Without `wait`, a running turn is left as a crash would leave it."""
        if self._coder:
            await self._coder.close(timeout=None if wait else 0)

    @property
    def _chosen_mode(self) -> Mode | None:
        return self._coder.consent(self.id).mode if self._coder else self._mode

    def _choose_mode(self, mode: Mode | None) -> None:
        self._mode = mode
        if self._coder:
            self._coder.consent(self.id).mode = mode


def _no_model() -> libfx.FxError:
    return libfx.FxError("No model is set up yet. Run /setup.", code="NoModel")
