"""Finds what git keeps for a folder, by reading files alone."""

import contextlib
import os
import re

MAX_NESTED = 64
_SETTINGS = ("config", "config.worktree", "commondir", "gitdir", "hooks")


def git_paths(folder: str) -> tuple[list[str], list[str]]:
    """The folders that a commit writes to, and the paths that say which programs git runs. Some may not exist.

    They are those of the repository around `folder`, of its submodules, and of repositories directly inside it.
    """
    stores, guarded = list[str](), list[str]()
    for top in _working_trees(folder):
        if os.path.isfile(entry := f"{top}/.git"):
            guarded.append(entry)
        for store in _stores(top):
            stores.append(store)
            guarded += _settings(store, top)
    return stores, guarded


def _working_trees(folder: str) -> list[str]:
    top = folder
    while top != "/" and not os.path.lexists(f"{top}/.git"):
        top = os.path.dirname(top)
    inside = [*_folders_in(folder), *(f"{top}/{path}" for path in _values(f"{top}/.gitmodules", "path"))]
    nested = {os.path.realpath(path) for path in inside if os.access(f"{path}/.git", os.F_OK)}
    return [top, *sorted(path for path in nested if path.startswith(f"{folder}/"))[:MAX_NESTED]]


def _stores(top: str) -> list[str]:
    """A `.git` file can name any folder, so it is believed only if that folder is this tree's."""
    if os.path.isdir(entry := f"{top}/.git"):
        return [entry] if os.path.realpath(entry) == entry or os.path.isfile(f"{entry}/HEAD") else []
    if not (pointer := _read(entry)).startswith("gitdir: "):
        return []
    store = _resolve(top, pointer.removeprefix("gitdir: "))
    if _resolve(store, _read(f"{store}/gitdir")) == entry and os.path.basename(os.path.dirname(store)) == "worktrees":
        return [os.path.dirname(os.path.dirname(store))]
    named = [_resolve(store, path) for path in _values(f"{store}/config", "worktree")]
    return [store] if top in named or store.startswith(f"{top}/") else []


def _settings(store: str, top: str) -> list[str]:
    if os.path.isfile(f"{store}/HEAD") and not os.path.lexists(f"{store}/hooks"):
        with contextlib.suppress(OSError):  # Only what exists can be kept read-only.
            os.mkdir(f"{store}/hooks")
    owners = [store, *_folders_in(f"{store}/worktrees"), *_folders_in(f"{store}/modules")]
    return [
        *(f"{owner}/{name}" for owner in owners for name in _SETTINGS),
        *(_resolve(top, path) for path in _values(f"{store}/config", "hookspath")),
        *(_resolve(store, path) for path in _values(f"{store}/config", "path")),  # Those that it includes.
    ]


def _folders_in(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []


def _values(file: str, key: str) -> list[str]:
    return re.findall(rf'(?im)^[ \t]*{key}[ \t]*=[ \t]*"?([^"\n#;]*[^"\s#;])', _read(file))


def _resolve(folder: str, path: str) -> str:
    return os.path.realpath(os.path.join(folder, os.path.expanduser(path)))


def _read(path: str) -> str:
    if os.path.isfile(path):  # A FIFO would never answer.
        with contextlib.suppress(OSError), open(path, "rb") as file:
            return os.fsdecode(file.read(1 << 18)).replace("\0", "").strip()
    return ""
