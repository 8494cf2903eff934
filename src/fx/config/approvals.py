"""What the user has approved of a project's files: by workspace and name, a hash of what it said at the time."""

from collections.abc import Mapping
from typing import Any, Literal

from fx.config.document import ConfigError, Document
from fx.config.profile import profile_path

VERSION = 1
Kind = Literal["mcp", "connector"]


def read_approvals(kind: Kind, root: str) -> dict[str, str]:
    """Raises ConfigError, as the others here do."""
    file = Document.load(profile_path(_name(kind)))
    _check_version(kind, file.data)
    by_root = file.convert(file.data.get("workspaces", {}), dict[str, dict[str, str]], "workspaces")
    return dict(by_root.get(root, {}))


def save_approvals(kind: Kind, root: str, hashes: Mapping[str, str] | None) -> None:
    """Add to a workspace's. None forgets them all."""
    from fx.config.saving import save_settings, section

    def change(data: dict[str, Any]) -> None:
        _check_version(kind, data)
        data["version"] = VERSION
        if hashes is None:
            section(data, "workspaces").pop(root, None)
        else:
            section(data, "workspaces", root).update(hashes)

    save_settings(change, _name(kind))


def _name(kind: Kind) -> str:
    return f"{kind}-approvals.json"


def _check_version(kind: Kind, data: Mapping[str, Any]) -> None:
    if data.get("version", VERSION) != VERSION:
        raise ConfigError(f"{profile_path(_name(kind))} was written by a newer fx. Upgrade this one.")
