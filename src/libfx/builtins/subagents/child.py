"""A child as it stands, read from its own journal."""

from typing import Literal

from msgspec import Struct

from libfx.api.link import Link
from libfx.builtins.subagents.profiles import BRIEF, Profile, profile_in
from libfx.core import records as r
from libfx.core.errors import SPEND_LIMIT, ErrorInfo
from libfx.core.messages import Usage
from libfx.core.session_info import SessionInfo
from libfx.engine import recall

Status = Literal[
    "idle", "running", "awaiting_approval", "interrupted", "paused", "completed", "failed", "cancelled", "archived"
]
_LATEST_RECORDS = 32


class Child(Struct, frozen=True):
    info: SessionInfo
    profile: Profile
    status: Status
    usage: Usage
    """That of its open turn is included."""
    error: ErrorInfo | None = None
    """What its last turn ended with."""

    @property
    def id(self) -> str:
        return self.info.id

    @property
    def name(self) -> str:
        return self.info.title

    @property
    def task(self) -> str:
        """The start of its latest message from the parent."""
        return self.info.preview.partition(BRIEF[:12])[0].strip()

    @property
    def is_working(self) -> bool:
        return self.status in ("running", "awaiting_approval")

    @property
    def has_finished(self) -> bool:
        """Whether its last turn ended well."""
        return self.status in ("idle", "completed")


async def read_child(link: Link, info: SessionInfo) -> Child:
    state = await recall.state_of(link.runtime, info.id)
    profile = profile_in(state.memos)
    error = None
    if info.stop_reason == "error" and not info.unfinished:
        latest = await link.runtime.store.read(info.id, max(state.position - _LATEST_RECORDS, 0))
        error = next((each.record.error for each in latest[::-1] if isinstance(each.record, r.TurnEnded)), None)
    usage = info.usage + state.turn.usage if state.turn else info.usage
    return Child(info, profile, _status(link, info, profile, error), usage, error)


def is_running(link: Link, info: SessionInfo) -> bool:
    goes_on_unasked = link.runtime.policy.resume_unasked or bool(info.waits)
    return bool(info.unfinished) and (goes_on_unasked or info.id in link.courier.tender)


def _status(link: Link, info: SessionInfo, profile: Profile, error: ErrorInfo | None) -> Status:
    if info.waiting_on in ("approval", "question"):
        return "awaiting_approval"
    if info.unfinished:
        return "running" if is_running(link, info) else "interrupted"
    if profile.closed:
        return "archived"
    if info.stop_reason in (None, "end_turn"):
        return "idle" if profile.persistent else "completed"
    if error and error.code == SPEND_LIMIT:
        return "paused"
    return "cancelled" if info.stop_reason == "cancelled" else "failed"
