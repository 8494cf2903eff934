"""Carries out a rewind, which spans two stores and the user's files.

What it will do is stored first, as an open step. All that follows can be done twice, so whoever finds an open step
finishes it.
"""

import asyncio
import contextlib
import os
from collections.abc import Callable

import libfx
from fx.config.private_files import open_private
from fx.workspace.snapshots.restore import restore, with_closed_folders
from fx.workspace.snapshots.upkeep import unfinished_mark
from fx.workspace.snapshots.vault import Step, Vault, open_vault
from libfx.host import Timeline, open_timeline


def store_rewind(vault: Vault, step: Step) -> None:
    """Store a rewind before any of it is done, and mark the vault so that a starting fx finds it."""
    os.close(open_private(unfinished_mark(vault.folder)))
    step.changes = with_closed_folders(step.changes)
    vault.save(step)


async def apply_rewind(folder: str, step: Step, timeline: Timeline | None) -> dict[bytes, str]:
    """Do what `store_rewind` stored, while holding the timeline.

    Returns each path that could not be changed, with why.
    """
    if timeline and (move := step.move) and not timeline.has_moved_on(move.position):
        await timeline.move(move.to, move.notice, move.note)
    return await asyncio.to_thread(_restore, folder, step.id)


async def finish_cut(durability: libfx.Durability, folder: str, warn: Callable[[str], None]) -> None:
    """Finish the rewinds of one vault whose process was killed."""
    try:
        for step in await asyncio.to_thread(_unfinished, folder):
            async with contextlib.AsyncExitStack() as stack:
                timeline = None
                with contextlib.suppress(libfx.FxSessionNotFoundError):
                    timeline = await stack.enter_async_context(open_timeline(durability, step.session, hold=True))
                failures = await apply_rewind(folder, step, timeline)
            left = f" Files that it had to leave as they are: {len(failures)}." if failures else ""
            warn(f"A rewind of session {step.session} was cut short, and is now finished.{left}")
    except libfx.FxError as error:
        if error.code != "FX_SESSION_BUSY":  # Else its own process is still at it.
            warn(f"A rewind was cut short, and cannot be finished. {error}")


def _restore(folder: str, id: int) -> dict[bytes, str]:
    failures: dict[bytes, str] = {}
    with open_vault(folder) as vault:
        for step in vault.open_steps():
            if step.id == id:
                failures = restore(vault, step)
                step.changes = {path: change for path, change in step.changes.items() if path not in failures}
                step.is_open = False
                vault.save(step)
        vault.db.commit()
        _unmark_if_done(vault)
    return failures


def _unfinished(folder: str) -> list[Step]:
    with open_vault(folder) as vault:
        return _unmark_if_done(vault)


def _unmark_if_done(vault: Vault) -> list[Step]:
    """Returns the rewinds that are still open."""
    if not (steps := [step for step in vault.open_steps() if step.move]):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(unfinished_mark(vault.folder))
    return steps
