"""`session delete`: a session, its subagents and its snapshots, for good."""

from fx.agent.store import saved_sessions
from fx.commands.dialog import Dialog
from fx.commands.report import Report
from fx.commands.sessions import find_session
from fx.workspace.paths import Workspace
from fx.workspace.snapshots.upkeep import forget_session
from libfx.host import Archive
from libfx.host.upkeep import delete_session

_CHOICES = {"no": "Keep it", "yes": "Delete it, with its subagents and its snapshots"}


async def delete(workspace: Workspace, id: str | None, dialog: Dialog | None) -> Report:
    """With a `dialog`, it asks first."""
    durability = saved_sessions()
    async with Archive(durability) as archive:
        info = await find_session(archive, workspace, id)
        if dialog and await dialog.choose(f"Delete {info.id} ({info.title}) for good?", _CHOICES, "no") != "yes":
            return Report({"kind": "session_delete", "id": info.id, "deleted": []}, "Nothing was deleted.", ok=False)
        sessions, freed = await delete_session(durability, info.id, forget_session)
    data = {"kind": "session_delete", "id": info.id, "deleted": [each.id for each in sessions], "freed_bytes": freed}
    children = f", and its subagents ({len(sessions) - 1})" if len(sessions) > 1 else ""
    return Report(data, f"Deleted {info.id}{children}. The store is {freed / 1024:,.0f} KiB smaller.")
