"""The `@` picker: the workspace's files and folders by a fuzzy name, or any folder's by its path."""

import asyncio
import contextlib
import itertools
import os
import re
import time
from collections.abc import Callable, Iterable

from fx.permissions.policy import Policy
from fx.terminal.shell.completion import Source
from fx.terminal.shell.fuzzy import FuzzyFinder
from fx.terminal.shell.menu import Item

MOST = 50
FRESH_SECONDS = 10


class Mentions:
    """Nothing is offered that the rules hide from a search."""

    def __init__(self, policy: Callable[[], Policy]) -> None:
        self.source = Source(re.compile(r"(?:\A|[\s(])(@\S*)\Z"), self._find)
        self.is_closed = False
        self._policy = policy
        self._listed: tuple[float, tuple[str, ...], FuzzyFinder] | None = None

    async def _find(self, word: str) -> list[Item]:
        return await asyncio.to_thread(self._search, word[1:], self._policy())

    def _search(self, query: str, policy: Policy) -> list[Item]:
        workspace = policy.workspace
        if query.startswith(("./", "../", "~/", "/")):
            found: Iterable[str] = _browse(query, workspace.root)
        else:
            found = self._finder(workspace.folders, is_opening=not query).find(query)
        shown = (path for path in found if policy.may_show(workspace.resolve(path)))
        return [Item(_inserted(path), path) for path in itertools.islice(shown, MOST)]

    def _finder(self, folders: tuple[str, ...], *, is_opening: bool) -> FuzzyFinder:
        """The first folder's paths are relative to it. A folder's own path ends in a slash."""
        from fx.workspace.listing import Stopped, TooManyFiles, list_files

        if self._listed and self._listed[1] == folders and not is_opening and time.monotonic() < self._listed[0]:
            return self._listed[2]
        paths: set[str] = set()
        for index, folder in enumerate(folders):
            try:
                listing = list_files(folder, lambda: self.is_closed)
                files = listing.files + listing.links
            except (TooManyFiles, Stopped):
                files = _browse("", folder)
            parents = {path[: path.rfind("/", 0, -1) + 1] for path in files}
            inside = {parent[: slash.end()] for parent in parents for slash in re.finditer("/", parent)}.union(files)
            paths.update((os.path.join(folder, path) for path in ("", *inside)) if index else inside)
        finder = FuzzyFinder(paths)
        self._listed = time.monotonic() + FRESH_SECONDS, folders, finder
        return finder


def _browse(query: str, root: str) -> list[str]:
    folder = query[: query.rfind("/") + 1]
    start = query.rpartition("/")[2]
    names = []
    with contextlib.suppress(OSError), os.scandir(os.path.join(root, os.path.expanduser(folder))) as entries:
        visible = (entry for entry in entries if start.startswith(".") or not entry.name.startswith("."))
        names = [entry.name + ("/" if os.path.isdir(entry) else "") for entry in visible]
    return [folder + name for name in FuzzyFinder(names).find(start)]


def _inserted(path: str) -> str:
    """A folder keeps its @, so that the picker goes on into it."""
    if re.search(r"\s", path):
        return f'"{path}" '
    return f"@{path}" if path.endswith("/") else f"{path} "
