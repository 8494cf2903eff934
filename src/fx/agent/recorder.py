"""Has a snapshot taken before a turn's first write, and another at its end."""

import asyncio
import contextlib
import os
from collections.abc import Callable

import libfx
from fx.config.profile import profile_path
from fx.workspace.paths import Workspace

LEAVE_FILES_ALONE = frozenset({"write_todos"})
"""Tools that are not reads, and yet cannot change a file."""


class Recorder:
    """A snapshot that fails never stops a turn. The user is told, and so is whoever later rewinds it."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._turns: dict[str, _Turn] = {}

    async def before_call(self, request: libfx.PermissionRequest, workspace: Workspace) -> None:
        if request.tool.effect == "read" or request.name in LEAVE_FILES_ALONE:
            return
        if (turn := self._turns.get(request.session_id)) is None:
            turn = self._turns[request.session_id] = _Turn(request, workspace, self._warn)
        await turn.has_begun.wait()

    async def end_turn(self, session: str) -> None:
        if turn := self._turns.get(session):
            await turn.end()
            self._turns.pop(session, None)

    async def close(self) -> None:
        for session in list(self._turns):
            await self.end_turn(session)


class _Turn:
    def __init__(self, request: libfx.PermissionRequest, workspace: Workspace, warn: Callable[[str], None]) -> None:
        self.has_begun = asyncio.Event()
        self._is_over = asyncio.Event()
        self._task = asyncio.create_task(self._record(workspace, request.session_id, request.message_id, warn))

    async def end(self) -> None:
        self._is_over.set()
        await asyncio.shield(self._task)

    async def _record(self, workspace: Workspace, session: str, turn: str, warn: Callable[[str], None]) -> None:
        from fx.workspace.listing import Stopped
        from fx.workspace.snapshots.recording import BEAT_SECONDS, Recording

        try:
            recording = await asyncio.to_thread(Recording, workspace, session, turn, self._is_over.is_set)
            self.has_begun.set()
            while not self._is_over.is_set():
                recording.beat()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._is_over.wait(), BEAT_SECONDS)
            await asyncio.to_thread(recording.end)
        except Stopped:
            pass  # The turn was cancelled before it could write.
        except Exception as error:
            warn(f"No snapshot was taken, so a rewind will not take back this turn's changes to files. {error}")
        finally:
            self.has_begun.set()


async def finish_rewinds(durability: libfx.Durability, warn: Callable[[str], None]) -> None:
    """Carry to its end any rewind whose process was killed. Nearly always there is none, and this costs one look."""
    with contextlib.suppress(OSError):
        if names := os.listdir(profile_path("snapshots", "unfinished")):
            from fx.agent.rewinding import finish_cut

            for name in names:
                await finish_cut(durability, profile_path("snapshots", name), warn)
