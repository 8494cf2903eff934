"""The journal read as one row, which a store keeps beside it so that listing reads no transcript."""

from collections.abc import Iterable
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from libfx.core import records as r
from libfx.core.messages import StopReason, Usage
from libfx.core.text import one_line

WaitingOn = Literal["user_message", r.WaitKind]
TITLE_MEMO = "title"
"""The kind of memo whose text names the session."""
PARENT_MEMO = "parent"
"""The kind of memo that gives the session another parent, or none."""
_CHANGES = frozenset(
    {
        r.Prompt,
        r.Steer,
        r.TurnStarted,
        r.TurnEnded,
        r.SteerPlaced,
        r.SteerDropped,
        r.WaitBegan,
        r.SessionFailed,
        r.HeadMoved,
    }
)


class SessionInfo(Struct, frozen=True):
    id: str
    agent: str
    parent: str | None
    created_at: float
    updated_at: float
    title: str = ""
    """The start of the first prompt, unless the session was given a name."""
    preview: str = ""
    """The start of the latest prompt."""
    scope: str | None = None
    """The label that the latest prompt filed the session under."""
    first_scope: str | None = None
    turns: int = 0
    unfinished: int = 0
    """Prompts and steers that are queued, or whose turn is open."""
    waits: dict[str, r.WaitKind] = {}
    """What each waiting call waits for."""
    stop_reason: StopReason | None = None
    usage: Usage = Usage()
    failure: str | None = None

    @property
    def waiting_on(self) -> WaitingOn | None:
        """None while it has work to do. Of several waits, one that needs a person comes first."""
        if not self.unfinished:
            return None if self.failure else "user_message"
        return next((kind for kind in get_args(r.WaitKind) if kind in self.waits.values()), None)


def info_after(info: SessionInfo, entries: Iterable[r.Entry]) -> SessionInfo:
    """The same object, if these entries change nothing."""
    for entry in entries:
        if changes := _changes(info, entry.record):
            info = replace(info, updated_at=entry.at, **changes)
    return info


def may_change_info(record: r.Record, *, waiting: bool) -> bool:
    if type(record) is r.Memo:
        return record.kind in (TITLE_MEMO, PARENT_MEMO)
    return type(record) in _CHANGES or (waiting and isinstance(record, r.WaitEnded | r.CallEnded))


def _changes(info: SessionInfo, record: r.Record | r.Damaged) -> dict[str, Any]:
    one_less = {"unfinished": max(info.unfinished - 1, 0)}
    match record:
        case r.Said(compacts=True):
            return {"unfinished": info.unfinished + 1}
        case r.Said(scope=scope):
            # What is sent along with the user's words, such as a skill, makes a poor title.
            text = next((b.text for b in record.content if isinstance(b, r.Text) and b.text.strip()), record.text)
            return {
                "title": info.title or one_line(text, 60),
                "preview": one_line(text, 160),
                "scope": scope or info.scope,
                "first_scope": info.first_scope or scope,
                "unfinished": info.unfinished + 1,
            }
        case r.Memo(kind, str() as title) if kind == TITLE_MEMO:
            return {"title": title}
        case r.Memo(kind, str() | None as parent) if kind == PARENT_MEMO:
            return {"parent": parent}
        case r.TurnStarted(compacts=False):
            return {"turns": info.turns + 1}
        case r.TurnEnded(compacts=True):  # It says nothing of whether the work is done.
            return {**one_less, "usage": info.usage + record.usage}
        case r.TurnEnded():
            return {**one_less, "stop_reason": record.stop_reason, "usage": info.usage + record.usage}
        case r.SteerPlaced() | r.SteerDropped():
            return dict(one_less)
        case r.WaitBegan():
            return {"waits": info.waits | {record.call: record.kind}}
        case r.WaitEnded() | r.CallEnded() if record.call in info.waits:
            return {"waits": {call: kind for call, kind in info.waits.items() if call != record.call}}
        case r.SessionFailed():
            return {"failure": record.reason}
        case r.HeadMoved():
            return {"failure": None, "stop_reason": None}
    return {}
