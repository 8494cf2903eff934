"""`/fork`: a new session with this one's history. The two share the workspace, and no file changes."""

import asyncio
import os

from msgspec.structs import replace

import libfx
from fx.commands.report import Report
from fx.commands.rewind.past import Past, open_past, quoted
from fx.workspace.snapshots.recording import snapshot
from fx.workspace.snapshots.vault import open_vault
from libfx.host import new_id

_SUFFIX = " (fork)"


async def fork(durability: libfx.Durability, session: str, turns: int) -> Report:
    """Copy the session, without its last `turns` prompts."""
    async with open_past(durability, session) as past:
        before = past.back(turns) if turns else None
        id = new_id()
        notice = f"This is a fork of session {session}{f', from before {quoted(before)}' if before else ''}."
        if os.path.isdir(past.folder):
            await asyncio.to_thread(_share_steps, past, id, before.position if before else past.timeline.position)
        await past.timeline.fork(id, past.info.title.removesuffix(_SUFFIX) + _SUFFIX, notice, before)
    data = {"kind": "session_fork", "id": id, "source_id": session, "prompt": before.prompt if before else ""}
    return Report(data, notice)


def _share_steps(past: Past, session: str, position: int) -> None:
    """So that the fork can rewind the turns that it inherits, even once its source is deleted."""
    with open_vault(past.folder) as vault:
        snapshot(vault)
        for step in vault.steps(past.info.id):
            if past.position_of(step) < position and not step.is_open:
                vault.save(replace(step, id=0, session=session, can_be_undone=False))
