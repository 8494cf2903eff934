"""JSON-RPC on standard input and output, a message a line. A line that cannot be used gets an error, and no more."""

import asyncio
import contextlib
import logging
import os
import queue
import re
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from acp import RequestError
from msgspec import Struct

from libfx.host import from_json, to_json

MAX_LINE_BYTES = 8 << 20
Json = dict[str, Any]
log = logging.getLogger("fx.acp")

_ID = rb'"id"\s*:\s*(-?\d{1,18}|"[^"\\]{0,200}")'
_END_BYTES = 1024


class Request(Struct, eq=False):
    id: str | int | None
    on_reply: Callable[[], None] = lambda: None
    """Called once the reply is on its way, for what may only follow it."""


current_request = ContextVar[Request]("current_request")
"""The package gives a handler no request id. It does start the handler's task where `receive` returned."""


class _Cut(Struct):
    """The two ends of a line that was too long."""

    ends: bytes


class Wire:
    """It takes both streams for itself: what else this process or a child prints goes to standard error.

    Threads do the reading and writing, since either stream may be a file, and an editor may be slow to read.
    """

    def __init__(self) -> None:
        source, sink = os.dup(0), os.dup(1)
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self._loop = asyncio.get_running_loop()
        self._incoming = asyncio.Queue[bytes | _Cut]()
        self._outgoing = queue.SimpleQueue[bytes]()
        self._unanswered: set[Request] = set()
        self.is_answered = asyncio.Event()
        """Set while every request that came has had its reply."""
        self.is_answered.set()
        self._writer = threading.Thread(target=self._write, args=[sink], daemon=True)
        self._writer.start()
        threading.Thread(target=self._read, args=[source], daemon=True).start()

    def post(self, message: Json) -> None:
        log.debug("> %s", _outline(message))
        # Some clients split on every Unicode line break.
        line = re.sub("[\x85\u2028\u2029]", lambda it: f"\\u{ord(it[0]):04x}", to_json({"jsonrpc": "2.0"} | message))
        self._outgoing.put(line.encode() + b"\n")

    async def send(self, message: Json) -> None:
        self.post(message)
        if "method" not in message:
            request = current_request.get()
            self._unanswered.discard(request)
            if "result" in message:
                request.on_reply()
            if not self._unanswered:
                self.is_answered.set()

    async def receive(self) -> Json | None:
        while (line := await self._incoming.get()) != b"":
            try:
                message = _parse(line)
            except RequestError as error:
                id, is_reply = _identify(line.ends if isinstance(line, _Cut) else line)
                message = {"id": id, "error": {"code": error.code, "message": str(error)}}
                if not is_reply:  # Else the request that awaits it fails, and does not hang.
                    self.post(message)
                    continue
            log.debug("< %s", _outline(message))
            if "method" in message and "id" in message:
                request = Request(message["id"])
                current_request.set(request)
                self._unanswered.add(request)
                self.is_answered.clear()
            return message
        return None

    async def close(self) -> None:
        self._outgoing.put(b"")
        await asyncio.to_thread(self._writer.join, 5)

    def _read(self, descriptor: int) -> None:
        with contextlib.suppress(OSError), open(descriptor, "rb") as source:
            while line := source.readline(MAX_LINE_BYTES + 1):
                if len(line) > MAX_LINE_BYTES and not line.endswith(b"\n"):
                    start = line[:_END_BYTES]
                    while not line.endswith(b"\n") and (more := source.readline(1 << 20)):
                        line = line[-_END_BYTES:] + more
                    self._hand_over(_Cut(start + line[-_END_BYTES:]))
                elif line.strip():
                    self._hand_over(line)
        self._hand_over(b"")

    def _write(self, descriptor: int) -> None:
        with contextlib.suppress(OSError), open(descriptor, "wb") as sink:
            while line := self._outgoing.get():
                sink.write(line)
                if self._outgoing.empty():
                    sink.flush()
        self._hand_over(b"")  # With nobody to hear it, the work ends.

    def _hand_over(self, line: bytes | _Cut) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._incoming.put_nowait, line)


def _parse(line: bytes | _Cut) -> Json:
    if isinstance(line, _Cut):
        raise RequestError(-32000, f"The message is larger than {MAX_LINE_BYTES >> 20} MiB. Send less at a time.")
    try:
        message = from_json(line)
    except ValueError as error:
        raise RequestError(-32700, f"The line is not JSON: {str(error)[:200]}") from None
    if isinstance(message, dict) and message.get("jsonrpc") == "2.0" and _is_id(message.get("id")):
        if isinstance(message.get("method"), str):
            return message
        is_reply = "result" in message or isinstance(message.get("error"), dict)
        if is_reply and "id" in message and "method" not in message:
            return message
    raise RequestError(-32600, "Send one JSON-RPC 2.0 request, notification or reply a line, and no batch.")


def _is_id(value: object) -> bool:
    return value is None or type(value) in (int, str)


def _identify(line: bytes) -> tuple[str | int | None, bool]:
    """The id of a message that cannot be read, if it stands before or after all nesting, and whether it is a reply."""
    start = re.match(rb"\s*\{[^{\[]*", line[:_END_BYTES])
    if start is None:
        return None, False
    found = re.search(_ID + rb"\s*[,}]", start[0]) or re.search(_ID + rb"[^{}\[\]]*\}\s*$", line[-_END_BYTES:])
    if found is None:
        return None, False
    id = found[1][1:-1].decode(errors="replace") if found[1].startswith(b'"') else int(found[1])
    return id, b'"method"' not in start[0] and bool(re.search(rb'"(result|error)"\s*:', start[0]))


def _outline(message: Json) -> str:
    """Without the parameters, which hold the user's text and the servers' secrets."""
    return to_json({key: message[key] for key in ("id", "method", "error") if key in message})[:500]
