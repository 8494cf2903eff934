"""The transport through a JavaScript host's `fetch`."""

import itertools
from binascii import a2b_base64
from collections.abc import Mapping
from typing import Any

from libfx.host_js.peer import HostError, Peer
from libfx.net.transport import TransportError


class _Exchange:
    def __init__(self, peer: Peer, number: int) -> None:
        self.status = 0
        self._headers: dict[str, str] = {}
        self._peer = peer
        self._number = number

    async def begin(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> None:
        self.status, self._headers = await self._call("fetch", method, url, dict(headers), body.decode())

    def header(self, name: str) -> str | None:
        return self._headers.get(name.lower())

    async def read(self) -> bytes:
        return a2b_base64(await self._call("fetch.read"))

    async def close(self) -> None:
        self._peer.notify("fetch.close", self._number)

    async def _call(self, name: str, *arguments: Any) -> Any:
        try:
            return await self._peer.call(name, self._number, *arguments)
        except HostError as error:
            raise TransportError(str(error)) from None


class FetchTransport:
    """A request's body is text, as that of every wire is."""

    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._numbers = itertools.count()

    async def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> _Exchange:
        exchange = _Exchange(self._peer, next(self._numbers))
        try:
            await exchange.begin(method, url, headers, body)
        except BaseException:
            await exchange.close()
            raise
        return exchange

    async def close(self) -> None:
        pass
