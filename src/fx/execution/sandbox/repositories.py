"""Finds what git keeps for a folder, and which of it says what programs git runs."""

import contextlib
import os
import re

from fx.config.document import read_start
from fx.workspace.git.config import read_config
from fx.workspace.git.layout import Repository, Unreadable, find_repository, repository_at
from fx.workspace.paths import is_within

MAX_NESTED = 64
_SETTINGS = ("config", "config.worktree", "commondir", "gitdir", "hooks")


def git_paths(folder: str, *, writing: bool) -> tuple[list[str], list[str]]:
    """The paths to open for writing, and those to keep read-only. Some may not exist.

    They are those of the repository around `folder`, of its submodules, and of repositories directly inside it.
    """
    around = find_repository(folder)
    opened: list[str] = []
    guarded = [f"{folder}/.git"] if around is None or around.root != folder else []
    for repository in filter(None, [around, *_nested(folder, around)]):
        entry = f"{repository.root}/.git"
        store = repository.common_dir
        if repository is around or writing:
            guarded += _configured(repository)
        if writing and _is_its_own(repository):
            opened.append(store)
            guarded += _settings(store)
            if os.path.isfile(entry):  # It names the store.
                guarded.append(entry)
        else:
            guarded += entry, store, repository.git_dir, f"{store}/hooks"  # That may be a link.
    return opened, guarded


def _nested(folder: str, around: Repository | None) -> list[Repository | None]:
    inside = _folders_in(folder)
    if around:
        paths = re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", _text(f"{around.root}/.gitmodules"))
        inside += (os.path.realpath(f"{around.root}/{path}") for path in paths[:MAX_NESTED])
    tops = {path for path in inside if path.startswith(f"{folder}/") and os.access(f"{path}/.git", os.F_OK)}
    return [repository_at(top) for top in sorted(tops)[:MAX_NESTED]]


def _is_its_own(repository: Repository) -> bool:
    """Whether its store really is its own. `.git` can point to any, so one that is elsewhere must point back."""
    root, git_dir = repository.root, repository.git_dir
    if is_within(repository.common_dir, root):
        return True
    if os.path.dirname(git_dir) == f"{repository.common_dir}/worktrees":
        return os.path.realpath(os.path.join(git_dir, _text(f"{git_dir}/gitdir"))) == f"{root}/.git"
    with contextlib.suppress(Unreadable):
        if git_dir == repository.common_dir and (tree := read_config(repository).get("core.worktree")):
            return os.path.realpath(os.path.join(git_dir, tree)) == root
    return False


def _configured(repository: Repository) -> list[str]:
    """The files that its config includes, and the folder that it names for hooks."""
    try:
        config = read_config(repository)
    except Unreadable:  # Then git itself does not run.
        return []
    hooks = config.path("core.hookspath")
    return [*config.files, *([os.path.join(repository.root, hooks)] if hooks else [])]


def _settings(store: str) -> list[str]:
    with contextlib.suppress(OSError):  # Only what exists can be kept read-only.
        os.mkdir(f"{store}/hooks")
    owners = [store, *_folders_in(f"{store}/worktrees"), *_folders_in(f"{store}/modules")]
    return [f"{owner}/{name}" for owner in owners for name in _SETTINGS]


def _folders_in(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []


def _text(path: str) -> str:
    try:
        return os.fsdecode(read_start(path, 1 << 18) or b"").replace("\0", "").strip()
    except OSError:
        return ""
