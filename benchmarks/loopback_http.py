"""Just enough HTTP/1.1 on 127.0.0.1 to let a handler choose every byte of a response, and its timing."""

import contextlib
import itertools
import json
import selectors
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from http.client import responses as REASONS
from io import BufferedReader
from typing import Any

LAST_CHUNK = b"0\r\n\r\n"


@dataclass
class Request:
    """One HTTP request. Times are time.monotonic(), which processes on one machine share."""

    method: str
    path: str
    headers: dict[str, str]  # Names are in lower case.
    body: bytes
    connection: int  # Equal values mean a reused connection.
    arrived: float  # When the whole body had been read.
    done: float | None = None  # Just before the response's last write.

    @cached_property
    def json(self) -> Any:
        return json.loads(self.body)


# Writes the response to the socket, and returns whether to keep the connection.
Handler = Callable[[Request, socket.socket], bool]


def head(status: int, headers: dict[str, object]) -> bytes:
    lines = [f"HTTP/1.1 {status} {REASONS.get(status, 'Error')}"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    return ("\r\n".join(lines) + "\r\n\r\n").encode("latin-1")


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


class Listener:
    """Serves each connection on a thread of its own, from construction until close()."""

    def __init__(self, handler: Handler, port: int) -> None:
        self._handler = handler
        self._socket = socket.create_server(("127.0.0.1", port), backlog=1024)
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]
        # Closing a socket does not wake a thread that waits on it, but closing its pair does.
        self._stop, self._stopped = socket.socketpair()
        self._connections: list[tuple[socket.socket, threading.Thread]] = []
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def close(self) -> None:
        self._stop.close()
        self._acceptor.join()
        for client, _ in self._connections:
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        deadline = time.monotonic() + 1  # A handler may be blocked on something other than its socket.
        for client, thread in self._connections:
            thread.join(max(0, deadline - time.monotonic()))
            client.close()

    def _accept(self) -> None:
        numbers = itertools.count(1)
        with self._socket, self._stopped, selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            selector.register(self._stopped, selectors.EVENT_READ)
            while all(key.fileobj is self._socket for key, _ in selector.select()):
                try:
                    client, _ = self._socket.accept()
                except (BlockingIOError, ConnectionAbortedError):
                    continue
                thread = threading.Thread(target=self._serve, args=(client, next(numbers)), daemon=True)
                self._connections.append((client, thread))
                thread.start()

    def _serve(self, client: socket.socket, number: int) -> None:
        with contextlib.suppress(OSError), client, client.makefile("rb") as reader:  # The client may go away.
            client.setblocking(True)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (request := _read_request(client, reader, number)) and self._handler(request, client):
                if request.headers.get("connection", "").lower() == "close":
                    break


def _read_request(client: socket.socket, reader: BufferedReader, connection: int) -> Request | None:
    """Return the next request, or None if the client left before sending a whole one."""
    start = reader.readline().decode("latin-1").split()
    if len(start) != 3:
        return None
    headers = {}
    while (line := reader.readline()).strip():
        name, _, value = line.decode("latin-1").partition(":")
        headers[name.lower()] = value.strip()
    if not line:
        return None
    if headers.get("expect", "").lower() == "100-continue":
        client.sendall(head(100, {}))
    body = _read_body(reader, headers)
    return None if body is None else Request(start[0], start[1], headers, body, connection, time.monotonic())


def _read_body(reader: BufferedReader, headers: dict[str, str]) -> bytes | None:
    if headers.get("transfer-encoding", "").lower() != "chunked":
        length = int(headers.get("content-length", 0))
        body = reader.read(length)
        return body if len(body) == length else None
    parts = []
    while line := reader.readline():
        size = int(line.partition(b";")[0], 16)
        parts.append(reader.read(size))
        reader.readline()
        if size == 0:
            return b"".join(parts)
    return None
