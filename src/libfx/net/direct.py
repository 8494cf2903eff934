"""The usual transport, for a server that no proxy stands before. It has no thread, and next to nothing to import."""

import asyncio
import functools
import os
import re
import socket
import ssl
import sys
import time
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from libfx.core.urls import parse_url, quote
from libfx.core.version import VERSION
from libfx.net.connection import Connection, PlainConnection, Response
from libfx.net.transport import NotSent

CONNECT_SECONDS = 30
IDLE_SECONDS = 90
"""A connection that has rested longer may have been forgotten by a router."""

_USUAL_HEADERS = {"user-agent": f"libfx/{VERSION}", "accept": "*/*", "accept-encoding": "identity"}
_HASHED_AUTHORITIES = "/etc/ssl/certs"


class _Server(Struct, frozen=True):
    host: str
    port: int
    tls: bool


class DirectTransport:
    """For one event loop. It keeps its connections for later requests."""

    def __init__(self) -> None:
        self._idle: dict[_Server, list[Connection]] = {}
        self._tls: ssl.SSLContext | None = None
        self._closed = False

    async def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        try:
            server, host, target = _address(url)
            length = {"content-length": str(len(body))} if body or method != "GET" else {}
            head = _head(f"{method} {target} HTTP/1.1", {"host": host, **_USUAL_HEADERS, **headers, **length})
            connection = self._take_idle(server) or await self._connect(server)
        except (OSError, ValueError) as error:
            raise NotSent(_cause(error)) from error
        return await connection.send(head, body, functools.partial(self._keep, server))

    async def close(self) -> None:
        self._closed = True
        while self._idle:
            for connection in self._idle.popitem()[1]:
                connection.pipe.abort()
        await asyncio.sleep(0)  # The sockets close at the loop's next turn.

    def _take_idle(self, server: _Server) -> Connection | None:
        idle = self._idle.get(server)
        while idle:
            connection = idle.pop()
            if not connection.pipe.is_closing() and time.time() - connection.idle_since < IDLE_SECONDS:
                return connection
            connection.pipe.abort()
        return None

    def _keep(self, server: _Server, connection: Connection) -> None:
        connection.idle_since = time.time()  # Unlike the loop's clock, it runs on while a laptop sleeps.
        if self._closed:
            connection.pipe.abort()
        else:
            self._idle.setdefault(server, []).append(connection)

    async def _connect(self, server: _Server) -> Connection:
        if server.tls and self._tls is None:
            self._tls = _tls_context()
        loop = asyncio.get_running_loop()
        # uvloop, which uvicorn picks where it can, tries a name's addresses only in turn.
        races = isinstance(loop, asyncio.BaseEventLoop) and not server.host[-1].isdigit()
        options: dict[str, Any] = {"happy_eyeballs_delay": 0.25} if races else {}
        async with asyncio.timeout(CONNECT_SECONDS):
            pipe, connection = await loop.create_connection(
                Connection if server.tls else PlainConnection,
                server.host,
                server.port,
                ssl=self._tls if server.tls else None,
                **options,
            )
        if raw := pipe.get_extra_info("socket"):
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        return connection


@functools.lru_cache(64)
def _address(url: str) -> tuple[_Server, str, str]:
    """The server, its name for the Host header, and the request's target."""
    parts = parse_url(url)
    if parts.scheme not in ("http", "https") or not (name := parts.hostname):
        raise ValueError("it is not an http or https address")
    if not name.isascii():
        name = name.encode("idna").decode()
    tls = parts.scheme == "https"
    host = (f"[{name}]" if ":" in name else name) + (f":{parts.port}" if parts.port else "")
    target = quote((parts.path or "/") + (parts.query and f"?{parts.query}"), safe="%/?:@!$&'()*+,;=")
    return _Server(name, parts.port or (443 if tls else 80), tls), host, target


def _head(start: str, headers: Mapping[str, str]) -> bytes:
    lines = {name.lower(): f"{name}: {value}" for name, value in headers.items()}
    for name, line in lines.items():
        if not (line.isascii() and line.isprintable()):
            raise ValueError(f"the header {name!a} holds a character that HTTP cannot carry")
    return "\r\n".join([start, *lines.values(), "", ""]).encode()


def _tls_context() -> ssl.SSLContext:
    """A folder of authorities is read one at a time, on need. A bundle of them takes tens of milliseconds."""
    file, folder = os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None
    if not (file or folder) and sys.platform == "linux" and os.path.isdir(_HASHED_AUTHORITIES):
        hashed = any(re.fullmatch(r"[0-9a-f]{8}\.0", name) for name in os.listdir(_HASHED_AUTHORITIES))
        folder = _HASHED_AUTHORITIES if hashed else None
    if not (file or folder):
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return ssl.create_default_context(cafile=file, capath=folder)
    except OSError as error:
        raise ValueError(f"no certificate could be read from {file or folder}") from error


def _cause(error: OSError | ValueError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate was refused ({getattr(error, 'verify_message', None) or error})"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({str(error.reason).lower().replace('_', ' ')})"
    if isinstance(error, socket.gaierror):
        return "its name could not be resolved"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno)
    if number := re.search(r"Errno (\d+)", str(error)):  # With several addresses, asyncio keeps it only in its text.
        return os.strerror(int(number[1]))
    return str(error) or ("no answer in time" if isinstance(error, TimeoutError) else "the connection was closed")
