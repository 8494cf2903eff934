"""A workspace, and what a path means inside it."""

import os

from msgspec import Struct


class Workspace(Struct, frozen=True):
    root: str
    """Absolute, with links resolved."""

    def resolve(self, path: str) -> str:
        """The real location of a relative, absolute or `~/` path. Raises ValueError if it cannot be one."""
        if "\0" in path:
            raise ValueError("a path cannot hold a NUL character")
        return os.path.realpath(self.spell_out(path))

    def spell_out(self, path: str) -> str:
        """An absolute path, with its links left alone."""
        return os.path.join(self.root, os.path.expanduser(path) if path.partition("/")[0] == "~" else path)

    def contains(self, resolved: str) -> bool:
        return is_within(resolved, self.root)

    def name(self, resolved: str) -> str:
        """Relative inside the workspace, and absolute outside it."""
        return (resolved.removeprefix(self.root).lstrip("/") or ".") if self.contains(resolved) else resolved


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
