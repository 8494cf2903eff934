"""One run of fx: where it started, and the settings that hold there."""

import contextlib
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import libfx
from fx.agent.host import Host
from fx.config.document import ConfigError
from fx.config.precedence import combine, load_settings
from fx.config.profile import profile_path
from fx.config.settings import Layer, Settings
from fx.workspace.directories import Directory, canonical, directories
from fx.workspace.paths import Workspace

if TYPE_CHECKING:
    from fx.mcp.hub import Hub

AGENT = "fx"
"""The name that fx's sessions are stored under. Other programs may keep theirs in the same store."""


class Launch:
    """`flags` come strongest first. Without `profile`, it has only those and the defaults.

    `added` are more folders for the workspace, besides the saved ones or, without `use_saved`, in their place.
    """

    def __init__(
        self,
        flags: Sequence[Layer],
        *,
        profile: bool = True,
        added: Sequence[str] = (),
        use_saved: bool = True,
        root: str | os.PathLike[str] | None = None,
        host: Host | None = None,
    ) -> None:
        try:
            self.workspace = Workspace(os.getcwd() if root is None else os.path.realpath(root))
        except OSError:
            raise ConfigError("The current folder no longer exists. Change to one that does.") from None
        if root is not None and not os.path.isdir(root):
            raise ConfigError(f"The workspace {self.workspace.root} is not a folder. Give one that exists.")
        self.host = host or Host()
        self.added = [canonical(self.workspace.root, path) for path in added]
        self.use_saved = use_saved
        self._flags = flags
        self._profile = profile
        self._settings: dict[str, Settings] = {}

    def at(self, root: str, added: Sequence[str] = ()) -> "Launch":
        """As if fx had started in that folder. What is then overridden in one does not reach the other."""
        added = [*self.added, *added]
        return Launch(self._flags, profile=self._profile, added=added, use_saved=self.use_saved, root=root)

    def settings(self, workspace: Workspace | None = None) -> Settings:
        """Raises ConfigError."""
        root = (workspace or self.workspace).root
        if root not in self._settings:
            self._settings[root] = load_settings(root, self._flags) if self._profile else combine(self._flags)
        return self._settings[root]

    def directories(self, workspace: Workspace | None = None) -> list[Directory]:
        return directories(self.settings(workspace).additional_directories, self.added, use_saved=self.use_saved)

    def widened(self, workspace: Workspace | None = None) -> Workspace:
        """The workspace, with the folders that the settings and the command line add to it."""
        workspace = workspace or self.workspace
        active = (directory.path for directory in self.directories(workspace) if directory.active)
        return Workspace(workspace.root, tuple(dict.fromkeys((*workspace.added, *active))))

    def mcp_hub(self, **options: Any) -> "Hub":
        """Close it when done."""
        from fx.mcp.hub import Hub

        return Hub(lambda root: self.settings(Workspace(root)), **options)

    def override(self, **said: Any) -> None:
        """Have what the user has just picked hold for the rest of the run, whatever its flags and variables say."""
        self._flags = [Layer(source="session", **said), *self._flags]
        self.reload()

    def reload(self) -> None:
        """Read the settings again when they are next asked for."""
        self._settings.clear()


def has_mcp_file(root: str) -> bool:
    """Without one, nothing of MCP is imported."""
    return os.path.lexists(profile_path("mcp.json")) or os.path.lexists(os.path.join(root, ".mcp.json"))


def saved_sessions() -> libfx.Durability:
    return libfx.local(profile_path("sessions"))


async def keep_charges(unsaved: libfx.Durability) -> None:
    """Let `fx usage` count a run that saved no session. It makes no profile for that, and never fails the run."""
    if os.path.isdir(profile_path()):
        from libfx.host import carry_charges

        with contextlib.suppress(libfx.FxStoreError):
            await carry_charges(unsaved, saved_sessions(), AGENT)
