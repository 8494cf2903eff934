"""The exact calls that the user has told a session to allow or deny, with `/permissions remember`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct

from fx.workspace.paths import Workspace

MEMO = "fx.remembered.v1"

Ruling = Literal["allow", "deny"]


class Remembered(Struct, frozen=True):
    """Allows or denies one exact call. These are stored with the session."""

    id: int
    action: Ruling
    tool: str
    input: dict[str, Any]
    scope: str
    """The workspace that it was made in. A relative path or a command means something else in another."""


def read_remembered(stored: Any) -> list[Remembered]:
    return msgspec.convert(stored or [], list[Remembered])


def recall(memos: Sequence[Mapping[str, Any]], tool: str, input: dict[str, Any], workspace: Workspace) -> Ruling | None:
    """What is remembered about exactly this call.

    `memos` are those of each session from the user's own down to the caller. Any can deny. Only the first allows.
    """
    if not any(memo.get(MEMO) for memo in memos):
        return None
    call = tool, msgspec.to_builtins(input)
    matching = [[rule for rule in read_remembered(memo.get(MEMO)) if (rule.tool, rule.input) == call] for memo in memos]
    if any(rule.action == "deny" for rules in matching for rule in rules):
        return "deny"
    return "allow" if any(rule.scope == ascii(workspace.root) for rule in matching[0]) else None
