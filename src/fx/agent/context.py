"""What fx stores with each prompt, so that one process can serve many workspaces."""

import os
from typing import Self

from msgspec import Struct

from fx.config.settings import Mode
from fx.workspace.paths import Workspace


class Context(Struct, frozen=True, omit_defaults=True):
    scope: str
    """The workspace, as `scope_of` writes it."""
    mode: Mode
    system: str | None = None
    command_timeout: float | None = None
    added: tuple[str, ...] = ()
    """The workspace's other folders, written likewise."""

    @classmethod
    def of(cls, workspace: Workspace, mode: Mode, system: str | None = None, timeout: float | None = None) -> Self:
        return cls(scope_of(workspace), mode, system, timeout, tuple(map(_written, workspace.added)))

    @property
    def workspace(self) -> Workspace:
        return Workspace(_read(self.scope), tuple(map(_read, self.added)))


def scope_of(workspace: Workspace) -> str:
    return _written(workspace.root)


def workspace_of(scope: str) -> Workspace:
    return Workspace(_read(scope))


def _written(path: str) -> str:
    """The path, or its bytes in hex if they are not UTF-8, which JSON could not hold."""
    try:
        return os.fsencode(path).decode()
    except UnicodeDecodeError:
        return os.fsencode(path).hex()


def _read(written: str) -> str:
    return os.fsdecode(written.encode() if written.startswith("/") else bytes.fromhex(written))
