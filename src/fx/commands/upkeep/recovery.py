"""`session recover`: copies what is readable of a damaged session to a new one."""

from fx.agent import budget
from fx.agent.store import saved_sessions
from fx.commands.report import Report
from fx.commands.sessions import find_session
from fx.permissions import remembered
from fx.workspace.paths import Workspace
from libfx.host import Archive
from libfx.host.upkeep import recover_session


async def recover(workspace: Workspace, id: str | None) -> Report:
    durability = saved_sessions()
    async with Archive(durability) as archive:
        source = await find_session(archive, workspace, id)
        copy = await recover_session(durability, source.id, [remembered.MEMO, budget.MEMO])
    data = {"kind": "session_recovery", "source_id": source.id, "recovered_id": copy.id, "status": "recovered"}
    lines = [
        f"Copied {source.id}, and left it as it is. Turns: {copy.turns}. Unreadable records: {copy.lost}.",
        f"To go on with the copy: fx --resume {copy.id}",
    ]
    return Report(data | {"history_turns": copy.turns, "lost_records": copy.lost}, "\n".join(lines))
