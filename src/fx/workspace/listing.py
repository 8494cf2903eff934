"""Lists the files that are worth searching: those that no ignore file rules out."""

import contextlib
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
    inherited = _ignore_file(chain[0], ".git/info/exclude") if chain else []
    for parent in chain[:-1]:
        inherited = _ignore_file(parent) + inherited
    stack = [(folder, inherited)]
    while stack:
        current, rules = stack.pop()
        entries = _entries(current)
        if any(entry.name == ".gitignore" for entry in entries):
            rules = _ignore_file(current) + rules
        subfolders = []
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            generated = is_folder and not chain and entry.name in _GENERATED
            if entry.name == ".git" or generated or _ignored(rules, entry.path, is_folder):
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
