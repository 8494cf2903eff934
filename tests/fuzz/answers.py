"""What comes from a server."""

import asyncio
import contextlib
import json
import re
from types import SimpleNamespace

import h11
import msgspec

import libfx
from fuzz.mutations import SIZES, pieces
from libfx.api.providers import client_for
from libfx.core import records as r
from libfx.core.conversation import Conversation
from libfx.net.connection import Connection, Response
from libfx.net.sse import SseParser
from libfx.net.transport import TransportError
from model_wires import WIRES, Reply

PROTOCOLS = {
    "chat": "openai-chat-completions",
    "responses": "openai-responses",
    "anthropic": "anthropic-messages",
    "gateway": "ai-gateway",
}
PATHS = dict(zip(PROTOCOLS.values(), ("completions", "responses", "messages", "language-model"), strict=True))
STREAMS = [b"\xef\xbb\xbfevent: a\r\ndata: 1\r\ndata:2\r\n\r\n: note\rdata\n\n"]
HTTP = [
    b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2;a=b\r\nab\r\n1\r\nc\r\n0\r\ntrailer: 1\r\n\r\n",
    b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 429 Wait\r\nContent-Length: 2\r\nconnection: close\r\n\r\n{}",
    b"HTTP/1.0 200 OK\r\n\r\nuntil the end",
    b"HTTP/1.1 204 No Content\r\n\r\n",
]
_LINK = {"url": "https://a.example/", "title": "A"}
_ANTHROPIC_BLOCKS = [
    {"type": "redacted_thinking", "data": "x"},
    {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "a"}},
    {"type": "web_search_tool_result", "tool_use_id": "s", "content": [_LINK]},
    {"type": "text", "text": "A.", "citations": [_LINK]},
]
_CHAT_DELTA = {"content": [{"thinking": [{"text": "Hm."}]}], "refusal": "No.", "annotations": [{"url_citation": _LINK}]}
_SEARCHES = {
    "openai-chat-completions": [{"choices": [{"delta": _CHAT_DELTA}]}, {"choices": [{"finish_reason": "stop"}]}],
    "openai-responses": [
        {"type": "response.output_item.done", "item": {"type": "web_search_call", "results": [_LINK]}},
        {"type": "response.refusal.delta", "item_id": "a", "delta": "No."},
        {"type": "response.completed", "response": {}},
    ],
    "anthropic-messages": [
        *({"type": "content_block_start", "index": n, "content_block": it} for n, it in enumerate(_ANTHROPIC_BLOCKS)),
        {"type": "message_delta", "delta": {"stop_reason": "pause_turn"}},
        {"type": "message_stop"},
    ],
    "ai-gateway": [
        {"type": "tool-input-start", "id": "s", "toolName": "search"},
        {"type": "tool-call", "toolCallId": "s", "toolName": "search", "input": "{}", "providerExecuted": True},
        {"type": "tool-result", "toolCallId": "s", "result": {"results": [_LINK]}, "providerMetadata": {"a": {"b": 1}}},
        {"type": "finish", "finishReason": "stop"},
    ],
}
"""What the scripted server does not send: searches, citations, refusals and pauses."""


def events(data):
    """However a stream is cut into pieces, it gives what a plain reading of the whole does."""
    expected, name, lines = [], b"", []
    for line in [*re.split(rb"\r\n|\r|\n", data), b""]:
        field, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
        name = value.strip() if field == b"event" else name
        lines += [value.removeprefix(b" ")] * (field == b"data")
        if not line:
            expected += [(name, b"\n".join(lines))] * bool(lines)
            name, lines = b"", []
    for size in SIZES:
        parser = SseParser()
        assert [event for piece in pieces(data, size) for event in parser.feed(piece)] + parser.finish() == expected


def http(data):
    """An answer is refused as a TransportError, or is the same however it is cut, and is what h11 makes of it."""
    ours, *others = (asyncio.run(_received(data, size)) for size in SIZES)
    assert others == [ours] * len(others)
    theirs, status, body = h11.Connection(h11.CLIENT), 0, b""
    theirs.send(h11.Request(method="GET", target="/", headers=[("host", "a")]))
    theirs.send(h11.EndOfMessage())
    theirs.receive_data(data)
    theirs.receive_data(b"")
    with contextlib.suppress(h11.RemoteProtocolError):  # The two are strict about different things.
        while ours and not isinstance(event := theirs.next_event(), h11.EndOfMessage):
            status, body = getattr(event, "status_code", status), body + getattr(event, "data", b"")
        assert ours in (None, (status, body))


