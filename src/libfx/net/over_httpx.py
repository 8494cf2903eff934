"""The transport for a host's own httpx2 client, and for going through a proxy."""

from collections.abc import Mapping

import httpx2

from libfx.net.transport import NotSent, TransportError

_BEFORE_SENDING = httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.InvalidURL


class _Response:
    def __init__(self, response: httpx2.Response) -> None:
        self.status = response.status_code
        self._response = response
        self._body = response.aiter_bytes()

    def header(self, name: str) -> str | None:
        value: str | None = self._response.headers.get(name)
        return value

    async def read(self) -> bytes:
        try:
            return await anext(self._body, b"")
        except httpx2.HTTPError as error:
            raise TransportError(str(error) or type(error).__name__) from error

    async def close(self) -> None:
        await self._response.aclose()


class HttpxTransport:
    """A client that was given is never closed. Its own timeout and redirect settings do not apply."""

    def __init__(self, client: httpx2.AsyncClient | None = None) -> None:
        try:
            self._client = client or httpx2.AsyncClient(limits=httpx2.Limits(max_connections=None))
        except (ValueError, ImportError, OSError, httpx2.InvalidURL) as error:
            # Its message may quote the proxy's address, password and all.
            raise NotSent(f"the proxy or SSL_CERT_FILE cannot be used ({type(error).__name__})") from None
        self._owned = client is None

    async def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> _Response:
        # The caller times the silences of a stream itself.
        timeout = httpx2.Timeout(None, connect=30)
        try:
            request = self._client.build_request(method, url, headers=headers, content=body, timeout=timeout)
            return _Response(await self._client.send(request, stream=True, follow_redirects=False))
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            kind = NotSent if isinstance(error, _BEFORE_SENDING) else TransportError
            raise kind(str(error) or type(error).__name__) from error

    async def close(self) -> None:
        if self._owned:
            await self._client.aclose()
