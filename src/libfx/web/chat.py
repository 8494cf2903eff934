"""The routes that the AI SDK's `useChat` calls. A chat is a session, and an assistant message is a turn."""

import contextlib
import re
from collections.abc import AsyncGenerator
from hashlib import sha256
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from starlette.responses import Response

from libfx.api.link import Link, closed_error
from libfx.api.snapshot import open_waits
from libfx.core import events as e
from libfx.core import records as r
from libfx.core.session_info import SessionInfo
from libfx.core.state import State
from libfx.core.steps import Release, next_step
from libfx.engine import recall
from libfx.stores.base import Receipt
from libfx.web import bodies
from libfx.web.access import Access
from libfx.web.actions import not_answered
from libfx.web.chunks import Chunk, Chunker
from libfx.web.events import entry_at
from libfx.web.refusals import Refusal, as_bad_request, bad_request
from libfx.web.streams import SSE, Stream, sse
from libfx.web.tokens import Tokens, bad_cursor

RESUME_HEADER = "x-agent-resume-token"
_DONE = sse(b"[DONE]")


class _Approval(Struct):
    id: str
    approved: bool | None = None
    reason: str | None = None


class _Part(Struct, rename="camel"):
    type: str
    text: str = ""
    url: str = ""
    state: str = ""
    tool_call_id: str = ""
    approval: _Approval | None = None
    output: Any = None


class _Message(Struct):
    id: str
    role: str
    parts: list[_Part]
    metadata: Any = None


class _Chat(Struct):
    id: str
    messages: Annotated[list[_Message], Meta(min_length=1)]
    """Only the last counts. The history is the journal's, so a client cannot forge it."""


async def send(access: Access) -> Response:
    chat = await bodies.read(access.request, _Chat)
    if (message := chat.messages[-1]).role not in ("user", "assistant"):
        raise bad_request("The last message must be the user's, or the assistant's with answers in it.")
    await access.find("read", chat.id)
    async with access.link.reading():
        if message.role == "user":
            return await _prompt(access, chat.id, message)
        return await _go_on(access, chat.id, message)


async def reconnect(access: Access, id: str) -> Response:
    info = await access.find("read", id)
    link, headers = access.link, access.request.headers
    if token := headers.get("last-event-id") or headers.get(RESUME_HEADER):
        return _respond(link, *await _read_token(link, info, token))
    async with link.reading():
        state = await recall.state_of(link.runtime, id)
    turn = state.turn or next((each for each in state.queue if not each.cancelled), None)
    if info is None or turn is None:
        return Response(status_code=204)
    return _respond(link, info, await entry_at(link, id, turn.position), 0)


async def _prompt(access: Access, id: str, message: _Message) -> Response:
    link = access.link
    blocks = [_block(part) for part in message.parts if part.type in ("text", "file")]
    # A message that is sent again follows its first turn. One that was edited keeps its id, and is new.
    message_id = sha256(msgspec.json.encode([message.id, blocks])).hexdigest()[:32]
    session = await access.creating("prompt", id)
    with as_bad_request():
        await session.prompt(blocks, message_id=message_id).accepted
    _, info = await access.open("read", id)
    state = await recall.state_of(link.runtime, id)
    # Else the message would wait behind an approval or a question that its writer has passed over.
    is_queued = any(each.id == message_id for each in state.queue)
    if state.turn and is_queued and await _interrupts(link, id, state) and await access.allows("cancel", info):
        await link.cancel(id, state.turn.id)
    prompt = await link.runtime.store.find_input(id, message_id)
    assert prompt
    return _respond(link, info, prompt, 0)


async def _go_on(access: Access, id: str, message: _Message) -> Response:
    """Deliver the answers in an assistant message, and add to it from where it stopped."""
    _, info = await access.open("read", id)
    link = access.link
    state = await recall.state_of(link.runtime, id)
    token = message.metadata.get("resumeToken") if isinstance(message.metadata, dict) else None
    if not isinstance(token, str):
        raise bad_request("The assistant's message has no metadata.resumeToken. Send it as useChat holds it.")
    place = await _read_token(link, info, token)
    for wait in await _interrupts(link, id, state):
        for part in (part for part in message.parts if part.tool_call_id == wait.call):
            if part.approval and part.approval.id == wait.id and part.approval.approved is not None:
                session, _ = await access.open("approve", id)
                # If another answer came first, the stream tells how it went.
                await session.resolve_interrupt(wait.id, part.approval.approved, part.approval.reason or "")
            elif wait.kind == "question" and part.state == "output-available":
                session, _ = await access.open("answer", id)
                if not (isinstance(part.output, str) and await session.answer_question(wait.id, part.output)):
                    raise not_answered()
    return _respond(link, *place)


