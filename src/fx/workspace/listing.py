"""Lists a folder's files, with no help from any other program.

Every folder given here is a real path, and the paths that come back are relative to it.
"""

import contextlib
import os
from collections.abc import Callable

from msgspec import Struct

from fx.workspace.git.layout import Repository, Unreadable, find_repository
from fx.workspace.index.tree import Tree
from fx.workspace.index.walk import Walk

MAX_ENTRIES = 1_000_000


class TooManyFiles(Exception):
    pass


class Stopped(Exception):
    pass


class Listing(Struct):
    files: list[str] = []
    """Regular files, a folder's own before its subfolders'."""
    links: list[str] = []
    """Wherever they lead, if anywhere."""


def list_files(folder: str, stopped: Callable[[], bool] = lambda: False) -> Listing:
    """Of what git lists, that which is on the disk, and the same of each submodule and repository within.

    Raises TooManyFiles, or Stopped once `stopped` is true.
    """
    budget = _Budget(stopped)
    listing = _list(_open(folder, find_repository(folder)), folder, budget)
    # Whoever names a folder wants to see into it: one that is ignored, or that ignores all it holds.
    return listing if listing.files or listing.links else _list(Tree(folder, unfiltered=True), folder, budget)


def list_folders(folder: str, stopped: Callable[[], bool], max_entries: int) -> set[bytes]:
    """The folders that `list_files` looks into, even the empty ones. These paths are absolute, and end in a slash.

    Raises TooManyFiles or Stopped.
    """
    budget, tree = _Budget(stopped, max_entries), _open(folder, find_repository(folder))
    found, pending = set[bytes](), [(tree, _start(tree, folder))]
    while pending:
        tree, start = pending.pop()
        walk, top = Walk(tree, start, budget), os.fsencode(tree.root.rstrip("/") + "/")
        if start and start not in walk.seen:  # A repository around it ignores it.
            pending.append((Tree(folder), b""))
        found.update([top + path for path in walk.seen])
        inner = (repository for path, repository in walk.repositories.items() if repository and path.startswith(start))
        pending += [(_open(repository.root, repository), b"") for repository in inner]
    return found


def _list(tree: Tree, folder: str, budget: "_Budget") -> Listing:
    files, links, pending = [], [], [(tree, _start(tree, folder), b"")]
    while pending:
        tree, start, prefix = pending.pop()
        walk = Walk(tree, start, budget)
        files.append(_moved(b"".join([each.files for each in walk.folders]), start, prefix))
        links.append(_moved(b"".join([each.links for each in walk.folders]), start, prefix))
        for path, repository in reversed(walk.repositories.items()):
            if repository and path.startswith(start):
                pending.append((_open(repository.root, repository), b"", prefix + path[len(start) :]))
    return Listing(_split(files), _split(links))


def _open(folder: str, repository: Repository | None) -> Tree:
    """A repository that git itself could not read is still worth searching, as a plain folder."""
    if repository:
        with contextlib.suppress(Unreadable):
            return Tree(repository.root, repository)
    return Tree(folder)


def _start(tree: Tree, folder: str) -> bytes:
    inner = tree.spelled(os.fsencode(folder.removeprefix(tree.root).strip("/")))
    return inner and inner + b"/"


def _moved(paths: bytes, old: bytes, new: bytes) -> bytes:
    """Paths that are run together, each with another beginning."""
    if old == new or not paths:
        return paths
    return (b"\0" + paths[:-1]).replace(b"\0" + old, b"\0" + new)[1:] + b"\0"


def _split(runs: list[bytes]) -> list[str]:
    return os.fsdecode(b"".join(runs)).split("\0")[:-1]


class _Budget:
    def __init__(self, stopped: Callable[[], bool], entries: int | None = None) -> None:
        self._stopped = stopped
        self._left = entries or MAX_ENTRIES

    def __call__(self, entries: int) -> None:
        self._left -= entries
        if self._left < 0:
            raise TooManyFiles
        if self._stopped():
            raise Stopped
