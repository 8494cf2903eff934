"""A tree to be listed: what it tracks, and what it ignores throughout."""

import bisect
import contextlib
import functools
import os
import sys
import unicodedata

from msgspec.structs import replace

from fx.workspace.git.config import read_config, user_file
from fx.workspace.git.index import MAX_IGNORE_BYTES, read_index
from fx.workspace.git.layout import Repository, Unreadable, read_whole
from fx.workspace.index.cache import MISSING, Cached, recall, settled, stamp_of
from fx.workspace.index.ignores import Rules

# Outside a repository there is often no .gitignore to name these.
_GENERATED = b"node_modules/\ndist/\nbuild/\ntarget/\n__pycache__/\n.venv/\nvenv/\n.tox/\n.cache/\n"


class Tree:
    """Paths are bytes, relative to `root`. Those of folders end in a slash."""

    def __init__(self, root: str, repository: Repository | None = None, *, unfiltered: bool = False) -> None:
        """With no repository, nothing is tracked. If `unfiltered`, nothing is ignored. Raises Unreadable."""
        self.root = root
        self.repository = repository
        self.unfiltered = unfiltered
        self.fold = self.precomposes = False
        self.cached = self.recalled = Cached() if unfiltered else recall(root)
        if repository:
            self._open(repository)
        else:
            self.rules = Rules(b"" if unfiltered else _GENERATED, b"", None, fold=False)
            if self.cached.tracked:
                self.cached = Cached()
        self._submodules = set(map(self.key, self.cached.submodules))

    def _open(self, repository: Repository) -> None:
        config = read_config(repository)
        self.fold = config.flag("core.ignorecase")
        self.precomposes = sys.platform == "darwin" and config.flag("core.precomposeunicode")
        chosen = config.path("core.excludesfile")
        users = ignore_text(user_file("ignore") if chosen is None else os.path.join(repository.root, chosen))
        inherited = Rules(users, b"", None, fold=self.fold)
        self.rules = Rules(ignore_text(f"{repository.common_dir}/info/exclude"), b"", inherited, fold=self.fold)
        stamp = MISSING
        with contextlib.suppress(OSError):
            stamp = stamp_of(os.stat(f"{repository.git_dir}/index"))
        if stamp != (old := self.cached).index_stamp:
            trusted, index = settled(stamp), read_index(repository, config)
            new = Cached(trusted, b"\0".join([*index.paths, b""]), index.submodules, index.absent_ignores)
            # Even `git status` rewrites the index, but mostly with the same names in it.
            same = (new.tracked, new.submodules) == (old.tracked, old.submodules)
            self.cached = replace(new, folders=old.folders) if same else new

    def key(self, path: bytes) -> bytes:
        return path.lower() if self.fold else path

    def spelled(self, name: bytes) -> bytes:
        """A name from the disk, as git would track it."""
        return os.fsencode(unicodedata.normalize("NFC", os.fsdecode(name))) if self.precomposes else name

    def untracked(self, folder: bytes, names: list[bytes]) -> list[bytes]:
        tracked = self._tracked
        if self.fold:
            return [name for name in names if (folder + name).lower() not in tracked]
        return [name for name in names if folder + name not in tracked]

    def tracks_within(self, folder: bytes) -> bool:
        paths, folder = self._in_order, self.key(folder)
        row = bisect.bisect_left(paths, folder)
        return row < len(paths) and paths[row].startswith(folder)

    def is_submodule(self, folder: bytes) -> bool:
        return self.key(folder[:-1]) in self._submodules

    def leads_to_tracked(self, folder: bytes) -> bool:
        return self.tracks_within(folder) or self.is_submodule(folder)

    @functools.cached_property
    def _in_order(self) -> list[bytes]:
        paths = self.key(self.cached.tracked).split(b"\0")[:-1]
        return sorted(paths) if self.fold else paths

    @functools.cached_property
    def _tracked(self) -> set[bytes]:
        return set(self._in_order)


def ignore_text(path: str) -> bytes:
    """As in git, an ignore file that cannot be read ignores nothing."""
    try:
        return read_whole(path, MAX_IGNORE_BYTES) or b""
    except Unreadable:
        return b""
