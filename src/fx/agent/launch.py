"""One run of fx: where it started, and the settings that hold there."""

import contextlib
import os
from collections.abc import Sequence

import libfx
from fx.config.document import ConfigError
from fx.config.profile import profile_path
from fx.config.settings import Layer, Settings, combine, load_settings
from fx.workspace.paths import Workspace
from libfx.host import carry_charges

AGENT = "fx"
"""The name that fx's sessions are stored under. Other programs may keep theirs in the same store."""


class Launch:
    """`flags` come strongest first. Without `profile`, it has only those and the defaults."""

    def __init__(self, flags: Sequence[Layer], *, profile: bool = True) -> None:
        try:
            self.workspace = Workspace(os.getcwd())
        except OSError:
            raise ConfigError("The current folder no longer exists. Change to one that does.") from None
        self._flags = flags
        self._profile = profile
        self._settings: dict[Workspace, Settings] = {}

    def settings(self, workspace: Workspace | None = None) -> Settings:
        """Raises ConfigError."""
        workspace = workspace or self.workspace
        if workspace not in self._settings:
            flags = self._flags
            self._settings[workspace] = load_settings(workspace.root, flags) if self._profile else combine(flags)
        return self._settings[workspace]

    def reload(self) -> None:
        """Read the settings again when they are next asked for."""
        self._settings.clear()


def saved_sessions() -> libfx.Durability:
    return libfx.local(profile_path("sessions"))


async def keep_charges(unsaved: libfx.Durability) -> None:
    """Let `fx usage` count a run that saved no session. It makes no profile for that, and never fails the run."""
    if os.path.isdir(profile_path()):
        with contextlib.suppress(libfx.FxStoreError):
            await carry_charges(unsaved, saved_sessions(), AGENT)
