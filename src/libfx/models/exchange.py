"""One streamed request to a provider, on any wire: its timeout, its errors and its connection."""

import asyncio
import contextlib
from collections.abc import Mapping
from typing import Protocol

from libfx.core.errors import ModelError
from libfx.core.text import one_line
from libfx.models.failures import http_failure
from libfx.models.provider import Provider
from libfx.net.sse import SseParser
from libfx.net.transport import Response, Transport, TransportError

MAX_BODY_BYTES = 8 * 1024 * 1024
LINGER_SECONDS = 0.25
_SSE_FIELDS = (b":", b"event:", b"id:", b"retry:")


class Reader(Protocol):
    """A wire's parser. Its methods raise ValueError at what they cannot read."""

    done: bool
    """The terminal event has come."""

    @property
    def complete(self) -> bool:
        """The reply is whole, even if the stream should break before it is `done`."""

    def event(self, name: bytes, data: bytes) -> None: ...

    def whole(self, body: bytes) -> None:
        """Read the answer of a server that did not stream. It stays not `done` if that was no reply."""


async def exchange(
    transport: Transport, provider: Provider, path: str, headers: Mapping[str, str], body: bytes, reader: Reader
) -> None:
    """Post `body`, and give `reader` the answer. Raises ModelError."""
    who, response = provider.name, None
    try:
        async with asyncio.timeout(provider.idle_timeout) as timer:
            response = await transport.send("POST", provider.base_url + path, headers, body)
            if response.status != 200:
                raise http_failure(who, response.status, await read_all(response), response.header, provider.redact)
            await _stream(response, reader, timer, provider)
    except TimeoutError:
        if not reader.complete:
            message = f"{who} sent nothing for {provider.idle_timeout:g} s."
            raise ModelError(message, code="FX_MODEL_TIMEOUT", retryable=True) from None
    except TransportError as error:
        if not reader.complete:
            raise _unreachable(provider, error, connected=response is not None) from None
    except ValueError as error:
        message = f"{who} sent a reply that could not be read: {one_line(str(error), 200)}."
        raise ModelError(message, code="FX_MODEL_BAD_REPLY", retryable=True) from None
    finally:
        if response:
            await response.close()


async def read_all(response: Response) -> bytes:
    """As much of a body as comes, up to a bound."""
    body = bytearray()
    with contextlib.suppress(TransportError):
        while len(body) < MAX_BODY_BYTES and (piece := await response.read()):
            body += piece
    return bytes(body)


async def _stream(response: Response, reader: Reader, timer: asyncio.Timeout, provider: Provider) -> None:
    parser, now = SseParser(), asyncio.get_running_loop().time
    unparsed: bytearray | None = bytearray()  # Kept until the first event, in case none comes.
    while not reader.done:
        timer.reschedule(now() + provider.idle_timeout)
        piece = await response.read()
        for name, data in parser.feed(piece) if piece else parser.finish():
            unparsed = None
            reader.event(name, data)
        if not piece:
            break
        if unparsed is not None and len(unparsed) < MAX_BODY_BYTES:
            unparsed += piece
    else:
        timer.reschedule(now() + LINGER_SECONDS)
        await read_all(response)  # Only a body that was read to its end leaves the connection reusable.
    if unparsed and (body := bytes(unparsed.strip())) and not body.startswith(_SSE_FIELDS):
        if body.startswith((b"{", b"[")):
            reader.whole(body)
        if not reader.done:
            raise http_failure(provider.name, response.status, body, response.header, provider.redact)


def _unreachable(provider: Provider, error: TransportError, *, connected: bool) -> ModelError:
    cause = one_line(str(error).rpartition("): ")[2].rpartition("error: ")[2], 200)
    untrusted = "certificate" in cause.lower()
    if connected:
        message = f"The connection to {provider.name} was lost: {cause}."
    elif untrusted:
        message = f"Could not trust {provider.base_url}: {cause}. For a private authority, set SSL_CERT_FILE."
    else:
        message = f"Could not reach {provider.base_url}: {cause}. Check the address, and that its server is running."
    return ModelError(message, code="FX_MODEL_UNREACHABLE", retryable=not untrusted)
