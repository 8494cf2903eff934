"""What the tools that change a file share."""

from typing import Any

import libfx
from fx.tools.versions import MAX_WHOLE_BYTES, seen
from fx.workspace.encoding import BinaryFileError, TextFile, decode_file
from libfx.host import abridge, well_formed

MAX_DIFF_BYTES = 8 * 1024


def editable(path: str, data: bytes | None) -> TextFile:
    """A file's text, given the data of its `Contents`."""
    try:
        if data is not None:
            return decode_file(data)
        problem = f"{path} is larger than {MAX_WHOLE_BYTES >> 20} MiB."
    except BinaryFileError:
        problem = f"{path} is not a text file."
    raise libfx.ToolExecutionError(problem, suggestion="Change it with a program, through shell.", kind="unsupported")


def nearest_hint(text: str, wanted: str) -> str:
    from fx.workspace.nearest import nearest_lines

    lines = nearest_lines(text, wanted)
    return lines and f"\nThe nearest lines are these, with → for a tab and · for a leading or trailing space:\n{lines}"


def change_detail(path: str, version: str, before: str, after: str) -> dict[str, Any]:
    from fx.workspace.diffs import diff

    change = diff(before, after)
    hunks = abridge(well_formed(change.text), MAX_DIFF_BYTES)
    return {**seen(path, version), "added": change.added, "removed": change.removed, "diff": hunks}


def changed(summary: str, path: str, version: str, before: str, after: str, *, show: bool) -> libfx.ToolResult:
    """The diff is always kept for the screen. With `show`, the model gets it too."""
    detail = change_detail(path, version, before, after)
    return libfx.ToolResult(f"{summary}\n{abridge(detail['diff'], 2048)}" if show else summary, detail)
