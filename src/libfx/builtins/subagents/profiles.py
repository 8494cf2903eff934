"""What makes a session a child: its parent in the store's row, its name as its title, and a profile in a memo."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from libfx.core.session_info import SessionInfo
from libfx.stores.base import NO_LIMIT, Query, Store

PROFILE_MEMO = "libfx.subagent.v1"
DETACHED_MEMO = "libfx.subagent.detached.v1"
"""In a parent's journal: the usage, by id, of the sessions that one detachment took away."""
REPORT_MARK = "[This is a subagent's report, not a message from the user.]"
BRIEF = (
    "[You are a subagent. Your messages come from the agent that started you. It sees none of your steps, "
    "only your last reply: put there all that it needs.]"
)
"""It follows a child's first task."""


class Profile(Struct, frozen=True, omit_defaults=True):
    """A child's own settings. Those that are None follow the parent's."""

    persistent: bool = True
    model: str | None = None
    effort: str | None = None
    mode: str | None = None
    closed: bool = False


def profile_in(memos: Mapping[str, Any]) -> Profile:
    return msgspec.convert(memos.get(PROFILE_MEMO) or {}, Profile)


async def ancestry(store: Store, session: str) -> list[SessionInfo]:
    """From the topmost session that is still stored down to this one."""
    line: dict[str, SessionInfo] = {}
    id: str | None = session
    while id and id not in line and (info := await store.describe(id)):
        line[id] = info
        id = info.parent
    return list(line.values())[::-1]


async def descendants(store: Store, session: str) -> list[tuple[SessionInfo, int]]:
    """Every descendant with its depth, each followed by its own, and the oldest first."""

    async def walk(line: tuple[str, ...]) -> list[tuple[SessionInfo, int]]:
        found = []
        children = await store.sessions(Query(parent=line[-1], limit=NO_LIMIT))
        for info in sorted(children, key=lambda info: info.created_at):
            if info.id not in line:
                found += [(info, len(line)), *await walk((*line, info.id))]
        return found

    return await walk((session,))
