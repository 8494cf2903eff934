"""The folders that count as part of a workspace, besides its own."""

import os
from collections.abc import Iterable, Sequence

from msgspec import Struct

from fx.config.document import ConfigError
from fx.config.settings import MAX_DIRECTORIES
from fx.workspace.paths import expand_home


class Directory(Struct, frozen=True):
    path: str
    saved: bool
    command_line: bool
    available: bool
    active: bool


def directories(saved: Iterable[str], given: Sequence[str], *, use_saved: bool) -> list[Directory]:
    """`given` are canonical already. Raises ConfigError if too many would be in use."""
    saved = list(map(spelled_out, saved))
    found = []
    for path in dict.fromkeys([*saved, *given]):
        # It was saved with its links resolved. If it now leads elsewhere, the user never chose that place.
        available = os.path.isdir(path) and os.path.realpath(path) == path
        is_wanted = use_saved or path in given
        found.append(Directory(path, path in saved, path in given, available, available and is_wanted))
    if sum(directory.active for directory in found) > MAX_DIRECTORIES:
        raise ConfigError(f"A workspace takes at most {MAX_DIRECTORIES} more folders. `fx workspace` lists them.")
    return found


def canonical(root: str, path: str) -> str:
    """Where a path that the user typed leads. Raises ConfigError unless that is a folder."""
    spelled = os.path.join(root, expand_home(path))
    if not os.path.isdir(spelled):
        problem = "is not a folder" if os.path.exists(spelled) else "does not exist"
        raise ConfigError(f"{path} {problem}, so it cannot be added to the workspace.", code="InvalidDirectory")
    return os.path.realpath(spelled)


def spelled_out(path: str) -> str:
    return os.path.normpath(expand_home(path))
