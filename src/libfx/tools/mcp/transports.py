"""The ways to a server, each as the pair of streams that the official client takes."""

import asyncio
import contextlib
import math
import re
from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.shared.subscriptions import SUBSCRIPTION_ID_META_KEY

from libfx.tools.mcp.http import new_client
from libfx.tools.mcp.process import Guard, Process
from libfx.tools.mcp.server import MAX_MESSAGE_BYTES, Json, McpServer, Send

STATUSES = ContextVar[list[int]]("STATUSES")
"""The HTTP statuses of a request's tries, with 0 as each is sent. The official client keeps the caller's context."""

_ID = rb'"id"\s*:\s*(\d{1,15})\s*'
_REQUEST = rb'\{(?=[^{]*"id")[^{]*"method"'


class Streams:
    """Messages go to `_send` as they are written, and come from `_receive`."""

    def __init__(self) -> None:
        self._inbox, self._incoming = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
        self._outbox, self._outgoing = anyio.create_memory_object_stream[SessionMessage](math.inf)

    @contextlib.asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        with self._inbox, self._incoming, self._outbox, self._outgoing:
            await self._start()
            pump = asyncio.create_task(self._pump())
            try:
                yield self._incoming, self._outbox
            finally:
                pump.cancel()

    async def _pump(self) -> None:
        with contextlib.suppress(anyio.ClosedResourceError):
            async for each in self._outgoing:
                self._send(each.message)

    async def _start(self) -> None:
        pass

    def _send(self, message: types.JSONRPCMessage) -> None:
        raise NotImplementedError

    def _receive(self, message: types.JSONRPCMessage) -> None:
        with contextlib.suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            self._inbox.send_nowait(SessionMessage(message))


class Stdio(Streams):
    def __init__(self, server: McpServer, guard: Guard | None, on_end: Callable[[], None]) -> None:
        super().__init__()
        self._server = server
        self._on_end = on_end
        self.process = Process(self._take, self._end, guard)

    async def _start(self) -> None:
        await self.process.start(self._server)

    def _send(self, message: types.JSONRPCMessage) -> None:
        self.process.write(message.model_dump_json(by_alias=True, exclude_unset=True).encode())

    def _take(self, line: bytes, is_cut: bool) -> None:
        """A log line is skipped. A message that cannot be read fails its request, and no other."""
        if not is_cut:
            with contextlib.suppress(ValueError):
                text = line.decode(errors="replace").lstrip("\ufeff")
                return self._receive(types.jsonrpc_message_adapter.validate_json(text, by_name=False))
        # Only its id is needed to fail it, and that is near one of its ends.
        ends = line[:200] + line[-200:]
        found = re.search(rb"^\s*\{[^{\[]*" + _ID, ends) or re.search(_ID + rb"\}\s*$", ends)
        if not (found and line.lstrip().startswith(b"{") and b'"jsonrpc"' in ends):
            return None
        problem = f"is larger than {MAX_MESSAGE_BYTES >> 20} MiB" if is_cut else "is not valid JSON-RPC"
        if re.search(rb'^\s*\{[^{\[]*"method"', line[:200]):
            return self._send(_error(int(found[1]), types.INVALID_REQUEST, f"The request {problem}"))
        return self._receive(_error(int(found[1]), types.PARSE_ERROR, f"its answer {problem}"))

    def _end(self) -> None:
        self._inbox.close()
        self._on_end()


class Relay(Streams):
    """Each request is one call of the host's function, which is cancelled if the request is."""

    def __init__(self, send: Send) -> None:
        super().__init__()
        self._carry = send
        self._pending: dict[Any, asyncio.Task[None]] = {}

    def cancel(self) -> None:
        for task in self._pending.values():
            task.cancel()

    def _send(self, message: types.JSONRPCMessage) -> None:
        if isinstance(message, types.JSONRPCRequest):
            self._pending[message.id] = task = asyncio.create_task(self._ask(message))
            task.add_done_callback(lambda _: self._pending.pop(message.id))
        elif isinstance(message, types.JSONRPCNotification) and message.method == "notifications/cancelled":
            with contextlib.suppress(KeyError):
                self._pending[(message.params or {})["requestId"]].cancel()

    async def _ask(self, request: types.JSONRPCRequest) -> None:
        def notify(method: str, params: Json | None) -> None:
            if request.method == "subscriptions/listen":  # They must name the request, whose id the host never saw.
                params = (params or {}) | {"_meta": {SUBSCRIPTION_ID_META_KEY: request.id}}
            self._receive(types.JSONRPCNotification(jsonrpc="2.0", method=method, params=params))

        try:
            answer = await self._carry(request.method, request.params, notify) | {"jsonrpc": "2.0", "id": request.id}
            self._receive(types.jsonrpc_message_adapter.validate_python(answer, by_name=False))
        except Exception as error:
            self._receive(_error(request.id, types.INTERNAL_ERROR, str(error) or type(error).__name__))


@contextlib.asynccontextmanager
async def remote(server: McpServer, auth: httpx2.Auth | None, on_end: Callable[[], None]) -> AsyncIterator[Any]:
    async def note(request: httpx2.Request, status: int = 0) -> None:
        if re.match(_REQUEST, await request.aread()) or (request.method == "GET" and server.type == "sse"):
            STATUSES.get([]).append(status)

    async def note_answer(response: httpx2.Response) -> None:
        status = response.status_code
        await note(response.request, status)
        if server.type == "sse" and status >= 400 and not (auth and status in (401, 403)):
            inbox.close()  # The official client sends nothing more after that, and tells nobody.
            on_end()

    async def forward(source: Any) -> None:
        """The official client does not say when an idle stream has ended, so this does."""
        with contextlib.suppress(anyio.ClosedResourceError, anyio.BrokenResourceError), inbox:
            async for message in source:
                await inbox.send(message)
        on_end()

    def client(*_: object, **__: object) -> httpx2.AsyncClient:
        headers = {name: value.strip() for name, value in server.headers.items()}
        timeout = httpx2.Timeout(None, connect=server.startup_timeout)
        hooks = {"request": [note], "response": [note_answer]}
        return new_client(headers=headers, auth=auth, timeout=timeout, event_hooks=hooks)

    url = str(server.url)
    most = MAX_MESSAGE_BYTES
    if server.type == "sse":
        inbox, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        with inbox, incoming:
            async with sse_client(url, httpx_client_factory=client, max_sse_event_size=most) as (source, sink):
                forwarding = asyncio.create_task(forward(source))
                try:
                    yield incoming, sink
                finally:
                    forwarding.cancel()
        return
    async with (
        client() as http,
        streamable_http_client(url, http_client=http, max_sse_event_size=most, keep_open_on_network_error=True) as pair,
    ):
        yield pair


def _error(id: int | str, code: int, message: str) -> types.JSONRPCError:
    return types.JSONRPCError(jsonrpc="2.0", id=id, error=types.ErrorData(code=code, message=message))
