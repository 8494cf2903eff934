"""Which of a project's servers the user has approved.

The names are in the workspace's settings. What each entry said at the time is in `mcp-approvals.json`,
so that one which has changed since counts as new.
"""

import contextlib
from collections.abc import Collection
from typing import Any, Literal

from fx.config.document import ConfigError, Document
from fx.config.profile import profile_path
from fx.config.settings import Settings
from fx.mcp.entries import Entry

Trust = Literal["approved", "rejected", "unapproved", "changed"]
_FILE = "mcp-approvals.json"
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
    document = Document.load(profile_path(_FILE))
    seen = document.convert(document.data.get("workspaces", {}), dict[str, dict[str, str]], "workspaces")
    if (known := seen.get(root, {}).get(entry.name)) is None and not entry.problem:
        with contextlib.suppress(ConfigError):
            _note(root, {entry.name: entry.fingerprint})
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
        _note(root, {entry.name: entry.fingerprint for entry in entries})
    save_settings(change)


def reset(root: str) -> None:
    from fx.config.saving import entries_for, save_settings, section

    keys = _APPROVED, _REJECTED, _ALL
    save_settings(lambda data: [place.pop(key, None) for place in entries_for(data, root) for key in keys])
    save_settings(lambda data: section(data, "workspaces").pop(root, None), _FILE)


def _note(root: str, fingerprints: dict[str, str]) -> None:
    from fx.config.saving import save_settings, section

    def change(data: dict[str, Any]) -> None:
        data["version"] = 1
        section(data, "workspaces", root).update(fingerprints)

    save_settings(change, _FILE)
