"""The little of HTTP that libfx needs, so that any client can supply it."""

import contextlib
import functools
import os
import sys
from collections.abc import Mapping
from ipaddress import ip_address
from typing import TYPE_CHECKING, Protocol
from urllib.parse import urlsplit

from libfx.core.text import one_line

if TYPE_CHECKING:
    import httpx2

MAX_BODY_BYTES = 8 * 1024 * 1024


class TransportError(Exception):
    """A connection could not be made, or was lost."""

    @property
    def cause(self) -> str:
        return one_line(str(self).rpartition("): ")[2].rpartition("error: ")[2], 200).rstrip(".")

    @property
    def untrusted(self) -> bool:
        """The server's certificate was refused, so another try cannot help."""
        return "certificate" in self.cause.lower()

    def explain(self, url: str) -> str:
        """Why `url` could not be reached, and what to do."""
        if self.untrusted:
            return f"Could not trust {url}: {self.cause}. For a private authority, set SSL_CERT_FILE."
        scheme = url.partition(":")[0]
        names = (f"{scheme}_proxy", f"{scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
        if not is_loopback(url) and (proxy := next(filter(os.environ.get, names), None)):
            return f"Could not reach {url}: {self.cause}. Check the address, and the proxy in {proxy}."
        return f"Could not reach {url}: {self.cause}. Check the address, and that its server is running."


class Response(Protocol):
    status: int

    def header(self, name: str) -> str | None: ...

    async def read(self) -> bytes:
        """The next piece of the body, or nothing at its end. Raises TransportError."""

    async def close(self) -> None: ...


class Transport(Protocol):
    async def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        """Return once the headers have come. Redirects are not followed. Raises TransportError."""

    async def close(self) -> None: ...


async def read_all(response: Response) -> bytes:
    """As much of a body as comes, up to a bound."""
    body = bytearray()
    with contextlib.suppress(TransportError):
        while len(body) < MAX_BODY_BYTES and (piece := await response.read()):
            body += piece
    return bytes(body)


async def read_and_close(response: Response) -> bytes:
    try:
        return await read_all(response)
    finally:
        await response.close()


@functools.lru_cache(64)
def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


_pyqwest_is_safe = True


def _after_fork() -> None:
    # pyqwest's threads do not survive a fork, and a child that uses it would wait on them for ever.
    global _pyqwest_is_safe
    _pyqwest_is_safe = _pyqwest_is_safe and "pyqwest" not in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class DefaultTransport:
    """Picks a client at the first request of each process.

    The environment's proxy is used except for loopback: that names another machine to a proxy, and a key
    that is sent there over plain HTTP must not leave this one.
    """

    def __init__(self) -> None:
        self._clients: dict[tuple[int, bool], Transport] = {}

    async def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        direct = is_loopback(url)
        if (client := self._clients.get(key := (os.getpid(), direct))) is None:
            client = self._clients[key] = _choose(direct=direct)
        return await client.send(method, url, headers, body)

    async def close(self) -> None:
        for direct in (True, False):
            if client := self._clients.pop((os.getpid(), direct), None):
                await client.close()


def transport_for(http_client: "httpx2.AsyncClient | None") -> Transport:
    if http_client is None:
        return DefaultTransport()
    from libfx.net.over_httpx import HttpxTransport

    return HttpxTransport(http_client)


def _choose(*, direct: bool) -> Transport:
    if _pyqwest_is_safe:
        from libfx.net.over_pyqwest import PyqwestTransport

        return PyqwestTransport(direct=direct)
    from libfx.net.over_httpx import HttpxTransport

    return HttpxTransport(direct=direct)
