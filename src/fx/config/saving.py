"""Changes a file that people also edit by hand, and loses nothing that they or another process wrote."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

from fx.config.document import MAX_JSON_BYTES, ConfigError, Document, read_start
from fx.config.precedence import names_folder
from fx.config.private_files import open_private, replace_file, try_lock
from fx.config.profile import make_profile_folder, profile_path

BACKUPS = 5
_PATIENCE_SECONDS = 10


def save_settings(change: Callable[[dict[str, Any]], object], name: str = "settings.json") -> bool:
    """Let `change` edit the object in a file of the profile, as it is now. Returns whether that changed it.

    Raises ConfigError, and leaves the file alone, if it cannot be read.
    """
    path = profile_path(name)
    try:
        with _locked():
            data = Document.load(path).data
            before = json.dumps(data)  # As text, since the order of rules matters.
            change(data)
            if json.dumps(data) == before:
                return False
            # A lone surrogate becomes the escape that it was read from.
            text = (json.dumps(data, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
            if len(text) > MAX_JSON_BYTES:
                raise ConfigError(f"{path} would be larger than {MAX_JSON_BYTES >> 10} KiB. Shorten it.")
            if os.path.exists(path) and not os.access(path, os.W_OK):
                raise PermissionError(0, "it is read-only")
            _back_up(name)
            replace_file(path, text)
    except OSError as error:
        raise ConfigError(f"Cannot save {path}: {error.strerror}. It is as it was.") from None
    return True


def section(data: dict[str, Any], *keys: str) -> dict[str, Any]:
    """The object at `keys`, which is added if it is missing."""
    for key in keys:
        if data.get(key) is None:
            data[key] = {}
        data = data[key]
        if not isinstance(data, dict):
            raise ConfigError(f'"{key}" in the settings is not a JSON object. Correct it and run fx again.')
    return data


def entries_for(data: dict[str, Any], workspace: str | None) -> list[dict[str, Any]]:
    """The objects that hold a workspace's settings, strongest first. For None, the top level."""
    if workspace is None:
        return [data]
    paths = section(data, "workspaces") if data.get("workspaces") else {}
    return [section(paths, path) for path in paths if names_folder(path, workspace)]


def entry_for(data: dict[str, Any], workspace: str | None) -> dict[str, Any]:
    """The strongest of `entries_for`. One is added if there is none."""
    return (entries_for(data, workspace) or [section(data, "workspaces", str(workspace))])[0]


@contextlib.contextmanager
def _locked() -> Iterator[None]:
    with open(open_private(profile_path("settings.lock")), "wb") as lock:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not try_lock(lock.fileno()):
            if time.monotonic() > deadline:
                raise OSError(0, "another fx is saving, and has not finished")
            time.sleep(0.01)
        yield


def _back_up(name: str) -> None:
    """`backups/NAME.1` is the latest."""
    if (content := read_start(profile_path(name), MAX_JSON_BYTES)) is None:
        return
    make_profile_folder("backups")
    copies = [profile_path("backups", f"{name}.{age}") for age in range(1, BACKUPS + 1)]
    for age in reversed(range(1, BACKUPS)):
        with contextlib.suppress(FileNotFoundError):
            os.replace(copies[age - 1], copies[age])
    replace_file(copies[0], content)
