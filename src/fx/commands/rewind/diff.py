"""`/diff`: what a session has changed in the files, by any means, without what others did to them."""

import asyncio
import os
import stat

from msgspec import Struct

import libfx
from fx.commands.rewind.outlook import Outlook
from fx.commands.rewind.past import Past, open_past
from fx.workspace.diffs import Diff, diff
from fx.workspace.encoding import BinaryFileError, decode_file
from fx.workspace.paths import is_within
from fx.workspace.snapshots.vault import Vault, open_vault
from fx.workspace.snapshots.versions import Change, Version

MAX_COMPARED_FILES = 200
_NO_LINES = Diff("", 0, 0)


class FileDiff(Struct):
    path: str
    remarks: list[str]
    lines: Diff


async def session_diff(durability: libfx.Durability, session: str, under: str = "") -> tuple[list[FileDiff], list[str]]:
    """The files that differ, all or those `under` a path, and what the snapshots cannot show."""
    async with open_past(durability, session) as past:
        return await asyncio.to_thread(
            _diffs, past, os.path.normpath(past.workspace.spell_out(under)) if under else "/"
        )


def _diffs(past: Past, under: str) -> tuple[list[FileDiff], list[str]]:
    with open_vault(past.folder) as vault:
        reversal = past.reversal(vault, 0)
        changes = {path: [Change(back.after, back.before)] for path, back in reversal.changes.items()}
        # What cannot be told apart from later edits is shown as the session left it.
        changes |= {path: reversal.histories[path] for path, reason in reversal.left.items() if reason != "cut"}
        found: list[FileDiff] = []
        for path in sorted(path for path in changes if is_within(os.fsdecode(path), under)):
            for change in changes[path]:
                name = past.label(path, change)
                remarks = _remarks(change)
                if reversal.left.get(path) in ("edited", "blocked"):
                    remarks.append("changed since")
                lines = _lines(vault, change) if len(found) < MAX_COMPARED_FILES else None
                if lines is None:
                    remarks.append("not compared")
                found.append(FileDiff(name, remarks, lines or _NO_LINES))
        outlook = Outlook.of(past, vault, 0, reversal)
    outlook.left = {}
    return found, outlook.caveats()


def _remarks(change: Change) -> list[str]:
    before, after = change.before, change.after
    if before is None or after is None:
        what = "new" if after else "deleted"
        is_link = any(version and stat.S_ISLNK(version.mode) for version in (before, after))
        return [what, "link"] if is_link else [what]
    if before.mode != after.mode and before.is_kept and after.is_kept:
        return [f"{stat.filemode(before.mode)} to {stat.filemode(after.mode)}"]
    return ["link"] if stat.S_ISLNK(after.mode) else []


def _lines(vault: Vault, change: Change) -> Diff | None:
    """None unless both sides are text."""

    def text(version: Version | None) -> str:
        return decode_file(vault.content(version)).text if version and not version.is_folder else ""

    try:
        if all(version.is_kept for version in (change.before, change.after) if version):
            return diff(text(change.before), text(change.after))
    except BinaryFileError:
        pass
    return None
