"""Opens connections, to public addresses only.

A name is looked up once, and the connection goes to an address from that answer, so no second answer can change where
it leads. A proxy is asked for a tunnel to that address too, unless the user trusts it with names.
"""

import asyncio
import socket
from base64 import b64encode
from ipaddress import ip_address
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import httpcore2
import httpx2

from fx.web.addresses import is_local_name, is_public, literal
from fx.web.errors import WebError

Stream = httpcore2.AsyncNetworkStream

_CONNECT_SECONDS = 10
_MAX_ANSWER_BYTES = 16 * 1024
_TRUST = 'If this proxy must be given names, tell the user, who can set "web_proxy_resolves".'


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


async def dial(address: str, port: int) -> Stream:
    return await httpcore2.AnyIOBackend().connect_tcp(address, port, _CONNECT_SECONDS)


class PublicNetwork(httpcore2.AsyncNetworkBackend):
    """For requests of one scheme, which decides the proxy."""

    def __init__(self, scheme: str, *, proxy_resolves: bool) -> None:
        self._scheme = scheme
        self._proxy_resolves = proxy_resolves

    async def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> Stream:
        proxies = getproxies()
        proxy = None if proxy_bypass(host) else proxies.get(self._scheme) or proxies.get("all")
        *others, last = await self._vetted(host, proxied=bool(proxy))
        for address in others:
            try:
                return await _connect(address, port, proxy)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout, WebError):
                continue
        return await _connect(last, port, proxy)

    async def _vetted(self, host: str, *, proxied: bool) -> list[str]:
        if address := literal(host):
            addresses = [str(address)]
        elif is_local_name(host):
            raise _not_public(host)
        elif proxied and self._proxy_resolves:
            return [host]
        else:
            try:
                addresses = await resolve(host)
            except (OSError, UnicodeError):
                advice = f"Check the address. {_TRUST}" if proxied else "Check the address."
                raise WebError("unreachable", f"{host} was not found.", advice) from None
        if not addresses or not all(is_public(ip_address(address)) for address in addresses):
            raise _not_public(host)
        return addresses[:4]


def _not_public(host: str) -> WebError:
    advice = "For a server of the user's own, use shell."
    return WebError("not_public", f"{host} is not on the public internet, and web_fetch goes nowhere else.", advice)


async def _connect(address: str, port: int, proxy: str | None) -> Stream:
    if not proxy:
        return await dial(address, port)
    return await _tunnel(proxy, f"[{address}]:{port}" if ":" in address else f"{address}:{port}")


async def _tunnel(proxy: str, target: str) -> Stream:
    try:
        url = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        host = url.hostname or ""
        port = url.port or {"http": 80, "https": 443}.get(url.scheme)
    except ValueError:
        host = ""
    if not host or not port or url.scheme not in ("http", "https"):  # It is not quoted: it may hold a password.
        raise WebError("proxy", "The proxy in the environment is not an http or https address.", "Tell the user.")
    lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}"]
    if url.username is not None:
        secret = b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
        lines.append(f"Proxy-Authorization: Basic {secret}")
    stream = await dial(host, port)
    try:
        if url.scheme == "https":
            stream = await stream.start_tls(httpx2.create_ssl_context(), host)
        await stream.write("\r\n".join([*lines, "", ""]).encode())
        answer = b""
        while b"\r\n\r\n" not in answer and len(answer) < _MAX_ANSWER_BYTES and (piece := await stream.read(4096)):
            answer += piece
        status = answer[9:12].decode("ascii", "replace")
        if not status.startswith("2"):
            raise WebError("proxy", f"The proxy refused a tunnel to {target} (HTTP {status or 'silence'}).", _TRUST)
    except BaseException:
        await stream.aclose()
        raise
    return stream
