"""A transport that reports its requests as diagnostics."""

from collections.abc import Mapping

from libfx.engine.observer import Observer
from libfx.net.transport import Response, Transport


class ObservedTransport:
    """Reports each request, without its headers or its body."""

    def __init__(self, transport: Transport, observer: Observer) -> None:
        self._transport = transport
        self._observer = observer

    async def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        self._observer.event("transport.start", method=method, url=url, bytes=len(body))
        try:
            response = await self._transport.send(method, url, headers, body)
        except Exception as error:
            self._observer.event("transport.error", url=url, error=error)
            raise
        self._observer.event("transport.response", url=url, status=response.status)
        return _ObservedResponse(response, url, self._observer)

    async def close(self) -> None:
        await self._transport.close()


class _ObservedResponse:
    def __init__(self, response: Response, url: str, observer: Observer) -> None:
        self.status = response.status
        self._response = response
        self._url = url
        self._observer = observer

    def header(self, name: str) -> str | None:
        return self._response.header(name)

    async def read(self) -> bytes:
        try:
            piece = await self._response.read()
        except Exception as error:
            self._observer.event("transport.error", url=self._url, error=error)
            raise
        if piece:
            self._observer.event("transport.activity", url=self._url, bytes=len(piece))
        return piece

    async def close(self) -> None:
        await self._response.close()
