"""An application's own data, kept with a session. Of each kind, the latest memo counts."""

from typing import Any

from libfx.api.session import Session, link_of
from libfx.core import records as r
from libfx.core.json_data import plain
from libfx.engine import recall


async def write_memo(session: Session, kind: str, data: Any) -> None:
    """Returns once it is on the disk. It works during a turn too, and creates the session if need be."""
    await link_of(session).send(session.id, r.Memo(kind, plain(data)))


async def read_memo(session: Session, kind: str) -> Any:
    """None if there is none."""
    async with link_of(session).reading():
        state = await recall.state_of(link_of(session).runtime, session.id)
    return state.memos.get(kind)
