"""One run of fx: where it started, and the settings that hold there."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fx.agent.host import Host
from fx.config.document import ConfigError
from fx.config.precedence import combine, load_settings
from fx.config.profile import profile_path
from fx.config.settings import Layer, Settings
from fx.workspace.directories import Directory, canonical, directories
from fx.workspace.paths import Workspace

if TYPE_CHECKING:
    from fx.mcp.hub import Hub


class Launch:
    """`flags` come strongest first. Without `profile`, no settings file is read.

    `added` are more folders for the workspace. Without `use_saved`, they replace those that the settings add.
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
        """A copy, as if fx had started in `root`. An `override` of one does not reach the other."""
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
        """A new hub, which the caller must close."""
        from fx.mcp.hub import Hub

        return Hub(lambda root: self.settings(Workspace(root)), **options)

    def override(self, **values: Any) -> None:
        """Have what the user has just picked hold for the rest of the run, whatever its flags and variables say."""
        self._flags = [Layer(source="session", **values), *self._flags]
        self.reload()

    def reload(self) -> None:
        """Read the settings again when they are next asked for."""
        self._settings.clear()


def has_mcp_file(root: str) -> bool:
    """Whether any MCP server may be configured. If not, nothing of MCP is imported."""
    return os.path.lexists(profile_path("mcp.json")) or os.path.lexists(os.path.join(root, ".mcp.json"))
