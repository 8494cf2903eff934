"""`workspace`: the folders that count as inside this one. A change holds from the next turn."""

import os
from collections.abc import Callable
from typing import Any

import msgspec

from fx.agent.launch import Launch
from fx.commands.report import Report, columns
from fx.config.document import ConfigError
from fx.config.saving import entries_for, entry_for, save_settings
from fx.config.settings import MAX_DIRECTORIES
from fx.workspace.directories import Directory, canonical, spelled_out
from fx.workspace.paths import is_within
from libfx.host import well_formed

_KEY = "additional_directories"


def list_folders(launch: Launch, action: str = "list", headline: str = "") -> Report:
    found = launch.directories()
    data = {
        "kind": "workspace",
        "action": action,
        "changed": False,
        "primary_directory": launch.workspace.root,
        "saved_suppressed": not launch.use_saved,
        "limit": MAX_DIRECTORIES,
        _KEY: [msgspec.structs.asdict(directory) for directory in found],
    }
    rows = [(launch.workspace.root, "primary"), *((directory.path, _state(directory)) for directory in found)]
    return Report(data, "\n".join(filter(None, [headline, columns(rows)])))


def add_folder(launch: Launch, typed: str) -> Report:
    path = canonical(launch.workspace.root, typed)
    if is_within(path, launch.workspace.root):
        raise ConfigError(f"{typed} is inside the workspace already.", code="InvalidDirectory")
    if well_formed(path) != path:
        raise ConfigError(f"The name of {typed} is not UTF-8, so it cannot be saved. Pass --add-dir instead.")

    def change(data: dict[str, Any]) -> None:
        entry = entry_for(data, launch.workspace.root)
        saved = entry.get(_KEY) or []
        if path not in map(spelled_out, saved):
            if len(saved) >= MAX_DIRECTORIES:
                raise ConfigError(f"A workspace takes at most {MAX_DIRECTORIES} more folders. Remove one first.")
            entry[_KEY] = [*saved, path]

    return _edit(launch, "add", path, change, lambda _: False)


def remove_folder(launch: Launch, typed: str) -> Report:
    """The folder may be gone, or its path may lead elsewhere by now."""
    spelled = os.path.normpath(os.path.join(launch.workspace.root, spelled_out(typed)))
    known = [directory.path for directory in launch.directories()]
    if (path := next((each for each in (spelled, os.path.realpath(spelled)) if each in known), None)) is None:
        raise ConfigError(f"{typed} is not an added folder. `fx workspace` lists those.", code="InvalidDirectory")
    return _remove(launch, "remove", path)


def clear_folders(launch: Launch) -> Report:
    return _remove(launch, "clear", None)


def _remove(launch: Launch, action: str, path: str | None) -> Report:
    def is_unwanted(written: str) -> bool:
        return path in (None, spelled_out(written))

    def change(data: dict[str, Any]) -> None:
        for entry in entries_for(data, launch.workspace.root):
            if kept := [written for written in entry.get(_KEY) or [] if not is_unwanted(written)]:
                entry[_KEY] = kept
            else:
                entry.pop(_KEY, None)

    return _edit(launch, action, path, change, is_unwanted)


def _edit(
    launch: Launch,
    action: str,
    path: str | None,
    change: Callable[[dict[str, Any]], None],
    drops: Callable[[str], bool],
) -> Report:
    """`drops` picks those of the command line that go too."""
    before = launch.widened()
    given = launch.added
    saved_changed = save_settings(change)
    launch.added = [each for each in given if not drops(each)]
    launch.reload()
    changed = saved_changed or launch.added != given
    listing = list_folders(launch, action, "" if changed else "Nothing changed.")
    edit = {
        "changed": changed,
        "path": path,
        "saved_changed": saved_changed,
        "runtime_changed": launch.widened() != before,
        "launch_flag_can_restore": launch.added != given,
    }
    return Report(listing.data | edit, listing.text)


def _state(directory: Directory) -> str:
    words = {
        "saved": directory.saved,
        "from --add-dir": directory.command_line,
        "unavailable": not directory.available,
        "not in use": directory.available and not directory.active,
    }
    return ", ".join(word for word, applies in words.items() if applies)
