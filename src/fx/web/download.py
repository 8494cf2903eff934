"""One request for one address, with no cookies and no credentials."""

import asyncio
import zlib

import httpcore2
import httpx2
from msgspec import Struct

from fx import __version__
from fx.web.errors import WebError
from fx.web.network import PublicNetwork
from libfx.host import one_line

MAX_BYTES = 10 << 20
HOP_SECONDS = 60

_HEADERS = {
    "User-Agent": f"libfx/{__version__}",
    "Accept": "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5",
    "Accept-Encoding": "gzip",
}
_FAILURES = (OSError, httpcore2.NetworkError, httpcore2.ProtocolError, httpcore2.TimeoutException)
_ELSEWHERE = "To download it, use shell."


class Download(Struct, frozen=True):
    status: int
    headers: httpx2.Headers
    body: bytes = b""
    """Read only if the request succeeded."""


async def download(address: str, *, proxy_resolves: bool) -> Download:
    """`address` is normalized. Raises WebError."""
    url = httpx2.URL(address)
    target = httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
    tls = await asyncio.to_thread(httpx2.create_ssl_context) if url.scheme == "https" else None
    network = PublicNetwork(url.scheme, proxy_resolves=proxy_resolves)
    try:
        async with (
            asyncio.timeout(HOP_SECONDS),
            httpcore2.AsyncConnectionPool(tls, network_backend=network) as pool,
            pool.stream("GET", target, headers=[("Host", url.netloc.decode()), *_HEADERS.items()]) as response,
        ):
            headers = httpx2.Headers(response.headers)
            body = await _read(response, headers) if 200 <= response.status < 300 else b""
    except TimeoutError:
        raise WebError("timeout", f"{url.host} did not answer within {HOP_SECONDS} s.") from None
    except _FAILURES as error:
        cause = one_line(str(error), 200).rstrip(".") or type(error).__name__
        raise WebError("unreachable", f"Could not read from {url.host}: {cause}.") from None
    return Download(response.status, headers, _unpacked(body, headers.get("content-encoding", "").lower()))


async def _read(response: httpcore2.Response, headers: httpx2.Headers) -> bytes:
    _check_size(int(headers.get("content-length", "0").partition(",")[0]))
    body = bytearray()
    async for piece in response.aiter_stream():
        body += piece
        _check_size(len(body))
    return bytes(body)


def _unpacked(body: bytes, encoding: str) -> bytes:
    if encoding in ("", "identity") or not body:
        return body
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # Either of gzip and deflate.
    try:
        body = unpacker.decompress(body, MAX_BYTES + 1)
        _check_size(len(body))
    except zlib.error:
        body = b""
    if not unpacker.eof:
        raise WebError("unreadable", "The page is damaged, or compressed in a way that was not asked for.", _ELSEWHERE)
    return body


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise WebError("too_large", f"The page is larger than {MAX_BYTES >> 20} MiB.", _ELSEWHERE)
