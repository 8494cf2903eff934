"""What a rewind would do, for a person and for a program."""

from typing import Any

from msgspec import Struct

from fx.commands.report import columns
from fx.commands.rewind.past import Past, quoted
from fx.workspace.snapshots.reversal import Reason, Reversal
from fx.workspace.snapshots.vault import Vault
from fx.workspace.snapshots.versions import MAX_FILE_BYTES, Change
from libfx.host import counted

SHOWN_PATHS, SHOWN_FOLDERS = 40, 6
_LIMIT = f"{MAX_FILE_BYTES >> 20} MiB"
_REASONS: dict[Reason, str] = {
    "edited": "it has been changed since, and not by this session",
    "cut": "it was changed after fx was killed",
    "moved": "it was moved here from a place that is not covered",
    "ignored": "it is ignored, or is git's own",
    "unstored": f"it is or was over {_LIMIT}, unreadable, or not a file",
    "blocked": "its folder is gone, or something is in its way",
}
_SHARED = "Another session worked here at the same time, so some of these changes may be its own."
_BUSY = "Another session is at work here now."
_LAST_COPY = "Something that was removed cannot be brought back. Check that no file to be deleted was made from it."


class Outlook(Struct):
    """Paths are named as the user knows them."""

    actions: dict[str, str] = {}
    """What is to be done to each path."""
    left: dict[str, str] = {}
    """The paths that cannot be taken back, each with why."""
    ignored: list[str] = []
    unrecorded: list[str] = []
    """The prompts of the turns that have no snapshot."""
    warnings: list[str] = []

    @classmethod
    def of(cls, past: Past, vault: Vault, position: int, reversal: Reversal) -> "Outlook":
        risks = {
            _SHARED: any(step.is_shared for step in past.steps_since(vault, position)),
            _BUSY: any(step.turn and step.session != past.info.id for step in vault.open_steps()),
            _LAST_COPY: reversal.may_delete_a_last_copy(),
        }
        changes, merged = reversal.changes, reversal.merged
        return cls(
            actions={
                past.label(path, change): _action(change, is_merged=path in merged) for path, change in changes.items()
            },
            left={past.name(path): _REASONS[reason] for path, reason in sorted(reversal.left.items())},
            ignored=[f"{past.name(path)}/" for path in vault.skipped_folders() if not path.endswith(b"/.git")],
            unrecorded=[quoted(mark) for mark in past.unrecorded(vault, position)],
            warnings=[warning for warning, holds in risks.items() if holds and changes],
        )

    def data(self) -> dict[str, Any]:
        return {
            "files": [{"path": path, "action": action} for path, action in self.actions.items()],
            "left": [{"path": path, "reason": reason} for path, reason in self.left.items()],
            "ignored_folders": self.ignored,
            "turns_without_snapshot": len(self.unrecorded),
            "warnings": self.warnings,
        }

    def lines(self) -> list[str]:
        actions = [(action, path) for path, action in self.actions.items()]
        return [*(listed(actions) or ["  No file needs to change."]), *self.caveats(), *self.warnings]

    def caveats(self) -> list[str]:
        lines = ["Not taken back:", *listed(list(self.left.items()))] if self.left else []
        if self.unrecorded:
            lines.append(
                f"There is no snapshot of {counted(len(self.unrecorded), 'turn')}, starting with {self.unrecorded[0]}. "
                "Files changed then stay as they are."
            )
        named = ", ".join(self.ignored[:SHOWN_FOLDERS])
        if len(self.ignored) > SHOWN_FOLDERS:
            named += ", ..."
        folders = f"ignored folders ({named})" if named else "ignored folders"
        return [*lines, f"Not covered: {folders}, files over {_LIMIT}, git's own data, anything outside the workspace."]


def listed(rows: list[tuple[str, str]]) -> list[str]:
    lines = [f"  {line}" for line in columns(rows[:SHOWN_PATHS]).split("\n") if line]
    if len(rows) > SHOWN_PATHS:
        lines.append(f"  ... and {len(rows) - SHOWN_PATHS:,} more")
    return lines


def _action(change: Change, *, is_merged: bool) -> str:
    if change.before is None or change.after is None:
        return "recreate" if change.after else "delete"
    return "merge" if is_merged else "restore"
