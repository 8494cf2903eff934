"""Responses that stay open. Each frame is made once the last has been taken, so a slow reader queues nothing."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Callable, Mapping

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from libfx.web.refusals import Refusal, refusal_for

SSE = "text/event-stream"
NDJSON = "application/x-ndjson"
KEEP_ALIVE_SECONDS = 15
LAST_FRAME_SECONDS = 1
SHUTTING_DOWN = Refusal(503, "FX_AGENT_CLOSED", "The server is shutting down. Open the stream again.")


class Stream(Response):
    """Starlette's own neither closes its source nor notices that an idle reader has left.

    `error_frame` gives the frame that tells of a failure, since the status has been sent by then.
    """

    def __init__(
        self,
        frames: AsyncGenerator[bytes, None],
        media_type: str,
        error_frame: Callable[[Refusal], bytes],
        headers: Mapping[str, str] = {},
    ) -> None:
        self.status_code = 200
        self.media_type = media_type
        self.background = None
        self.init_headers({"cache-control": "no-store, no-transform", "x-accel-buffering": "no", **headers})
        self._frames = frames
        self._error_frame = error_frame

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        writing = asyncio.Lock()

        async def write(frame: bytes, more: bool = True) -> None:
            async with writing:
                await send({"type": "http.response.body", "body": frame, "more_body": more})

        async def pump() -> None:
            if scope["method"] != "HEAD":
                async with contextlib.aclosing(self._frames_then_error()) as frames:
                    async for frame in frames:
                        await write(frame)
            await write(b"", more=False)

        async def keep_alive() -> None:
            while True:
                await asyncio.sleep(KEEP_ALIVE_SECONDS)
                await write(b":\n\n")

        async def reader_left() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        jobs = [pump, reader_left]
        if self.media_type == SSE:
            jobs.append(keep_alive)
        tasks = [asyncio.create_task(job()) for job in jobs]
        # A server that shuts down cancels its streams. It would log an error for each that raised, or did not end.
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            await _stop(tasks)
            tasks = [asyncio.create_task(write(self._error_frame(SHUTTING_DOWN), more=False))]
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait(tasks, timeout=LAST_FRAME_SECONDS)
        finally:
            await _stop(tasks)

    async def _frames_then_error(self) -> AsyncGenerator[bytes, None]:
        try:
            async with contextlib.aclosing(self._frames):
                if self.media_type == SSE:
                    yield b":\n\n"  # Some proxies and browsers hold the headers back until there is a body.
                async for frame in self._frames:
                    yield frame
        except Exception as error:
            yield self._error_frame(refusal_for(error))


async def _stop(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await asyncio.gather(*tasks, return_exceptions=True)  # A write fails only when the reader has left.


def sse(data: bytes, id: str = "") -> bytes:
    """`data` is one line."""
    return (b"id: %s\n" % id.encode() if id else b"") + b"data: %s\n\n" % data