def _block(part: _Part) -> str | dict[str, str]:
    if part.type == "text":
        return part.text
    if image := re.match(r"data:image/[\w.+-]+;base64,", part.url):
        return {"type": "image", "data": part.url[image.end() :]}
    raise bad_request("A file must be an image, in a data: URL. The server fetches nothing.")


async def _read_token(link: Link, info: SessionInfo | None, token: str) -> tuple[SessionInfo, r.Entry, int]:
    """The session, the prompt of a turn in it, and how many of that turn's chunks the client has."""
    if info:
        position, seen = Tokens(info).read(token, 2)
        if isinstance((prompt := await entry_at(link, info.id, position)).record, r.Said):
            return info, prompt, seen
    raise bad_cursor()


def _respond(link: Link, info: SessionInfo, prompt: r.Entry, seen: int) -> Response:
    def error_frame(refusal: Refusal) -> bytes:
        return _frame({"type": "error", "errorText": str(refusal)}) + _DONE

    headers = {"x-vercel-ai-ui-message-stream": "v1", RESUME_HEADER: Tokens(info).write(prompt.position, seen)}
    return Stream(_frames(link, info, prompt, seen), SSE, error_frame, headers)


async def _frames(link: Link, info: SessionInfo, prompt: r.Entry, seen: int) -> AsyncGenerator[bytes, None]:
    """The turn is read from its start, since a chunk depends on those before it."""
    assert isinstance(prompt.record, r.Said)
    turn = prompt.record.id
    tokens = Tokens(info)
    chunker = Chunker()
    count = 0
    yield _frame({"type": "start", "messageId": turn})
    events = link.events(info.id, prompt.position - 1, Receipt(prompt, repeated=False, agent=info.agent))
    async with contextlib.aclosing(events):
        async for event in events:
            if event.message_id != turn:
                continue
            frames = b""
            for chunk in chunker.add(event):
                count += 1
                if count > seen:
                    frames += _frame(chunk, tokens.write(prompt.position, count))
            if frames and isinstance(event, e.InterruptRaised):  # The token comes back with the answer.
                metadata = {"resumeToken": tokens.write(prompt.position, count)}
                frames += _frame({"type": "message-metadata", "messageMetadata": metadata})
            if isinstance(event, e.TurnEnd):
                yield frames + _DONE
                return
            if chunker.waits and await _is_up_to_a_person(link, info.id, chunker):
                metadata = {"resumeToken": tokens.write(prompt.position, count)}
                finish = {"type": "finish", "finishReason": "tool-calls", "messageMetadata": metadata}
                yield frames + _frame(finish) + _DONE
                return
            if frames:
                yield frames
    raise closed_error()


async def _is_up_to_a_person(link: Link, id: str, chunker: Chunker) -> bool:
    """Whether the client has seen all that will happen before someone answers."""
    runtime = link.runtime
    state = await recall.state_of(runtime, id)
    if not state.turn or chunker.waits.keys() != {wait.id for wait in await _interrupts(link, id, state)}:
        return False
    if any(wait.call.id not in chunker.calls for wait in chunker.waits.values()):
        return True  # A subagent's, whose parent keeps its worker.
    stopped = isinstance(next_step(state, runtime.clock.now(), runtime.policy), Release)
    return stopped and chunker.calls.keys() == {call.id for call in state.turn.calls}


async def _interrupts(link: Link, id: str, state: State) -> list[r.WaitBegan]:
    return [wait for _, wait in await open_waits(link.runtime, id, state) if wait.kind in ("approval", "question")]


def _frame(chunk: Chunk, id: str = "") -> bytes:
    return sse(msgspec.json.encode(chunk), id)
