"""Keeps a server on a developer's machine from other users of it, and from other sites in their browser."""

import re
import secrets
from collections.abc import Iterable

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from libfx.web.refusals import Refusal

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Guard:
    """Wraps an ASGI app, and checks each request's Host, Origin and token.

    The token comes as `Authorization: Bearer`, or for a WebSocket as `?token=`. It is never a cookie, which
    a browser would send to every port of the host. `/` and `/static/` hold no secrets, and need none.
    """

    def __init__(self, app: ASGIApp, *, token: str | None = None, hosts: Iterable[str] = ()) -> None:
        if token is not None and not re.fullmatch(r"[\w.~+/=-]{16,}", token, re.ASCII):
            raise ValueError("A token is at least 16 letters, digits or characters of _.~+/=-")
        if isinstance(hosts, str):
            raise TypeError("hosts is a list of names.")
        self.token = token or secrets.token_urlsafe(24)
        self._app = app
        self._hosts = {host.lower().strip("[]") for host in (*LOOPBACK, *hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(HTTPConnection(scope))
        if refusal is None:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await refusal.response()(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> Refusal | None:
        host = request.headers.get("host", "").lower()
        origin = request.headers.get("origin")
        # A site that points its own name at this machine still sends that name.
        if re.sub(r":\d+\Z", "", host).strip("[]") not in self._hosts:
            return Refusal(403, "FX_HOST_REFUSED", "This server does not answer to that host name. Use localhost.")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return Refusal(403, "FX_ORIGIN_REFUSED", "This server takes no requests from other sites.")
        path = request.scope["path"]
        if request.scope.get("method") in ("GET", "HEAD") and re.fullmatch(r"/|/static(/\w[\w.-]*)+", path):
            return None
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            token = request.query_params.get("token", "") if request.scope["type"] == "websocket" else ""
        if not secrets.compare_digest(token.encode(), self.token.encode()):
            message = "The token is missing or wrong. Use the link that the server printed."
            return Refusal(401, "FX_TOKEN_REFUSED", message, {"www-authenticate": "Bearer"})
        return None
