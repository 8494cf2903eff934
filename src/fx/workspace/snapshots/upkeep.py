"""Keeps the snapshots' storage within bounds."""

import contextlib
import os
import time

from fx.config.private_files import try_lock
from fx.config.profile import profile_path
from fx.workspace.listing import Stopped
from fx.workspace.snapshots.vault import DATABASE, SnapshotError, Vault, locked, open_vault

MAX_HISTORY_BYTES = 512 << 20
"""For one workspace, besides the copy of its files as they now are."""
MAX_TOTAL_BYTES = 4 << 30
MAX_IDLE_SECONDS = 30 * 24 * 3600
SWEEP_AFTER_BYTES = 32 << 20
"""Sweeping reads every list of files, so it waits until the vault has grown by this much."""


def tidy(vault: Vault) -> None:
    if _size(vault) > vault.fact("swept_bytes") + SWEEP_AFTER_BYTES:
        _sweep(vault)
    _drop_other_vaults(vault.folder)


def forget_session(session: str) -> None:
    """Free all that only this session needs, in every workspace. A vault that cannot be read is passed over."""
    for folder in _vault_folders():
        with contextlib.suppress(SnapshotError), open_vault(folder) as vault:
            # A rewind that was cut short must still be finished.
            rewinding = [step.id for step in vault.open_steps() if step.move]
            doomed = [(step.id,) for step in vault.steps(session) if step.id not in rewinding]
            if doomed:
                vault.db.executemany("DELETE FROM steps WHERE id = ?", doomed)
                if not any(vault.all_steps()):
                    vault.db.execute("DELETE FROM folders")
                _sweep(vault)


def _sweep(vault: Vault) -> None:
    """Drop the oldest steps that do not fit, and then the contents that nothing names."""
    db = vault.db
    sizes: dict[bytes, int] = dict(db.execute("SELECT digest, length(data) FROM contents"))
    for [path] in db.execute("SELECT path FROM folders").fetchall():
        for _, version in vault.entries(path).values():
            sizes.pop(version.digest, None)
    room = MAX_HISTORY_BYTES
    for step in reversed(list(vault.all_steps())):
        digests = {v.digest for change in step.changes.values() for v in (change.before, change.after) if v}
        room -= sum(sizes.get(digest, 0) for digest in digests) + 200 * (len(step.changes) + 1)
        if room < 0 and not step.is_open:
            db.execute("DELETE FROM steps WHERE id = ?", (step.id,))
        else:
            for digest in digests:
                sizes.pop(digest, None)
    db.executemany("DELETE FROM contents WHERE digest = ?", [(digest,) for digest in sizes])
    vault.note("swept_bytes", _size(vault))


def _size(vault: Vault) -> int:
    pages, free, size = (
        int(vault.db.execute(f"PRAGMA {name}").fetchone()[0]) for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


def _drop_other_vaults(own: str) -> None:
    """Empty the vaults that are idle or over the total, starting with those used longest ago."""
    found = []
    for folder in _vault_folders():
        with contextlib.suppress(OSError):
            status = os.stat(f"{folder}/{DATABASE}")
            found.append((folder == own, status.st_mtime, status.st_size, folder))
    total = 0
    for is_own, used_at, size, folder in sorted(found, reverse=True):
        total += size
        if not is_own and (total > MAX_TOTAL_BYTES or time.time() - used_at > MAX_IDLE_SECONDS):
            with contextlib.suppress(OSError, Stopped), locked(folder, lambda: True):
                _empty(folder)


def _empty(folder: str) -> None:
    """The lock stays, since another process may be waiting for it."""
    paths = [f"{folder}/{name}" for name in os.listdir(folder) if name != "lock"]
    if not any(map(_is_held, paths)) and not os.path.exists(unfinished_mark(folder)):
        for path in paths:
            os.unlink(path)


def _is_held(path: str) -> bool:
    with open(path, "rb") as file:
        return not try_lock(file.fileno())


def unfinished_mark(folder: str) -> str:
    """The path of a file that exists while a rewind is under way, where a starting fx can find it at a glance."""
    return profile_path("snapshots", "unfinished", os.path.basename(folder))


def _vault_folders() -> list[str]:
    with contextlib.suppress(FileNotFoundError):
        folders = (profile_path("snapshots", name) for name in os.listdir(profile_path("snapshots")))
        return [folder for folder in folders if os.path.exists(f"{folder}/{DATABASE}")]
    return []
