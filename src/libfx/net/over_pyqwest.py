"""The usual transport: the least start-up time, and the least CPU per request."""

from collections.abc import Mapping

import pyqwest

from libfx.net.transport import TransportError

_FAILURES = (OSError, RuntimeError, pyqwest.ReadError, pyqwest.WriteError, pyqwest.RemoteProtocolError)


class _Response:
    def __init__(self, response: pyqwest.Response) -> None:
        self.status = response.status
        self._response = response
        self._body = response.content
        self._ended = False

    def header(self, name: str) -> str | None:
        return self._response.headers.get(name)

    async def read(self) -> bytes:
        try:
            while not (piece := bytes(await anext(self._body))):
                pass
            return piece
        except StopAsyncIteration:
            self._ended = True
            return b""
        except _FAILURES as error:
            raise TransportError(str(error)) from error

    async def close(self) -> None:
        if not self._ended:
            await self._response.aclose()


class PyqwestTransport:
    def __init__(self, *, direct: bool = False) -> None:
        self._direct = direct
        # Plain HTTP has a client of its own, which is spared the loading of certificates.
        self._by_tls: dict[bool, pyqwest.HTTPTransport] = {}

    async def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> _Response:
        tls = url.startswith("https:")
        try:
            if tls not in self._by_tls:
                # Only a proxy of our own turns the environment's off. This one is for the other scheme, so is unused.
                unused = pyqwest.Proxy("http://localhost", scheme="http" if tls else "https")
                self._by_tls[tls] = pyqwest.HTTPTransport(
                    proxy=unused if self._direct else None,
                    tls_include_system_certs=tls,
                    use_system_dns=True,
                    follow_redirects=False,
                    pool_max_idle_per_host=1024,
                    enable_otel=False,
                )
            request = pyqwest.Request(method, url, pyqwest.Headers(headers.items()), body)
            return _Response(await self._by_tls[tls].execute(request))
        except (*_FAILURES, ValueError) as error:  # The last is for an address that cannot be parsed.
            raise TransportError(str(error)) from error

    async def close(self) -> None:
        while self._by_tls:
            await self._by_tls.popitem()[1].aclose()
