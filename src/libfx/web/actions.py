"""The routes that give a session input. Each answers only once that is stored."""

import math

from starlette.responses import JSONResponse, Response

from libfx.core.ids import checked
from libfx.web import bodies, events
from libfx.web.access import Access, forbidden
from libfx.web.refusals import Refusal, as_bad_request, bad_request


async def prompt(access: Access, id: str) -> Response:
    if format := events.asked_format(access.request):
        await access.find("read", id)
    session = await access.creating("prompt", id)
    said = await bodies.read(access.request, bodies.Said)
    with as_bad_request():
        turn = session.prompt(said.blocks, message_id=said.message_id)
    accepted = await turn.accepted
    if format:
        return events.respond(turn.lines(), (await access.open("read", id)).info, format)
    return _accepted(id, messageId=accepted.message_id)


async def steer(access: Access, id: str) -> Response:
    session = await access.creating("steer", id)
    said = await bodies.read(access.request, bodies.Said)
    with as_bad_request():
        return _accepted(id, messageId=await session.steer(said.blocks, message_id=said.message_id))


async def cancel(access: Access, id: str) -> Response:
    await access.open("cancel", id)
    turn = (await bodies.read(access.request, bodies.Cancel)).message_id
    if turn is not None:
        with as_bad_request():
            checked("message id", turn)
    await access.link.cancel(id, turn)
    return _accepted(id)


async def approve(access: Access, id: str) -> Response:
    session, _ = await access.open("approve", id)
    body = await bodies.read(access.request, bodies.Approval)
    if not await session.resolve_interrupt(body.id, body.approved, body.message):
        raise Refusal(409, "FX_NOT_WAITING", "That approval is not waiting. It may have been settled already.")
    return _accepted(id)


async def answer(access: Access, id: str) -> Response:
    session, _ = await access.open("answer", id)
    body = await bodies.read(access.request, bodies.Answer)
    if not await session.answer_question(body.id, body.answer):
        raise not_answered()
    return _accepted(id)


async def wake(access: Access) -> Response:
    """A queue takes 204 as the acknowledgement, and anything else as a call to deliver again."""
    if (await access.require("wake")).scope is not None:  # That is a user, and not the queue.
        raise forbidden("wake")
    headers = access.request.headers
    try:
        deadline = float(headers.get("x-wake-deadline", math.inf))
    except ValueError:
        deadline = math.nan
    if not deadline > 0:
        raise bad_request("X-Wake-Deadline is a time in seconds since the epoch.")
    handle = access.agent.wake_handler()
    await handle(await access.request.body(), delivery_id=headers.get("x-wake-delivery-id"), deadline=deadline)
    return Response(status_code=204)


def not_answered() -> Refusal:
    return Refusal(409, "FX_NOT_WAITING", "That question is not waiting, or it takes only one of its choices.")


def _accepted(id: str, **more: str) -> Response:
    return JSONResponse({"sessionId": id, **more}, 202)
