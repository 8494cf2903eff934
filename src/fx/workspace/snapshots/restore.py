"""Carries out a rewind's changes. It can be killed at any point and run again, and no file is ever half written."""

import contextlib
import os
import sqlite3
import stat
from collections.abc import Callable

from fx.workspace.snapshots.vault import Step, Vault
from fx.workspace.snapshots.versions import Change, Version, is_folder, read_version

_DRAFT = b".fx-rewind.tmp"


class _ChangedMeanwhile(OSError):
    def __str__(self) -> str:
        return "it changed during the rewind"


def with_closed_folders(changes: dict[bytes, Change]) -> dict[bytes, Change]:
    """Adds the read-only folders that must be opened for a moment, so that they are closed even after a crash."""
    closed = {}
    for folder in {os.path.dirname(path) for path in changes} - changes.keys():
        version, _ = read_version(folder)
        if version and version.is_folder and not version.mode & stat.S_IWUSR:
            closed[folder] = Change(version, version)
    return changes | closed


def restore(vault: Vault, step: Step) -> dict[bytes, str]:
    """Returns why each path that could not be changed was not."""
    failures: dict[bytes, str] = {}
    paths = sorted(step.changes)

    def each(act: Callable[[bytes, Change], None], paths: list[bytes]) -> None:
        for path in paths:
            try:
                if path not in failures:
                    act(path, step.changes[path])
            except (OSError, sqlite3.DatabaseError) as error:
                failures[path] = getattr(error, "strerror", None) or str(error)

    for root in step.roots:
        if any(path.startswith(root) and step.changes[path].after for path in paths):
            _remake_root(root[:-1])
    each(_open_folder, paths)
    each(_clear, paths[::-1])
    each(lambda path, change: _place(vault, path, change), paths)
    each(_close_folder, paths[::-1])
    return failures


def _remake_root(path: bytes) -> None:
    """A command can remove the workspace itself. If this fails, each path within says why."""
    if _is_direct(path):
        with contextlib.suppress(OSError):
            os.mkdir(path)


def _open_folder(path: bytes, change: Change) -> None:
    if is_folder(change.before) and (now := _now(path)) and now.is_folder and ~now.mode & stat.S_IRWXU:
        os.chmod(path, stat.S_IMODE(now.mode) | stat.S_IRWXU)


def _clear(path: bytes, change: Change) -> None:
    """Remove what a rename could not replace."""
    before, after = change.before, change.after
    if before is None or (after and after.is_folder == before.is_folder):
        return
    now = _now(path)
    if now is None or now == after or (now.is_folder and is_folder(after)):
        return
    if now.is_folder and before.is_folder:
        os.rmdir(path)
    elif now == before:
        os.unlink(path)
    else:
        raise _ChangedMeanwhile


def _place(vault: Vault, path: bytes, change: Change) -> None:
    before, after = change.before, change.after
    if after is None:
        return
    if not _is_direct(path):
        raise _ChangedMeanwhile
    draft = os.path.join(os.path.dirname(path), _DRAFT)
    if os.path.lexists(draft):
        os.unlink(draft)
    now = _now(path)
    if now == after or (after.is_folder and is_folder(now)):
        return
    if now != (before if before and before.is_folder == after.is_folder else None):
        raise _ChangedMeanwhile
    if after.is_folder:
        os.mkdir(path, 0o700)
        return
    try:
        _write(draft, after, vault.content(after))
        os.replace(draft, path)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise


def _write(path: bytes, version: Version, content: bytes) -> None:
    if not version.is_file:
        os.symlink(content, path)
        return
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fchmod(file.fileno(), stat.S_IMODE(version.mode))
        os.fsync(file)


def _close_folder(path: bytes, change: Change) -> None:
    if change.after and change.after.is_folder and is_folder(_now(path)):
        os.chmod(path, stat.S_IMODE(change.after.mode))


def _now(path: bytes) -> Version | None:
    return read_version(path)[0] if _is_direct(path) else None


def _is_direct(path: bytes) -> bool:
    """A link on the way would lead somewhere that the rewind knows nothing of."""
    folder = os.path.dirname(path)
    return os.path.realpath(folder) == folder
