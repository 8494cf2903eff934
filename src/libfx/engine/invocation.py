"""Runs one of a tool's functions, with its context, in a task that can be left behind."""

import asyncio
from collections.abc import Callable
from hashlib import sha256
from typing import Any

from libfx.core.errors import ToolExecutionError, ToolOutcomeUnknownError
from libfx.core.state import Call
from libfx.engine import recall
from libfx.engine.consulting import Consultant
from libfx.engine.journal import Journal
from libfx.engine.progress import Progress
from libfx.engine.results import SessionBlobs
from libfx.engine.runtime import Runtime
from libfx.tools.callbacks import call_off_loop
from libfx.tools.tool import ToolContext

GRACE_SECONDS = 3


class Invoker:
    def __init__(self, runtime: Runtime, journal: Journal) -> None:
        self.grace: float = GRACE_SECONDS
        self.blobs = SessionBlobs(runtime.store, journal.session)
        self._runtime = runtime
        self._journal = journal
        self._loop = asyncio.get_running_loop()

    async def invoke(
        self, call: Call, function: Callable[[Any, ToolContext], Any], argument: Any, attempt: int = 1
    ) -> asyncio.Task[Any]:
        """Returns the finished task. If interrupted, the tool has `grace` seconds to stop or to give an answer."""
        with Progress(self._journal, call.id, self._runtime.masks) as progress:
            ctx = self._context(call, progress.report, attempt)
            ended = self._loop.create_future()
            running = self._loop.create_task(_run(function, argument, ctx, ended))
            try:
                await ended
            except asyncio.CancelledError:
                ctx.signal.set()
                running.cancel()
                running.add_done_callback(lambda task: task.cancelled() or task.exception())
                await asyncio.wait([running], timeout=self.grace)
                if not _gave_answer(running):
                    raise
        return running

    def _context(self, call: Call, progress: Callable[[str], None], attempt: int) -> ToolContext:
        session, conversation = self._journal.session, self._journal.conversation
        return ToolContext(
            session_id=session,
            call_id=call.id,
            execution_id=sha256(f"{session} {call.position} {call.requested_at} {call.id}".encode()).hexdigest()[:32],
            context=conversation.prompt.context,
            signal=asyncio.Event(),
            history=conversation.messages,
            originals=lambda: recall.originals(self._runtime.store, session, conversation.compacted),
            blobs=self.blobs,
            progress=progress,
            ask_model=Consultant(self._runtime, self._journal, call.id),
            max_result_bytes=self._runtime.max_result_bytes,
            answers=tuple(conversation.open_call(call.id).answers),
            attempt=attempt,
        )


async def _run(
    function: Callable[[Any, ToolContext], Any], argument: Any, ctx: ToolContext, ended: asyncio.Future[None]
) -> Any:
    """Sets `ended` one turn of the loop sooner than a callback could, so a quick read's two records share a write."""
    try:
        return await call_off_loop(function, argument, ctx, finishes=True)
    finally:
        if not ended.done():
            ended.set_result(None)


def _gave_answer(running: asyncio.Task[Any]) -> bool:
    if not running.done() or running.cancelled():
        return False
    return isinstance(running.exception(), ToolExecutionError | ToolOutcomeUnknownError | None)
