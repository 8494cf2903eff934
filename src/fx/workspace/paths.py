"""A workspace, and what a path means inside it."""

import errno
import os

from msgspec import Struct


class Workspace(Struct, frozen=True):
    root: str
    """Absolute, with links resolved."""
    added: tuple[str, ...] = ()
    """More such folders, which count as inside it."""

    @property
    def folders(self) -> tuple[str, ...]:
        return self.root, *self.added

    def resolve(self, path: str) -> str:
        """The real location of a relative, absolute or `~/` path. Raises ValueError or OSError if it has none."""
        if "\0" in path:
            raise ValueError("a path cannot hold a NUL character")
        spelled = self.spell_out(path)
        real = os.path.realpath(spelled)
        # At a loop of links, realpath before Python 3.13 gives up, and leaves any later link unresolved.
        if real != spelled and os.path.realpath(real) != real:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        return real

    def spell_out(self, path: str) -> str:
        """An absolute path, with its links left alone."""
        return os.path.join(self.root, expand_home(path))

    def contains(self, resolved: str) -> bool:
        return any(is_within(resolved, folder) for folder in self.folders)

    def name(self, resolved: str) -> str:
        """Relative under the root, and absolute anywhere else."""
        return (resolved.removeprefix(self.root).lstrip("/") or ".") if is_within(resolved, self.root) else resolved


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def expand_home(path: str) -> str:
    """Only `~` and `~/` stand for a home folder. `~name` is a file's name."""
    return os.path.expanduser(path) if path.partition("/")[0] == "~" else path
