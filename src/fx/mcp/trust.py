"""Which of a project's servers the user has approved.

The names are in the workspace's settings. What each entry said at the time is in `mcp-approvals.json`,
so that one which has changed since counts as new.
"""

import contextlib
from collections.abc import Collection
from typing import Any, Literal

from fx.config.approvals import read_approvals, save_approvals
from fx.config.document import ConfigError
from fx.config.settings import Settings
from fx.mcp.entries import Entry

Trust = Literal["approved", "rejected", "unapproved", "changed"]
_APPROVED = "enabledMcpjsonServers"
_REJECTED = "disabledMcpjsonServers"
_ALL = "enableAllProjectMcpServers"


def trust_in(entry: Entry, root: str, settings: Settings) -> Trust:
    """An approval that was written into the settings by hand holds for the entry as it is first seen."""
    if entry.origin != "project":
        return "approved"
    if entry.name in settings.disabled_project_servers:
        return "rejected"
    if not (entry.name in settings.enabled_project_servers or settings.all_project_servers):
        return "unapproved"
    if (known := read_approvals("mcp", root).get(entry.name)) is None and not entry.problem:
        with contextlib.suppress(ConfigError):
            save_approvals("mcp", root, {entry.name: entry.fingerprint})
    return "approved" if known in (None, entry.fingerprint) else "changed"


def decide(entries: Collection[Entry], root: str, *, approve: bool) -> None:
    from fx.config.saving import entries_for, entry_for, save_settings

    names = [entry.name for entry in entries]
    joined, left = (_APPROVED, _REJECTED) if approve else (_REJECTED, _APPROVED)

    def change(data: dict[str, Any]) -> None:
        for place in entries_for(data, root):
            if left in place:
                place[left] = [name for name in place[left] if name not in names]
        place = entry_for(data, root)
        place[joined] = list(dict.fromkeys([*(place.get(joined) or ()), *names]))

    if approve:
        save_approvals("mcp", root, {entry.name: entry.fingerprint for entry in entries})
    save_settings(change)


def reset(root: str) -> None:
    from fx.config.saving import entries_for, save_settings

    keys = _APPROVED, _REJECTED, _ALL
    save_settings(lambda data: [place.pop(key, None) for place in entries_for(data, root) for key in keys])
    save_approvals("mcp", root, None)
