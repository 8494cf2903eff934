"""One HTTP/1.1 connection on the event loop, with one exchange on it at a time. llhttp does the parsing."""

import asyncio
from collections.abc import Callable
from typing import cast

from libfx.net.transport import StaleConnection, TransportError

PIECE_BYTES = 16 * 1024
LONG_BODY_BYTES = 64 * 1024
MAX_UNREAD_BYTES = 1024 * 1024
MAX_HEAD_BYTES = 256 * 1024


class Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self.pipe: asyncio.Transport
        self.response: Response | None = None
        self.idle_since = 0.0

    async def send(self, head: bytes, body: bytes, reuse: "Callable[[Connection], None]") -> "Response":
        """`reuse` is given the connection if the response is read to its end, and leaves it fit for another."""
        # Write first, so that the parser loads while the server works. A long body is not copied to save a write.
        for piece in [head + body] if len(body) < LONG_BODY_BYTES else [head, body]:
            self.pipe.write(memoryview(piece))
        self.response = response = Response(self, reuse)
        try:
            await response.wait_for_headers()
        except BaseException:
            await response.close()
            raise
        return response

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.pipe = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes | memoryview) -> None:
        if self.response:
            self.response.feed(data)
        else:  # Nothing was asked, so the server is about to hang up.
            self.pipe.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        if self.response:
            self.response.lose(exc)


class PlainConnection(Connection, asyncio.BufferedProtocol):
    """Reads into a buffer of its own, where asyncio would allocate a large one for each piece.

    It is not for TLS: when the server hangs up, asyncio fills such a buffer once more, and drops the rest.
    """

    def __init__(self) -> None:
        super().__init__()
        self._buffer = memoryview(bytearray(PIECE_BYTES))

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        self.data_received(self._buffer[:nbytes])


class Response:
    """A `libfx.net.transport.Response`. The parser calls its `on_` methods."""

    def __init__(self, connection: Connection, reuse: Callable[[Connection], None]) -> None:
        import httptools

        self.status = 0
        self._connection: Connection | None = connection
        self._reuse = reuse
        self._parser: httptools.HttpResponseParser | None = httptools.HttpResponseParser(self)
        self._invalid = httptools.HttpParserError, httptools.HttpParserUpgrade
        self._headers: dict[str, str] = {}
        self._head_bytes = 0
        self._unread = bytearray()
        self._ended = False
        self._keeps_alive = False
        self._error: TransportError | None = None
        self._waiter: asyncio.Future[None] | None = None

    @property
    def exhausted(self) -> bool:
        return self._ended and not self._unread

    def header(self, name: str) -> str | None:
        return self._headers.get(name.lower())

    async def wait_for_headers(self) -> None:
        while not self.status:
            await self._more()

    async def read(self) -> bytes:
        """All that has come, so a busy reader takes many events at once."""
        while not (self._unread or self._ended):
            await self._more()
        piece = bytes(self._unread)
        self._unread.clear()
        if len(piece) > MAX_UNREAD_BYTES and self._connection:
            self._connection.pipe.resume_reading()
        return piece

    async def close(self) -> None:
        connection = self._connection
        self._connection = self._parser = None
        if connection:
            connection.response = None
            if self._keeps_alive and not (self._unread or self._error or connection.pipe.get_write_buffer_size()):
                self._reuse(connection)
            else:  # Hanging up is also what tells a model's server to stop generating.
                connection.pipe.abort()

    def feed(self, data: bytes | memoryview) -> None:
        assert self._parser and self._connection
        try:
            self._parser.feed_data(data)
        except self._invalid as error:
            self._error = TransportError(f"the answer is not valid HTTP ({error.__context__ or error})")
        if not self.status:
            self._head_bytes += len(data)
        if self._head_bytes > MAX_HEAD_BYTES:
            self._error = TransportError("the answer's headers are too long")
        if self._error or len(self._unread) > MAX_UNREAD_BYTES:
            self._connection.pipe.pause_reading()
        self._wake()

    def lose(self, cause: Exception | None) -> None:
        """The connection has closed. That is how a body with no stated length ends, and otherwise an error."""
        framed = "content-length" in self._headers or "transfer-encoding" in self._headers
        self._ended = self._ended or bool(self.status and not framed and not cause)
        reused = self._connection and self._connection.idle_since
        kind = StaleConnection if reused and not (self.status or self._head_bytes) else TransportError
        self._error = self._error or kind(str(cause or "") or "the server closed the connection")
        self._wake()

    def on_message_begin(self) -> None:
        if self._ended:
            raise ValueError("it goes on past its end")
        self._headers.clear()

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:
            self._headers[name.decode("latin-1").lower()] = value.decode("latin-1").strip()

    def on_headers_complete(self) -> None:
        assert self._parser
        if (status := self._parser.get_status_code()) >= 200:  # One below that only says that another follows.
            self.status = status

    def on_body(self, data: bytes) -> None:
        self._unread += data

    def on_message_complete(self) -> None:
        assert self._parser
        if self.status:
            self._ended = True
            self._keeps_alive = self._parser.should_keep_alive()

    async def _more(self) -> None:
        if self._error:
            raise self._error
        self._waiter = asyncio.get_running_loop().create_future()
        await self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
