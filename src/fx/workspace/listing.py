"""Lists the files that are worth searching: those that no ignore file rules out."""

import contextlib
import itertools
import os
from collections.abc import Iterator

from fx.config.document import read_start
from fx.workspace.patterns import IgnoreFile

# Outside a repository there is often no .gitignore to name these.
_GENERATED = frozenset({"node_modules", "dist", "build", "target", "__pycache__", ".venv", "venv", ".tox", ".cache"})
_MAX_IGNORE_BYTES = 1 << 20


def list_files(folder: str) -> Iterator[str]:
    """Absolute paths, a folder's files before its subfolders', in order. Links to folders are not followed."""
    chain = _down_from_repository(folder)
    found = _walk(folder, _inherited(chain), frozenset() if chain else _GENERATED)
    if first := next(found, None):
        return itertools.chain([first], found)
    # Whoever names a folder wants to see into it, even one that ignores all it holds, as a virtualenv does.
    return _walk(folder, None, frozenset())


def _walk(folder: str, inherited: list[IgnoreFile] | None, skipped: frozenset[str]) -> Iterator[str]:
    """With `inherited` as None, no ignore file counts."""
    stack = [(folder, inherited or [])]
    while stack:
        current, rules = stack.pop()
        entries = _entries(current)
        if inherited is not None and any(entry.name == ".gitignore" for entry in entries):
            rules = _ignore_file(current) + rules
        subfolders = []
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if entry.name == ".git" or (is_folder and entry.name in skipped) or _ignored(rules, entry.path, is_folder):
                continue
            if is_folder:
                subfolders.append((entry.path, rules))
            elif entry.is_file(follow_symlinks=False) or os.path.isfile(entry.path):
                yield entry.path
        stack += reversed(subfolders)


def _down_from_repository(folder: str) -> list[str]:
    """The folders from the repository's root to this one, or none outside a repository."""
    chain = [folder]
    while not os.path.lexists(os.path.join(chain[0], ".git")):
        if chain[0] == "/":
            return []
        chain.insert(0, os.path.dirname(chain[0]))
    return chain


def _inherited(chain: list[str]) -> list[IgnoreFile]:
    """The rules from above the last folder. They have no say inside a folder that they ignore."""
    rules = _ignore_file(chain[0], ".git/info/exclude") if chain else []
    for parent, child in itertools.pairwise(chain):
        rules = _ignore_file(parent) + rules
        if _ignored(rules, child, True):
            return []
    return rules


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return sorted(entries, key=lambda entry: entry.name)
    return []


def _ignore_file(folder: str, name: str = ".gitignore") -> list[IgnoreFile]:
    with contextlib.suppress(OSError):
        if data := read_start(os.path.join(folder, name), _MAX_IGNORE_BYTES):
            return [IgnoreFile(folder, os.fsdecode(data))]
    return []


def _ignored(rules: list[IgnoreFile], path: str, is_folder: bool) -> bool:
    """The nearest file that has a view decides."""
    return next((verdict for file in rules if (verdict := file.ignores(path, is_folder)) is not None), False)
