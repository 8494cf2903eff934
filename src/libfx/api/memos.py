"""An application's own data, kept with a session. Of each kind, the latest memo counts."""

from typing import Any

from libfx.api.session import Session
from libfx.core import records as r
from libfx.core.text import plain
from libfx.engine import recall


async def write_memo(session: Session, kind: str, data: Any) -> None:
    """Returns once it is on the disk. It works during a turn too, and creates the session if need be."""
    await session._link.send(session.id, r.Memo(kind, plain(data)))


async def read_memo(session: Session, kind: str) -> Any:
    """None if there is none."""
    async with session._link.reading():
        state = await recall.state_of(session._link.runtime, session.id)
    return state.memos.get(kind)
