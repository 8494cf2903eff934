"""Finds a program where the workspace cannot have put it."""

import os

from fx.workspace.paths import Workspace

_SYSTEM = ("/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin")


def trusted(name: str, workspace: Workspace) -> str | None:
    for folder in (*_SYSTEM, *os.get_exec_path()):
        path = os.path.join(folder, name)
        found = os.path.isabs(folder) and os.path.isfile(path) and os.access(path, os.X_OK)
        if found and not any(workspace.contains(os.path.realpath(place)) for place in (folder, path)):
            return path
    return None
