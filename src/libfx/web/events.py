"""A session's events, as NDJSON or as resumable SSE."""

import contextlib
from collections.abc import AsyncGenerator

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from libfx.api.link import Link
from libfx.core import events as e
from libfx.core import records as r
from libfx.core.projection import to_line
from libfx.core.session_info import SessionInfo
from libfx.engine.tail import PAGE
from libfx.stores.base import Store
from libfx.web.access import Access
from libfx.web.refusals import Refusal, bad_request
from libfx.web.streams import NDJSON, SSE, Stream, sse
from libfx.web.tokens import Tokens, bad_cursor


async def follow(access: Access, id: str) -> Response:
    session, info = await access.open("read", id)
    request = access.request
    tokens = Tokens(info)
    # A browser that reconnects keeps the URL, so the header comes first.
    token = request.headers.get("last-event-id") or f"{tokens.write()}.{request.query_params.get('cursor', 0)}"
    [cursor] = tokens.read(token, 1)
    if cursor:
        await entry_at(access.link, id, cursor)
    if (times := request.query_params.get("times", "false")) not in ("true", "false"):
        raise bad_request("times must be true or false.")
    times_from = access.link.runtime.store if times == "true" else None
    return respond(session.stream(cursor), info, asked_format(request) or NDJSON, times_from)


def asked_format(request: Request) -> str | None:
    return next((kind for kind in (SSE, NDJSON) if kind in request.headers.get("accept", "").lower()), None)


async def entry_at(link: Link, session: str, position: int) -> r.Entry:
    async with link.reading():
        for entry in await link.runtime.store.read(session, position - 1, 1) if position else ():
            return entry
    raise bad_cursor()


def respond(
    events: AsyncGenerator[e.Event, None], info: SessionInfo, format: str, times_from: Store | None = None
) -> Stream:
    """With `times_from`, each line but a delta says when it was stored. Events do not hold that, so it is read."""
    tokens = Tokens(info)

    def frame(line: bytes, id: str = "") -> bytes:
        return sse(line, id) if format == SSE else line + b"\n"

    async def frames() -> AsyncGenerator[bytes, None]:
        stored: dict[int, float] = {}
        async with contextlib.aclosing(events):
            async for event in events:
                line = to_line(event)[:-1]
                if times_from and not isinstance(event, e.TextDelta | e.ReasoningDelta | e.ToolProgress):
                    if event.cursor not in stored:
                        stored = await _times_of(times_from, info.id, event.cursor)
                    line = b'%s,"at":%.3f}' % (line[:-1], stored.get(event.cursor, 0))
                yield frame(line, tokens.write(event.cursor))

    def error_frame(refusal: Refusal) -> bytes:
        return frame(msgspec.json.encode({"type": "error", **refusal.body}))

    return Stream(frames(), format, error_frame)


async def _times_of(store: Store, session: str, first: int) -> dict[int, float]:
    """When each entry of a page was stored, by position."""
    return {entry.position: entry.at for entry in await store.read(session, first - 1, PAGE)}
