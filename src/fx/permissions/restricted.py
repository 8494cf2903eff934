"""Finds the files that rules close, so that a sandbox can be given their paths."""

import os
import re
import time
from collections.abc import Callable, Sequence

from fx.workspace.paths import Workspace, is_within

_SETTLED_NS = 2_000_000_000


class ClosedPaths:
    """A folder is listed again only when its change time has moved.

    With `exceptions`, some rule allows paths too, so a folder is looked into rather than closed whole.
    """

    def __init__(
        self, workspace: Workspace, patterns: Sequence[str], closed: Callable[[str], bool], *, exceptions: bool
    ) -> None:
        starts = {_start(folder, pattern) for folder in workspace.folders for pattern in patterns}
        self._starts = sorted(start for start in starts if not any(is_within(start, s) for s in starts - {start}))
        self._workspace = workspace
        self._closed = closed
        self._exceptions = exceptions
        self._listed: dict[str, tuple[int, list[str], list[str]]] = {}

    def find(self) -> list[str]:
        found, pending = self._divide([(path, os.path.isdir(path)) for path in self._starts if os.path.lexists(path)])
        while pending:
            closed, folders = self._list(pending.pop())
            found += closed
            pending += folders
        return sorted({real for real in map(os.path.realpath, found) if os.path.exists(real)})

    def _list(self, folder: str) -> tuple[list[str], list[str]]:
        try:
            stamp = os.stat(folder).st_ctime_ns
            if (known := self._listed.get(folder)) and known[0] == stamp:
                return known[1:]
            with os.scandir(folder) as entries:
                listed = [(entry.path, entry.is_dir(follow_symlinks=False)) for entry in entries]
        except OSError:
            return [], []
        # Outside the workspace a wildcard may start anywhere, even at the root, so it is followed one level.
        closed, folders = self._divide(listed)
        folders = [path for path in folders if self._workspace.contains(path) and not path.endswith("/.git")]
        if time.time_ns() - stamp > _SETTLED_NS:  # Else a further change might leave the stamp as it is.
            self._listed[folder] = stamp, closed, folders
        return closed, folders

    def _divide(self, entries: list[tuple[str, bool]]) -> tuple[list[str], list[str]]:
        """Given each path and whether it is a folder: those that are closed, and the folders to look into."""
        closed = [path for path, folder in entries if not (folder and self._exceptions) and self._closed(path)]
        whole = set(closed)
        return closed, [path for path, folder in entries if folder and path not in whole]


def _start(folder: str, pattern: str) -> str:
    """The deepest path that holds every match."""
    fixed = re.split(r"[*?]", pattern)[0]
    return os.path.normpath(os.path.join(folder, fixed if fixed == pattern else os.path.dirname(fixed)))
