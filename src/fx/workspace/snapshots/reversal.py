"""Works out what taking some steps back would do to the files as they now are. It changes none of them."""

import functools
import os
import stat
from collections.abc import Sequence
from typing import Literal

from fx.workspace.snapshots.merge import without_change
from fx.workspace.snapshots.vault import Step, Vault
from fx.workspace.snapshots.versions import AFTER_THE_CUT, MOVED_IN, Change, Version, digest_of, is_folder

Reason = Literal["edited", "cut", "moved", "ignored", "unstored", "blocked"]
_STAND_INS: dict[Version, Reason] = {AFTER_THE_CUT: "cut", MOVED_IN: "moved"}


class Reversal:
    """The vault must have just taken a snapshot."""

    def __init__(self, vault: Vault, steps: Sequence[Step]) -> None:
        self.changes: dict[bytes, Change] = {}
        self.merged: set[bytes] = set()
        """The paths whose change keeps someone's later edits."""
        self.left: dict[bytes, Reason] = {}
        """Paths that cannot be taken all the way back."""
        self.histories = histories(steps)
        self._vault = vault
        self._entries = functools.cache(vault.entries)
        self._roots = {root[:-1] for step in steps for root in step.roots}
        for path, history in sorted(self.histories.items()):
            wanted = self._take_back(path, history)
            now = self._now(path)
            if wanted != now:
                self.changes[path] = Change(now, wanted)
        self._fit_together()

    def may_delete_a_last_copy(self) -> bool:
        """Whether a file is to be deleted while another cannot come back, as when a turn compressed a large one."""
        is_lost = any(self.left[path] in ("ignored", "unstored") and not self._now(path) for path in self.left)
        return is_lost and any(change.after is None for change in self.changes.values())

    def _take_back(self, path: bytes, history: list[Change]) -> Version | None:
        version = self._now(path)
        for change in reversed(history):
            if version == change.before:
                continue
            if unkept := [each for each in (change.after, change.before) if each and not each.is_kept]:
                self.left[path] = _STAND_INS.get(unkept[0], "ignored" if unkept[0].is_folder else "unstored")
                break
            if version == change.after:
                version = change.before
            elif merged := self._merge(change.before, change.after, version):
                version = merged
                self.merged.add(path)
            else:
                self.left[path] = "edited"
                break
        return version

    def _merge(self, before: Version | None, after: Version | None, now: Version | None) -> Version | None:
        if not (before and after and now and now.is_kept and before.is_file and after.is_file and now.is_file):
            return None
        mode = before.mode if now.mode == after.mode else now.mode
        if now.digest == after.digest or before.digest == after.digest:
            return Version(mode, before.digest if now.digest == after.digest else now.digest)
        if (content := without_change(*map(self._vault.content, (before, after, now)))) is None:
            return None
        digest = digest_of(content)
        self._vault.put(digest, content)
        return Version(mode, digest)

    def _fit_together(self) -> None:
        """A folder goes only once it is empty, and a path comes back only into a folder."""
        for path, change in reversed(list(self.changes.items())):
            goes = is_folder(change.before) and not is_folder(change.after)
            if goes and any(self._afterwards(path + b"/" + name) for name in self._entries(path + b"/")):
                del self.changes[path]
                if change.after:
                    self.left[path] = "blocked"
        for path, change in list(self.changes.items()):
            parent = self._afterwards(os.path.dirname(path))
            if change.after and not (parent and parent.is_folder and parent.is_kept):
                del self.changes[path]
                self.left[path] = "blocked"

    def _now(self, path: bytes) -> Version | None:
        folder, _, name = path.rpartition(b"/")
        return self._entries(folder + b"/").get(name, (None, None))[1]

    def _afterwards(self, path: bytes) -> Version | None:
        """What would be at the path once the changes are made."""
        if path in self.changes:
            return self.changes[path].after
        return Version(stat.S_IFDIR) if path.rstrip(b"/") in self._roots else self._now(path)


def histories(steps: Sequence[Step]) -> dict[bytes, list[Change]]:
    """Each path's changes, oldest first. Two with no other edit between them are one, or none if they cancel."""
    found: dict[bytes, list[Change]] = {}
    for step in steps:
        for path, change in step.changes.items():
            history = found.setdefault(path, [])
            before = history.pop().before if history and history[-1].after == change.before else change.before
            if before != change.after:
                history.append(Change(before, change.after))
    return {path: history for path, history in found.items() if history}
