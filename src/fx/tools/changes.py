"""What the tools that change a file report."""

import libfx
from fx.tools.versions import seen
from libfx.host import abridge, well_formed

MAX_DIFF_BYTES = 8 * 1024


def changed(summary: str, path: str, version: str, before: str, after: str, *, show: bool) -> libfx.ToolResult:
    """The diff is always kept for the screen. With `show`, the model gets it too."""
    from fx.workspace.diffs import diff

    change = diff(before, after)
    hunks = abridge(well_formed(change.text), MAX_DIFF_BYTES)
    detail = {**seen(path, version), "added": change.added, "removed": change.removed, "diff": hunks}
    return libfx.ToolResult(f"{summary}\n{abridge(hunks, 2048)}" if show else summary, detail)
