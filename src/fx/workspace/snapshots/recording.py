"""Takes snapshots, and attributes the changes that each finds to the turns that are running.

A running turn holds a lock on a small file, and touches it now and then. So the next snapshot can tell that a turn
was killed, and about when: what changed later than that is not the turn's work.
"""

import contextlib
import os
import time
from collections.abc import Callable, Sequence, Set

from fx.config.private_files import try_lock
from fx.workspace.listing import TooManyFiles
from fx.workspace.paths import Workspace
from fx.workspace.snapshots.scan import Scan, limits
from fx.workspace.snapshots.upkeep import tidy
from fx.workspace.snapshots.vault import SnapshotError, Step, Vault, open_vault, vault_folder
from fx.workspace.snapshots.versions import AFTER_THE_CUT, MOVED_IN, Change, digest_of

BEAT_SECONDS = 0.5
_REFUSED_SECONDS = 3600
"""Finding that a folder is too large takes a while, so it is not found again at every turn."""
_SLACK_SECONDS = 2.0
"""How far the time that a file is stamped with may trail the clock."""


class Recording:
    """One turn, from before its first write. It takes over from any earlier one of its session.

    It blocks, and raises SnapshotError or Stopped.
    """

    def __init__(
        self,
        workspace: Workspace,
        session: str,
        turn: str,
        stopped: Callable[[], bool],
        on_reading: Callable[[int], None] = lambda files: None,
    ) -> None:
        self._folder = vault_folder(workspace.root)
        step = Step(session, _roots_of(workspace), turn, began_at=time.time())
        with contextlib.ExitStack() as unless_begun:
            with open_vault(self._folder, stopped) as vault:
                if _was_refused(vault, step.roots):
                    raise _too_large(step.roots)
                snapshot(
                    vault, step.roots, stopped, ends=lambda earlier: earlier.session == session, on_reading=on_reading
                )
                vault.save(step)
                self._pulse = os.open(_pulse_path(vault, step), os.O_WRONLY | os.O_CREAT, 0o600)
                unless_begun.callback(os.close, self._pulse)
                try_lock(self._pulse)
                self.beat()
            unless_begun.pop_all()
        self._id = step.id

    def beat(self) -> None:
        """Call it every BEAT_SECONDS."""
        with contextlib.suppress(OSError):
            os.utime(self._pulse)

    def end(self) -> None:
        try:
            with open_vault(self._folder) as vault:
                snapshot(vault, ends=lambda turn: turn.id == self._id)
                tidy(vault)
        finally:
            os.close(self._pulse)


def snapshot_for(vault: Vault, steps: Sequence[Step]) -> None:
    """Look wherever these steps changed something, even in a folder that has come to be ignored."""
    folders: set[bytes] = set()
    for path, change in (item for step in steps for item in step.changes.items()):
        is_covered = any(each and each.is_folder and each.is_kept for each in (change.before, change.after))
        if is_covered:
            path += b"/"
        while (folder := path[: path.rfind(b"/") + 1]) and folder not in folders:
            folders.add(folder)
            path = folder[:-1]
    snapshot(vault, [root for step in steps for root in step.roots], also=folders)


def _roots_of(workspace: Workspace) -> list[bytes]:
    return [os.fsencode(folder).rstrip(b"/") + b"/" for folder in workspace.folders]


def snapshot(
    vault: Vault,
    roots: Sequence[bytes] = (),
    stopped: Callable[[], bool] = lambda: False,
    *,
    also: Set[bytes] = frozenset(),
    ends: Callable[[Step], bool] = lambda turn: False,
    on_reading: Callable[[int], None] = lambda files: None,
) -> None:
    """Record what has changed under `roots`. It closes the turns that were killed, and those that `ends` picks."""
    turns = [step for step in vault.open_steps() if step.turn]
    if not (roots := sorted({*roots, *(root for turn in turns for root in turn.roots)})):
        return
    try:
        changes = list(Scan(vault, roots, also, stopped, is_mid_turn=bool(turns)).changes(on_reading))
    except TooManyFiles:
        vault.db.rollback()
        vault.db.executemany("DELETE FROM steps WHERE id = ?", [(turn.id,) for turn in turns])
        vault.note(_refusal(roots), time.time())
        vault.db.commit()
        raise _too_large(roots) from None
    for turn in turns:
        cut_at = _cut_at(vault, turn)
        own = tuple(turn.roots)
        if found := {path: change for path, change in changes if path.startswith(own)}:
            _add(turn, found, cut_at)
            turn.is_shared |= any(other.session != turn.session for other in turns)
        turn.is_open = cut_at is None and not ends(turn)
        vault.save(turn)
    vault.db.commit()
    for turn in turns:
        if not turn.is_open:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(_pulse_path(vault, turn))


def _add(turn: Step, changes: dict[bytes, Change], cut_at: float | None) -> None:
    """Add changes to a turn's. A file's change time says whether the turn wrote it, or only moved its folder.

    Nothing says when a path was removed or a folder made. But to take either back loses nobody's work.
    """
    earlier = {change.before.digest for change in (changes | turn.changes).values() if change.before}
    for path, change in changes.items():
        before = turn.changes.pop(path, change).before
        after = change.after
        if after and not after.is_folder and (changed_at := _changed_at(path)):
            if cut_at is not None and changed_at > cut_at:
                after = AFTER_THE_CUT
            elif changed_at < turn.began_at - _SLACK_SECONDS and after.is_kept and after.digest not in earlier:
                after = MOVED_IN
        if before != after:
            turn.changes[path] = Change(before, after)


def _changed_at(path: bytes) -> float | None:
    with contextlib.suppress(OSError):
        return os.lstat(path).st_ctime
    return None


def _was_refused(vault: Vault, roots: Sequence[bytes]) -> bool:
    """Whether these folders were lately found too large, under the same ignore rules."""
    at = vault.fact(_refusal(roots))
    rules = [path for root in roots if os.path.exists(path := root + b".gitignore")]
    return 0 <= time.time() - at < _REFUSED_SECONDS and all(os.path.getmtime(path) <= at for path in rules)


def _refusal(roots: Sequence[bytes]) -> str:
    """The name of the fact that records it. It is of these folders together: fewer of them may not be too large."""
    return "refused " + digest_of(b"\0".join(sorted(set(roots)))).hex()


def _too_large(roots: Sequence[bytes]) -> SnapshotError:
    entries, size = limits(roots)
    return SnapshotError(
        f"The workspace holds over {entries:,} files, or over {size >> 20:,} MiB. "
        "Start fx in a smaller folder, or name the large ones in .gitignore."
    )


def _cut_at(vault: Vault, turn: Step) -> float | None:
    """The latest that a killed turn can have written, since its commands die with it. None if it is running."""
    try:
        pulse = os.open(_pulse_path(vault, turn), os.O_WRONLY)
    except FileNotFoundError:
        return 0
    try:
        return os.fstat(pulse).st_mtime + 2 * BEAT_SECONDS if try_lock(pulse) else None
    finally:
        os.close(pulse)


def _pulse_path(vault: Vault, turn: Step) -> str:
    return f"{vault.folder}/turn-{turn.id}"