async def _received(data, size):
    connection, body = Connection(), b""
    connection.connection_made(pipe := _Pipe())
    connection.response = response = Response(connection, lambda _: None)
    for piece in pieces(data, size):
        if pipe.is_reading:
            connection.data_received(piece)
    connection.connection_lost(None)
    with contextlib.suppress(TransportError):
        await response.wait_for_headers()
        while piece := await response.read():
            body += piece
        return response.status, body


class _Pipe:
    is_reading = True

    def pause_reading(self):
        self.is_reading = False


class _Canned:
    """A transport, and the response that it gives to every request."""

    def __init__(self, answer, status):
        self.answer, self.status, self.bodies = answer, status, []
        self.unread = b""

    async def send(self, method, url, headers, body):
        self.bodies.append(body)
        self.unread = self.answer
        return self

    async def read(self):
        piece, self.unread = self.unread, b""
        return piece

    def header(self, name):
        return None

    async def close(self):
        pass


def ask(protocol, messages, answer, heard, status=200):
    transport, provider = (
        _Canned(answer, status),
        libfx.Provider("p", base_url="http://127.0.0.1/v1", protocol=protocol),
    )
    listener = SimpleNamespace(
        text=lambda text: heard.append(r.TextWritten(text)),
        reasoning=lambda text: heard.append(r.ReasoningWritten(text)),
        calling=lambda: None,
        notice=str.encode,
    )
    try:
        return asyncio.run(client_for(provider, transport).reply(libfx.ModelRequest("m", "", messages), listener, {}))
    except libfx.ModelError as error:
        str(error).encode()
        return None
    finally:
        assert all(isinstance(json.loads(body or b"{}"), dict) for body in transport.bodies)


def wire(protocol, data):
    """A reply is refused as a ModelError, or else can be stored, and sent back on its own wire and on another."""
    lines, records = data.split(b"\n"), [r.Prompt("m", (r.Text("Go."),)), r.TurnStarted("m")]
    answer = data if len(lines) == 1 else b"".join(b"data: %b\n\n" % line for line in lines)
    assert not ask(protocol, [libfx.UserMessage("Go.")], lines[0], [], (400, 401, 429, 500)[len(data) % 4])
    if not (reply := ask(protocol, [libfx.UserMessage("Go.")], answer, records)):
        return
    calls = [(f"{call.id}{number or ''}" or "id", call) for number, call in enumerate(reply.calls)]
    records += [r.CallRequested(id, call.name, call.arguments) for id, call in calls]
    records += [r.Replied(reply.finish, reply.usage, reply.origin, reply.replay, reply.sources)]
    records += [r.CallEnded(id, call.name, "Done.", "succeeded") for id, call in calls]
    conversation = Conversation()
    for position, record in enumerate(_stored(msgspec.json.encode(records)), 1):
        conversation.add(r.Entry(position, 1, 0, record))
    for each in {protocol, list(PATHS)[len(data) % len(PATHS)]}:
        ask(each, conversation.messages, b"", [])


_stored = msgspec.json.Decoder(list[r.Record]).decode


def replies(protocol):
    steps = [
        {"text": ["Hel", "lo"], "reasoning": "Hm."},
        {"text": ["<think>Hm.</thi", "nk> Cut"], "finish": "length"},
        {"text": "Two.", "reasoning": "So.", "tools": [{"name": "read", "arguments": {"path": "a"}}, {"name": "b"}]},
    ]
    for encoded in (WIRES[PATHS[protocol]](Reply.from_step(each, "m", 100)) for each in steps):
        yield b"\n".join(data for _, data in SseParser().feed(b"".join(encoded.content + encoded.ending)))
        yield json.dumps(encoded.whole).encode()
    yield "\n".join(map(json.dumps, _SEARCHES[protocol])).encode()
    yield b'{"type":"error","error":{"type":"overloaded_error","code":429,"message":"prompt is too long: 9 > 8"}}'
