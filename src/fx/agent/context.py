"""What fx stores with each prompt, so that one process can serve many workspaces."""

import os

from msgspec import Struct

from fx.config.settings import Mode
from fx.workspace.paths import Workspace


class Context(Struct, frozen=True, omit_defaults=True):
    scope: str
    """The workspace, as `scope_of` writes it."""
    mode: Mode
    system: str | None = None
    command_timeout: float | None = None

    @property
    def workspace(self) -> Workspace:
        return workspace_of(self.scope)


def scope_of(workspace: Workspace) -> str:
    """The workspace's path, or its bytes in hex if they are not UTF-8, which JSON could not hold."""
    try:
        return os.fsencode(workspace.root).decode()
    except UnicodeDecodeError:
        return os.fsencode(workspace.root).hex()


def workspace_of(scope: str) -> Workspace:
    return Workspace(os.fsdecode(scope.encode() if scope.startswith("/") else bytes.fromhex(scope)))
