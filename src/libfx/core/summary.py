"""The journal read as one row, which a store keeps beside it so that listing reads no transcript."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from libfx.core import records as r
from libfx.core.messages import StopReason, Usage
from libfx.core.text import one_line


class SessionInfo(Struct, frozen=True):
    id: str
    agent: str
    parent: str | None
    created_at: float
    updated_at: float
    title: str = ""
    """The start of the first prompt."""
    preview: str = ""
    """The start of the latest prompt."""
    scope: str | None = None
    """The label that the latest prompt filed the session under."""
    first_scope: str | None = None
    turns: int = 0
    unfinished: int = 0
    """Turns that are queued, running or cut."""
    stop_reason: StopReason | None = None
    usage: Usage = Usage()

    @property
    def waiting_on(self) -> str | None:
        return None if self.unfinished else "user_message"


def changes_summary(record: r.Record | r.Damaged) -> bool:
    return isinstance(record, r.Prompt | r.TurnEnded)


def summarize(info: SessionInfo, entries: Iterable[r.Entry]) -> SessionInfo:
    for entry in entries:
        match record := entry.record:
            case r.Prompt():
                info = replace(
                    info,
                    updated_at=entry.at,
                    title=info.title or one_line(record.text, 60),
                    preview=one_line(record.text, 160),
                    scope=record.scope or info.scope,
                    first_scope=info.first_scope or record.scope,
                    turns=info.turns + 1,
                    unfinished=info.unfinished + 1,
                )
            case r.TurnEnded():
                info = replace(
                    info,
                    updated_at=entry.at,
                    unfinished=max(info.unfinished - 1, 0),
                    stop_reason=record.stop_reason,
                    usage=info.usage + record.usage,
                )
    return info
