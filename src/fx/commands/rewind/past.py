"""A session's past: its prompts, from the journal, and what they did to the files, from the snapshots."""

import contextlib
import os
from collections.abc import AsyncIterator

import libfx
from fx.agent.context import workspace_of
from fx.agent.snapshotter import LEAVE_FILES_ALONE
from fx.workspace.snapshots.recording import snapshot_for
from fx.workspace.snapshots.reversal import Reversal
from fx.workspace.snapshots.vault import Step, Vault, vault_folder
from fx.workspace.snapshots.versions import Change, is_folder
from libfx.host import Archive, Mark, Timeline, counted, one_line, open_timeline


class Past:
    """Joins a session's prompts to their snapshots, in the workspace where it last worked."""

    def __init__(self, info: libfx.SessionInfo, timeline: Timeline) -> None:
        self.info = info
        self.timeline = timeline
        self.workspace = workspace_of(info.scope or "/")
        self.folder = vault_folder(self.workspace.root)
        self._marks = {mark.turn: mark for mark in timeline.marks()}
        self.prompts = [mark for mark in self._marks.values() if mark.is_live]
        """The prompts that have not been rewound, oldest first."""

    def back(self, count: int) -> Mark:
        """The prompt that is `count` from the end: 1 is the latest. Raises FxError."""
        if 0 < count <= len(self.prompts):
            return self.prompts[-count]
        if not self.prompts:
            raise _nothing_yet()
        raise libfx.FxError(
            f"The conversation has only {counted(len(self.prompts), 'prompt')}.", code="NothingToRewind"
        )

    def position_of(self, step: Step) -> int:
        if step.move:
            return step.move.position
        return self._marks[step.turn].position if step.turn in self._marks else -1

    def steps_since(self, vault: Vault, position: int) -> list[Step]:
        """Turns that were rewound count too, and so do the rewinds."""
        return [step for step in vault.steps(self.info.id) if self.position_of(step) >= position]

    def reversal(self, vault: Vault, position: int) -> Reversal:
        snapshot_for(vault, self.steps_since(vault, position))
        return Reversal(vault, self.steps_since(vault, position))

    def unrecorded(self, vault: Vault, position: int) -> list[Mark]:
        """The turns since then that may have changed files, and have no snapshot."""
        recorded = {step.turn for step in vault.steps(self.info.id)}
        wrote = (mark for mark in self._marks.values() if mark.writers - LEAVE_FILES_ALONE)
        return [mark for mark in wrote if mark.position >= position and mark.turn not in recorded]

    def label(self, path: bytes, change: Change) -> str:
        """As `name`, but a folder's ends in a slash."""
        return self.name(path) + ("/" if is_folder(change.after or change.before) else "")

    def name(self, path: bytes) -> str:
        """A path as the user knows it, on one line."""
        name = os.fsencode(self.workspace.name(os.fsdecode(path))).decode(errors="backslashreplace")
        return name if name.isprintable() else repr(name)


@contextlib.asynccontextmanager
async def open_past(durability: libfx.Durability, session: str, *, hold: bool = False) -> AsyncIterator[Past]:
    async with Archive(durability) as archive:
        if (info := await archive.describe(session)) is None or not info.turns:
            raise _nothing_yet()
        async with open_timeline(durability, session, hold=hold) as timeline:
            yield Past(info, timeline)


def quoted(mark: Mark) -> str:
    return f'"{one_line(mark.prompt, 60)}"'


def _nothing_yet() -> libfx.FxError:
    return libfx.FxError("The conversation has no prompt yet.", code="NothingToRewind")
