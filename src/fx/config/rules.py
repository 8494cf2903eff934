"""The permission rules that a user writes. One that could never match is an error, since it might be a deny."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from fx.config.document import Document, nearest

Action = Literal["allow", "ask", "deny"]

PERMISSIONS = {
    "read_file": "read",
    "glob_files": "glob",
    "grep_files": "grep",
    "write_file": "edit",
    "edit_file": "edit",
    "shell": "bash",
}
"""What rules call each tool. Any other tool goes by its own name."""
_SPELLINGS = {name: name for name in PERMISSIONS.values()} | PERMISSIONS | {"write": "edit"}
# Tools of the original fx's that look like misspellings of ours.
_LOOK_ALIKES = {"list_files", "delete_file", "rename_file", "open_file", "copy_file"}


class Rule(Struct, frozen=True):
    permission: str
    pattern: str
    action: Action


def read_rules(file: Document, written: Any, *at: str) -> Iterator[Rule]:
    for key, patterns in _by_pattern(written).items():
        permission = _permission(file, key, at)
        for pattern, action in _by_pattern(patterns).items():
            yield Rule(permission, pattern, file.convert(action, Action, *at, key, pattern))


def _by_pattern(written: Any) -> dict[str, Any]:
    return written if isinstance(written, dict) else {"*": written}


def _permission(file: Document, key: str, at: tuple[str, ...]) -> str:
    if key.lower() in _SPELLINGS:
        return _SPELLINGS[key.lower()]
    if "*" not in key and "?" not in key and key not in _LOOK_ALIKES and (meant := nearest(key, _SPELLINGS, 0.75)):
        raise file.error((*at, key), f'there is no such permission; it is probably "{_SPELLINGS[meant]}"')
    return key
