"""Walks a tree as git does, and reads again only the folders that have changed."""

import os
from collections.abc import Callable

from msgspec.structs import replace

from fx.workspace.git.layout import Repository, repository_at
from fx.workspace.index.cache import Folder, Stamp, keep, settled, stamp_of
from fx.workspace.index.ignores import Rules
from fx.workspace.index.tree import Tree, ignore_text

_SAVE_AFTER = 20
"""With fewer changed folders than this, reading them again costs the next process less than saving costs this one."""


class Walk:
    """What lies under `start`: a folder of the tree, or empty for all of it."""

    def __init__(self, tree: Tree, start: bytes, on_read: Callable[[int], None]) -> None:
        """`on_read` is told how many entries each folder has that must be read, and may raise to end the walk."""
        self.folders: list[Folder] = []
        """In order, each before its subfolders."""
        self.repositories: dict[bytes, Repository | None] = {}
        """Submodules, checked out or not, and other repositories. The walk stays out of them."""
        self._tree = tree
        self._top = os.fsencode(tree.root.rstrip("/") + "/")
        self._on_read = on_read
        self.seen: dict[bytes, Folder] = {}
        """By path, with those that lead to `start`."""
        self._changed = 0
        self._walk(start)
        if not tree.unfiltered:
            self._keep(start)

    def _walk(self, start: bytes) -> None:
        tree = self._tree
        pending: list[tuple[bytes, Rules | None]] = [(b"", tree.rules)]
        while pending:
            path, rules = pending.pop()
            if tree.cached.submodules and tree.is_submodule(path):
                self.repositories[path] = repository_at(os.fsdecode(self._top + path[:-1]))
                continue
            try:
                folder, rules = self._visit(path, rules)
            except OSError:
                continue
            self.seen[path] = folder
            if folder.has_git and (repository := self._other_repository(path)):
                self.repositories[path] = repository
                continue
            below = folder.folders
            if len(path) < len(start):
                below = [each for each in below if start.startswith(each[0])]
            else:
                self.folders.append(folder)
            if below:
                pending += [(child, None if ignored else rules) for child, ignored in reversed(below)]

    def _visit(self, path: bytes, inherited: Rules | None) -> tuple[Folder, Rules | None]:
        """With no rules, the folder is ignored whole."""
        stamp = stamp_of(os.stat(self._top + path))
        known = self._tree.cached.folders.get(path)
        if known and known.stamp == stamp:
            rules = inherited
            if known.has_ignore_file or self._tree.cached.absent_ignores:
                rules = self._rules(path, inherited, known.has_ignore_file)
            if known.rules == self._digest(rules):
                return known, rules
        self._changed += 1
        return self._read(path, inherited, settled(stamp))

    def _read(self, path: bytes, inherited: Rules | None, stamp: Stamp | None) -> tuple[Folder, Rules | None]:
        tree = self._tree
        files, links, folders = self._entries(path)
        # An ignore file is read each time, since writing to it leaves its folder's stamp alone.
        has_ignore_file = b".gitignore" in files
        rules = self._rules(path, inherited, has_ignore_file)
        if has_git := b"/.git/" in tree.key(b"/".join([b"", *files, *links, *folders, b""])):
            files, links, folders = ([n for n in names if tree.key(n) != b".git"] for names in (files, links, folders))
        untracked = tree.untracked(path, files + links)
        kept = rules.kept(path, untracked, are_folders=False) if rules and untracked else []
        if len(kept) < len(untracked):
            ignored = set(untracked).difference(kept)
            files, links = [*set(files) - ignored], links and [*set(links) - ignored]
        below = self._below(path, folders, rules) if folders else []
        lists = _run_together(path, files), _run_together(path, links)
        return Folder(stamp, self._digest(rules), has_ignore_file, *lists, below, has_git), rules

    def _below(self, path: bytes, names: list[bytes], rules: Rules | None) -> list[tuple[bytes, bool]]:
        kept = set(rules.kept(path, names, are_folders=True)) if rules else ()
        children = [(path + name + b"/", name not in kept) for name in sorted(names)]
        return [(child, ignored) for child, ignored in children if not ignored or self._tree.leads_to_tracked(child)]

    def _entries(self, path: bytes) -> tuple[list[bytes], list[bytes], list[bytes]]:
        """Files, links and folders. Pipes, sockets and devices are none of these."""
        files, links, folders = [], [], []
        with os.scandir(self._top + path) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    files.append(entry.name)
                elif entry.is_symlink():
                    links.append(entry.name)
                elif entry.is_dir():
                    folders.append(entry.name)
        self._on_read(len(files) + len(links) + len(folders))
        if self._tree.precomposes:
            files, links, folders = (list(map(self._tree.spelled, names)) for names in (files, links, folders))
        return files, links, folders

    def _rules(self, path: bytes, inherited: Rules | None, on_disk: bool) -> Rules | None:
        tree, name = self._tree, path + b".gitignore"
        if not inherited or tree.unfiltered:
            return inherited
        text = ignore_text(os.fsdecode(self._top + name)) if on_disk else tree.cached.absent_ignores.get(name)
        return Rules(text, path, inherited, fold=tree.fold) if text else inherited

    def _digest(self, rules: Rules | None) -> bytes:
        return rules.digest if rules else bytes([self._tree.fold])

    def _other_repository(self, path: bytes) -> Repository | None:
        """Asked each time, since a `.git` can become valid with no change to the folder around it."""
        tree = self._tree
        if not path or tree.unfiltered or tree.tracks_within(path):
            return None
        repository = repository_at(os.fsdecode(self._top + path[:-1]))
        own = tree.repository and os.path.realpath(self._top + path + b".git") == os.fsencode(tree.repository.git_dir)
        return None if own else repository

    def _keep(self, start: bytes) -> None:
        tree, folders = self._tree, self.seen
        if start:
            others = {path: each for path, each in tree.cached.folders.items() if not path.startswith(start)}
            folders = others | folders
        save = self._changed >= _SAVE_AFTER or tree.cached.index_stamp not in (None, tree.recalled.index_stamp)
        keep(tree.root, replace(tree.cached, folders=folders), save=save)


def _run_together(folder: bytes, names: list[bytes]) -> bytes:
    return folder + (b"\0" + folder).join(sorted(names)) + b"\0" if names else b""
