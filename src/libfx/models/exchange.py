"""One request to a provider, on any wire: its credentials, its timeout, its errors and its connection."""

import asyncio
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from libfx.core.errors import ModelError
from libfx.core.json_data import from_json
from libfx.core.text import one_line
from libfx.core.urls import parse_url
from libfx.models.access import Access
from libfx.models.credentials import Credentials, headers_of, may_go
from libfx.models.failures import http_failure
from libfx.models.provider import Provider, access_of
from libfx.models.reader import ReplyReader
from libfx.net.sse import SseParser
from libfx.net.transport import (
    MAX_BODY_BYTES,
    Response,
    StaleConnection,
    Transport,
    TransportError,
    read_all,
    read_and_close,
)

LINGER_SECONDS = 0.25
_JSON = {"accept": "application/json", "user-agent": "libfx"}
_TRY_LATER = "Try again later."
_WHERE = "A key needs https, and a sign-in goes only to its own vendor: check the base URL."
_SSE_FIELDS = (b":", b"event:", b"id:", b"retry:")


async def credentials_for(transport: Transport, provider: Provider, session_id: str) -> Credentials | None:
    """Those of a session's next request. Raises ModelError."""
    if type(access_of(provider)) is Access:  # It has them at hand, so no timer is needed.
        return await access_of(provider).current(transport, session_id)
    try:
        async with asyncio.timeout(provider.idle_timeout):
            return await access_of(provider).current(transport, session_id)
    except TimeoutError:
        message = f"The credentials for {provider.name} did not come within {provider.idle_timeout:g} s."
        raise ModelError(message, code="FX_MODEL_TIMEOUT", retryable=True) from None


class Caller(Struct, frozen=True):
    """Who makes a request: a session, with what `credentials_for` gave it for a provider."""

    transport: Transport
    provider: Provider
    session_id: str
    credentials: Credentials | None

    async def post(self, path: str, headers: Mapping[str, str], body: bytes, reader: ReplyReader) -> None:
        """Post `body`, and give `reader` the answer. Raises ModelError."""
        provider = self.provider
        response = None
        try:
            async with asyncio.timeout(provider.idle_timeout) as timer:
                response = await self.send("POST", provider.chat_url or provider.base_url + path, headers, body)
                await _stream(response, reader, timer, provider)
        except TimeoutError:
            if not reader.complete:
                message = f"{provider.name} sent nothing for {provider.idle_timeout:g} s."
                raise ModelError(message, code="FX_MODEL_TIMEOUT", retryable=True) from None
        except TransportError as error:
            if not reader.complete:
                raise _unreachable(provider, error, connected=response is not None) from None
        except ValueError as error:
            problem = one_line(access_of(provider).masks(str(error)), 200)
            message = f"{provider.name} sent a reply that could not be read: {problem}."
            raise ModelError(message, code="FX_MODEL_BAD_REPLY", retryable=True) from None
        finally:
            if response:
                await response.close()

    async def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        """A successful response. After a 401 the credentials are renewed, once."""
        transport, provider, credentials = self.transport, self.provider, self.credentials
        response = await _send_until_fresh(transport, method, url, _signed(provider, url, headers, credentials), body)
        if response.status == 200:
            return response
        answer = await read_and_close(response)
        access = access_of(provider)
        may_renew = response.status == 401
        if may_renew and credentials and (fresh := await access.renewed(transport, self.session_id, credentials)):
            response = await _send_until_fresh(transport, method, url, _signed(provider, url, headers, fresh), body)
            if response.status == 200:
                return response
            answer = await read_and_close(response)
        advice = access.advice(credentials)
        raise http_failure(provider.name, response.status, answer, response.header, access.masks, advice)


async def fetch(
    transport: Transport, provider: Provider, path: str, headers: Mapping[str, str] = {}, *, timeout: float = 20
) -> Any:
    """Get JSON with the provider's credentials. `path` follows the base URL, or is a whole URL on its server.

    Raises ModelError.
    """
    url = provider.base_url + path if path.startswith("/") else path
    if parse_url(url).origin != parse_url(provider.base_url).origin:
        raise ValueError(f"The credentials of {provider.name} go to no other server.")
    try:
        async with asyncio.timeout(timeout):
            caller = Caller(transport, provider, "", await access_of(provider).current(transport, ""))
            response = await caller.send("GET", url, _JSON | dict(headers), b"")
            body = await read_and_close(response)
    except TimeoutError:
        message = f"{provider.name} sent nothing for {timeout:g} s. {_TRY_LATER}"
        raise ModelError(message, code="FX_MODEL_TIMEOUT", retryable=True) from None
    except TransportError as error:
        raise _unreachable(provider, error, connected=False) from None
    try:
        return from_json(body)
    except ValueError:
        raise http_failure(provider.name, response.status, body, response.header, access_of(provider).masks) from None


def _signed(
    provider: Provider, url: str, headers: Mapping[str, str], credentials: Credentials | None
) -> Mapping[str, str]:
    if not credentials:
        return headers
    if not may_go(credentials, url):
        raise ModelError(f"The credentials of {provider.name} are not sent to {url}. {_WHERE}", code="FX_MODEL_AUTH")
    return {**headers, **headers_of(credentials, provider.protocol, provider.dialect)}


async def _send_until_fresh(
    transport: Transport, method: str, url: str, headers: Mapping[str, str], body: bytes
) -> Response:
    """llama.cpp offers to keep a connection, and closes it after a stream. Asking a model twice is harmless."""
    while True:
        try:
            return await transport.send(method, url, headers, body)
        except StaleConnection:
            continue


async def _stream(response: Response, reader: ReplyReader, timer: asyncio.Timeout, provider: Provider) -> None:
    parser = SseParser()
    now = asyncio.get_running_loop().time
    unparsed: bytearray | None = bytearray()  # Kept until the first event, in case none comes.
    while not reader.done:
        deadline = now() + provider.idle_timeout
        if deadline - (timer.when() or 0) > provider.idle_timeout / 100:
            timer.reschedule(deadline)  # Not for every piece: a new timer costs as much as parsing one.
        piece = await response.read()
        for name, data in parser.feed(piece) if piece else parser.finish():
            unparsed = None
            reader.event(name, data)
        if not piece:
            break
        if unparsed is not None and len(unparsed) < MAX_BODY_BYTES:
            unparsed += piece
    if reader.done and not getattr(response, "exhausted", False):
        timer.reschedule(now() + LINGER_SECONDS)
        await read_all(response)  # Only a body that was read to its end leaves the connection reusable.
    if unparsed and (body := bytes(unparsed.strip())) and not body.startswith(_SSE_FIELDS):
        if body.startswith((b"{", b"[")):
            reader.whole(body)
        if not reader.done:
            raise http_failure(provider.name, response.status, body, response.header, access_of(provider).masks)


def _unreachable(provider: Provider, error: TransportError, *, connected: bool) -> ModelError:
    lost = f"The connection to {provider.name} was lost: {error.cause}."
    message = lost if connected else error.explain(provider.base_url)
    return ModelError(message, code="FX_MODEL_UNREACHABLE", retryable=error.retryable)
