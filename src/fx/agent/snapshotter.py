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
SLOW_FILES = 10_000
_SLOW = "Copying {:,} files, so that you can rewind. Later turns copy only what has changed."


class Snapshotter:
    """A subagent's changes count as those of the session that the user is in, and of its turn at the time.

    A snapshot that fails never stops a turn. The user is told, and so is whoever later rewinds it.
    """

    def __init__(self, durability: libfx.Durability, warn: Callable[[str], None]) -> None:
        self._durability = durability
        self._warn = warn
        self._writers: dict[str, str] = {}
        """The sessions whose open turn may have written, each with the user's session that it works for."""
        self._turns: dict[str, _Turn] = {}
        """By the user's session."""

    async def before_call(self, request: libfx.PermissionRequest, workspace: Workspace) -> None:
        if request.tool.effect == "read" or request.name in LEAVE_FILES_ALONE:
            return
        if (session := request.session_id) not in self._writers:
            owner, id = await self._owner(request)
            self._writers[session] = owner
            earlier = self._turns.get(owner)
            if earlier is None or earlier.id != id:
                self._turns[owner] = _Turn(workspace, owner, id, earlier, self._warn)
        await self._turns[self._writers[session]].has_begun.wait()

    async def end_turn(self, session: str) -> None:
        if (owner := self._writers.pop(session, None)) and owner not in self._writers.values():
            await self._turns.pop(owner).end()

    async def close(self) -> None:
        for session in list(self._writers):
            await self.end_turn(session)

    async def _owner(self, request: libfx.PermissionRequest) -> tuple[str, str]:
        from libfx.host import open_timeline

        if not request.lineage:
            return request.session_id, request.message_id
        owner = request.lineage[0].session_id
        async with open_timeline(self._durability, owner) as timeline:
            return owner, next((mark.turn for mark in reversed(timeline.marks())), request.message_id)


class _Turn:
    """The snapshots around one turn of the user's session.

    It waits for any `earlier` one to begin, and then ends it.
    """

    def __init__(
        self, workspace: Workspace, session: str, id: str, earlier: "_Turn | None", warn: Callable[[str], None]
    ) -> None:
        self.id = id
        self.has_begun = asyncio.Event()
        self._is_over = asyncio.Event()
        self._task = asyncio.create_task(self._record(workspace, session, earlier, warn))

    async def end(self) -> None:
        self._is_over.set()
        await asyncio.shield(self._task)

    async def _record(
        self, workspace: Workspace, session: str, earlier: "_Turn | None", warn: Callable[[str], None]
    ) -> None:
        from fx.workspace.listing import Stopped
        from fx.workspace.snapshots.recording import BEAT_SECONDS, Recording

        loop = asyncio.get_running_loop()

        def explain_delay(files: int) -> None:
            if files >= SLOW_FILES:
                loop.call_soon_threadsafe(warn, _SLOW.format(files))

        try:
            if earlier:
                await earlier.has_begun.wait()
            recording = await asyncio.to_thread(
                Recording, workspace, session, self.id, self._is_over.is_set, explain_delay
            )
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
            if earlier:
                await earlier.end()


async def finish_rewinds(durability: libfx.Durability, warn: Callable[[str], None]) -> None:
    """Carry to its end any rewind whose process was killed. Nearly always there is none, and this costs one look."""
    with contextlib.suppress(OSError):
        if names := os.listdir(profile_path("snapshots", "unfinished")):
            from fx.agent.rewinding import finish_cut

            for name in names:
                await finish_cut(durability, profile_path("snapshots", name), warn)
