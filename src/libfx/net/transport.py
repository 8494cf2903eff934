"""The little of HTTP that libfx needs, so that any client can supply it."""

import os
import sys
from collections.abc import Mapping
from typing import Protocol


class TransportError(Exception):
    """A connection could not be made, or was lost."""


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


_pyqwest_is_safe = True


def _after_fork() -> None:
    # pyqwest's threads do not survive a fork, and a child that uses it would wait on them for ever.
    global _pyqwest_is_safe
    _pyqwest_is_safe = _pyqwest_is_safe and "pyqwest" not in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class DefaultTransport:
    """Picks a client at the first request of each process."""

    def __init__(self) -> None:
        self._by_process: dict[int, Transport] = {}

    async def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        if (transport := self._by_process.get(os.getpid())) is None:
            transport = self._by_process[os.getpid()] = _choose()
        return await transport.send(method, url, headers, body)

    async def close(self) -> None:
        if transport := self._by_process.pop(os.getpid(), None):
            await transport.close()


def _choose() -> Transport:
    if _pyqwest_is_safe:
        from libfx.net.over_pyqwest import PyqwestTransport

        return PyqwestTransport()
    from libfx.net.over_httpx import HttpxTransport

    return HttpxTransport()
