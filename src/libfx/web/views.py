"""The routes that show sessions as they stand. Fields are named one by one, so a new one is never sent by chance."""

import math
from typing import Any, cast

import msgspec
from msgspec.structs import asdict
from starlette.responses import Response

from libfx.api.snapshot import RECENT_MESSAGES
from libfx.core.messages import AssistantMessage, Message, ToolMessage
from libfx.core.projection import camel, to_line
from libfx.core.session_info import SessionInfo, WaitingOn
from libfx.web import bodies
from libfx.web.access import Access
from libfx.web.refusals import as_bad_request
from libfx.web.tokens import bad_cursor

MOST_SCANNED = 1000


async def listing(access: Access) -> Response:
    """`authorize` is asked about the list, and then about each session in it."""
    grant = await access.require("list")
    query = access.request.query_params
    limit = bodies.number(access.request, "limit", 50, 1, 200)
    waiting_on = cast(WaitingOn | None, query.get("waitingOn"))
    after = _read_cursor(query["after"]) if "after" in query else None
    shown: list[SessionInfo] = []
    scanned = 0
    while scanned < MOST_SCANNED:
        size = max(limit + 1, min(scanned, 200))
        with as_bad_request():
            page = await access.agent.list_sessions(waiting_on=waiting_on, scope=grant.scope, limit=size, after=after)
        for info in page:
            if await access.allows("read", info):
                if len(shown) == limit:
                    return _page(shown, _cursor_after(shown[-1]))
                shown.append(info)
        if len(page) < size:
            return _page(shown, None)
        after = page[-1]
        scanned += size
    if shown and shown[-1] is page[-1]:
        return _page(shown, _cursor_after(shown[-1]))
    # The id of a session that the caller may not read stays out of the cursor.
    return _page(shown, f"{math.nextafter(page[-1].updated_at, math.inf)!r}_")


async def snapshot(access: Access, id: str) -> Response:
    session, info = await access.open("read", id)
    count = bodies.number(access.request, "messages", RECENT_MESSAGES, 0, RECENT_MESSAGES)
    now = await session.snapshot()
    return _json(
        _row(info)
        | {
            "status": now.status,
            "waitingOn": now.waiting_on,
            "failure": now.failure,
            "usage": camel(asdict(now.usage)),
            "plan": now.plan,
            "interrupts": [msgspec.Raw(to_line(each)[:-1]) for each in now.interrupts],
            "queued": [{"messageId": each.message_id, "kind": each.kind, "text": each.text} for each in now.queued],
            "messages": [_message(each) for each in now.messages[-count:]] if count else [],
            "cursor": now.cursor,
        }
    )


def _cursor_after(info: SessionInfo) -> str:
    return f"{info.updated_at!r}_{info.id}"


def _read_cursor(text: str) -> SessionInfo:
    time, separator, id = text.partition("_")
    try:
        if separator and math.isfinite(float(time)) and id.isascii() and id.isprintable():
            return SessionInfo(id, "", None, 0, float(time))
    except ValueError:
        pass
    raise bad_cursor()


def _page(sessions: list[SessionInfo], next: str | None) -> Response:
    return _json({"sessions": [_row(info) for info in sessions], "next": next})


def _row(info: SessionInfo) -> dict[str, Any]:
    names = ("id", "agent", "parent", "title", "preview", "created_at", "updated_at", "turns", "waiting_on", "failure")
    fields = {name: getattr(info, name) for name in (*names, "stop_reason")}
    return camel(fields | {"status": _status(info), "usage": camel(asdict(info.usage))})


def _status(info: SessionInfo) -> str:
    if info.failure:
        return "failed"
    if not info.unfinished:
        return "idle"
    return "waiting" if info.waits else "running"


def _message(message: Message) -> dict[str, Any]:
    shown = {"role": message.role, "text": message.text, "images": [camel(asdict(each)) for each in message.images]}
    if isinstance(message, AssistantMessage):
        calls = [{"id": call.id, "name": call.name, "input": call.input} for call in message.calls]
        return shown | {"reasoning": message.reasoning, "calls": calls}
    if isinstance(message, ToolMessage):
        return shown | {"callId": message.call_id, "name": message.name, "status": message.status}
    return shown


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json", headers={"cache-control": "no-store"})
