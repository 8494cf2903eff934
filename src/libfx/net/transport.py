"""The little of HTTP that libfx needs, so that any client can supply it."""

import asyncio
import functools
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

from libfx.core.text import one_line
from libfx.core.urls import parse_url

if TYPE_CHECKING:
    import httpx2

MAX_BODY_BYTES = 8 * 1024 * 1024
_UNTRUSTED = "certificate"
_NOT_TLS = "wrong version number|record layer failure"


class TransportError(Exception):
    """A connection could not be made, or was lost."""

    @property
    def cause(self) -> str:
        return one_line(re.sub(r"^\[SSL: \w+\] | \(_ssl\.c:\d+\)$", "", str(self)), 200).rstrip(".")

    @property
    def retryable(self) -> bool:
        return not re.search(f"{_UNTRUSTED}|{_NOT_TLS}", self.cause, re.IGNORECASE)

    def explain(self, url: str) -> str:
        """Why `url` could not be reached, and what to do."""
        if re.search(_UNTRUSTED, self.cause, re.IGNORECASE):
            return f"Could not trust {url}: {self.cause}. For a private authority, set SSL_CERT_FILE."
        if re.search(_NOT_TLS, self.cause, re.IGNORECASE):
            return f"Could not reach {url}: it does not answer in TLS. Check the port, and whether it wants http."
        if proxy := proxy_variable(url):
            return f"Could not reach {url}: {self.cause}. Check the address, and the proxy in {proxy}."
        return f"Could not reach {url}: {self.cause}. Check the address, and that its server is running."


class NotSent(TransportError):
    """It failed before any of the request had left."""


class StaleConnection(TransportError):
    """A connection that was kept from an earlier request closed with no answer. It is not kept again."""


class Response(Protocol):
    """It may also have `exhausted`, which is true once `read` has nothing more to give."""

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
    """A body, up to a bound. Raises TransportError if it is cut, unless its status says enough without it."""
    body = bytearray()
    try:
        while len(body) < MAX_BODY_BYTES and (piece := await response.read()):
            body += piece
    except TransportError:
        if response.status == 200:
            raise
    return bytes(body)


async def read_and_close(response: Response) -> bytes:
    try:
        return await read_all(response)
    finally:
        await response.close()


@functools.lru_cache(64)
def is_loopback(url: str) -> bool:
    try:
        if (host := parse_url(url).hostname) in ("localhost", "127.0.0.1"):
            return True
        from ipaddress import ip_address

        return ip_address(host).is_loopback
    except ValueError:
        return False


def proxy_variable(url: str) -> str | None:
    """The variable that names a proxy for this address, if one does. Its client heeds NO_PROXY.

    Loopback has none: that names another machine to a proxy, and a key that is sent there over plain HTTP must
    not leave this one.
    """
    scheme = url.partition(":")[0]
    names = (f"{scheme}_proxy", f"{scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
    return None if is_loopback(url) else next(filter(os.environ.get, names), None)


class DefaultTransport:
    """Picks a client for each request. A connection serves only the process and the event loop that made it."""

    def __init__(self) -> None:
        self._clients: dict[tuple[int, asyncio.AbstractEventLoop, bool], Transport] = {}

    async def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        proxied = proxy_variable(url) is not None
        key = os.getpid(), asyncio.get_running_loop(), proxied
        if (client := self._clients.get(key)) is None:
            self._clients = {key: client for key, client in self._clients.items() if not key[1].is_closed()}
            client = self._clients[key] = _choose(proxied=proxied)
        return await client.send(method, url, headers, body)

    async def close(self) -> None:
        for proxied in (True, False):
            if client := self._clients.pop((os.getpid(), asyncio.get_running_loop(), proxied), None):
                await client.close()


def transport_for(http_client: "httpx2.AsyncClient | None") -> Transport:
    if http_client is None:
        return DefaultTransport()
    from libfx.net.over_httpx import HttpxTransport

    return HttpxTransport(http_client)


def _choose(*, proxied: bool) -> Transport:
    if not proxied:
        from libfx.net.direct import DirectTransport

        return DirectTransport()
    from libfx.net.over_httpx import HttpxTransport

    return HttpxTransport()
