"""The usual client against answers that are written byte by byte."""

import asyncio
import contextlib

import pytest

from libfx.net.connection import MAX_UNREAD_BYTES
from libfx.net.direct import DirectTransport
from libfx.net.transport import TransportError
from support.waiting import eventually

OK = b"HTTP/1.1 200 OK\r\n"
WHOLE = OK + b"Content-Length: 2\r\n\r\nhi"


@contextlib.asynccontextmanager
async def serving(answer, *, piece=1 << 30, hangs_up=False):
    """Gives a function that gets a body, and the heads of the requests on each connection."""
    connections, transport, handlers = [], DirectTransport(), []

    async def handle(reader, writer):
        connections.append(heads := [])
        handlers.append(asyncio.current_task())
        with contextlib.closing(writer), contextlib.suppress(ConnectionError, asyncio.IncompleteReadError):
            while not (hangs_up and heads):
                heads.append(await reader.readuntil(b"\r\n\r\n"))
                for start in range(0, len(answer), piece):
                    writer.write(answer[start : start + piece])
                    await writer.drain()
                    await asyncio.sleep(0)

    async def get(path="/", headers=None, *, before_reading=None):
        response = await transport.send("GET", f"http://localhost:{port}{path}", headers or {}, b"")
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(response.close)
            if before_reading:
                await before_reading(response)
            body = b""
            while data := await response.read():
                body += data
            return response.status, body

    async with await asyncio.start_server(handle, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        try:
            yield get, connections
        finally:
            await transport.close()
            await asyncio.gather(*handlers)


@pytest.mark.parametrize("piece", [1, 1000])
@pytest.mark.parametrize(
    ("answer", "expected", "connections"),
    [
        (WHOLE, (200, b"hi"), 1),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n1;x=y\r\nh\r\n1\r\ni\r\n0\r\nTrailer: t\r\n\r\n", (200, b"hi"), 1),
        (b"HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n" + WHOLE, (200, b"hi"), 1),
        (b"HTTP/1.1 204 No Content\r\n\r\n", (204, b""), 1),
        (OK + b"Connection: close\r\nContent-Length: 2\r\n\r\nhi", (200, b"hi"), 2),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nhi", (200, b"hi"), 2),
    ],
)
async def test_each_framing_is_read_and_reused_only_if_it_may_be(answer, expected, connections, piece):
    async with serving(answer, piece=piece) as (get, seen):
        assert [await get(), await get(), len(seen)] == [expected, expected, connections]


async def test_a_body_with_no_length_ends_with_its_connection():
    async with serving(OK + b"\r\nhi", hangs_up=True) as (get, _):
        assert [await get(), await get()] == [(200, b"hi")] * 2


async def test_an_answer_that_nobody_asked_for_is_never_given_to_the_next_request():
    async with serving(WHOLE + b"HTTP/1.1 500 Stray\r\nContent-Length: 0\r\n\r\n") as (get, _):
        assert [await get(), await get()] == [(200, b"hi")] * 2


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (b"", "closed the connection"),
        (WHOLE[:-1], "closed the connection"),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n", "closed the connection"),
        (b"SSH-2.0-OpenSSH\r\n", "not valid HTTP"),
        (OK + b"x: " + b"y" * 300_000, "too long"),
    ],
    ids=["nothing", "short", "no last chunk", "another protocol", "endless headers"],
)
async def test_a_broken_answer_is_an_error(answer, said):
    async with serving(answer, hangs_up=True) as (get, _):
        with pytest.raises(TransportError, match=said):
            await get()


async def test_a_slow_reader_holds_the_server_back():
    async def dawdle(response):
        await eventually(lambda: not response._connection.pipe.is_reading())
        assert len(response._unread) < 2 * MAX_UNREAD_BYTES

    body = b"x" * 4 * MAX_UNREAD_BYTES
    async with serving(OK + b"Content-Length: %d\r\n\r\n" % len(body) + body) as (get, _):
        assert [await get(before_reading=dawdle), await get()] == [(200, body)] * 2


async def test_text_cannot_break_out_of_a_target_or_a_header():
    async with serving(WHOLE) as (get, seen):
        await get("/a b/\u00e9?q=1%202#part", {"User-Agent": "mine"})
        with pytest.raises(TransportError, match="x-id") as refusal:
            await get("/", {"x-id": "secret\r\nx-admin: 1"})
    [[head]] = seen
    assert head.startswith(b"GET /a%20b/%C3%A9?q=1%202 HTTP/1.1\r\n")
    assert (head.lower().count(b"user-agent"), "secret" in str(refusal.value)) == (1, False)
