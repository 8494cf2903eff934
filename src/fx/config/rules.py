"""The permission rules that a user writes. One that could never match is an error, since it might be a deny."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from fx.config.document import Document, probably_meant

Action = Literal["allow", "ask", "deny"]

PERMISSIONS = {
    "read_file": "read",
    "glob_files": "glob",
    "grep_files": "grep",
    "write_file": "edit",
    "edit_file": "edit",
    "apply_patch": "edit",
    "shell": "bash",
}
"""What rules call each tool. Any other tool goes by its own name."""
_KEYS = (*PERMISSIONS.values(), "network", "unsandboxed", "web_fetch", "web_search")
_SPELLINGS = {name: name for name in _KEYS} | PERMISSIONS | {"write": "edit"}
# Tools of the original fx's that look like misspellings of ours.
_LOOK_ALIKES = {"list_files", "delete_file", "rename_file", "open_file", "copy_file"}


class Rule(Struct, frozen=True):
    permission: str
    pattern: str
    action: Action


def read_rules(file: Document, written: Any, *at: str) -> Iterator[Rule]:
    for key, patterns in by_pattern(written).items():
        if meant := misspelled(key):
            raise file.error((*at, key), f'there is no such permission; it is probably "{meant}"')
        for pattern, action in by_pattern(patterns).items():
            yield Rule(canonical(key), pattern, file.convert(action, Action, *at, key, pattern))


def by_pattern(written: Any) -> dict[str, Any]:
    """A bare value is short for one that the pattern `*` has."""
    return written if isinstance(written, dict) else {"*": written}


def canonical(key: str) -> str:
    return _SPELLINGS.get(key.lower(), key)


def misspelled(key: str) -> str | None:
    """The permission that was probably meant."""
    if key.lower() in _SPELLINGS or "*" in key or "?" in key or key in _LOOK_ALIKES:
        return None
    meant = probably_meant(key, _SPELLINGS, 0.75)
    return _SPELLINGS[meant] if meant else None
