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


class Reader(Protocol):
    """A wire's parser. Its methods raise ValueError at what they cannot read."""

    done: bool
    """The terminal event has come."""

    def event(self, name: bytes, data: bytes) -> None: ...

    def whole(self, body: bytes) -> None:
        """Read the answer of a server that did not stream."""


async def exchange(
    transport: Transport, provider: Provider, path: str, headers: Mapping[str, str], body: bytes, reader: Reader
) -> None:
    """Post `body`, and give `reader` the answer. Raises ModelError."""
    who, response = provider.name, None
    try:
        async with asyncio.timeout(provider.idle_timeout) as timer:
            response = await transport.send("POST", provider.base_url + path, headers, body)
            if response.status != 200:
                raise http_failure(who, response.status, await read_all(response), response.header)
            await _stream(response, reader, timer, provider)
    except TimeoutError:
        if not reader.done:
            message = f"{who} sent nothing for {provider.idle_timeout:g} s."
            raise ModelError(message, code="FX_MODEL_TIMEOUT", retryable=True) from None
    except TransportError as error:
        if not reader.done:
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
        piece = await response.read()
        for name, data in parser.feed(piece) if piece else parser.finish():
            unparsed = None
            reader.event(name, data)
        if not piece:
            break
        if unparsed is not None and len(unparsed) < MAX_BODY_BYTES:
            unparsed += piece
        timer.reschedule(now() + (LINGER_SECONDS if reader.done else provider.idle_timeout))
    else:
        await read_all(response)  # Only a body that was read to its end leaves the connection reusable.
    if unparsed and (start := bytes(unparsed.lstrip()[:1])) in (b"<", b"{", b"["):
        if start == b"<":
            raise http_failure(provider.name, response.status, bytes(unparsed), response.header)
        reader.whole(bytes(unparsed))


def _unreachable(provider: Provider, error: TransportError, *, connected: bool) -> ModelError:
    cause = one_line(str(error).rpartition("): ")[2].rpartition("error: ")[2], 200)
    if connected:
        message = f"The connection to {provider.name} was lost: {cause}."
    else:
        message = f"Could not reach {provider.base_url}: {cause}. Check the address, and that its server is running."
    return ModelError(message, code="FX_MODEL_UNREACHABLE", retryable="certificate" not in cause.lower())
