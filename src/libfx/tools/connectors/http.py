"""A connector whose operations are HTTP requests."""

import asyncio
import os
import re
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, Any

from libfx.core.json_data import from_json
from libfx.core.masks import Masks
from libfx.core.text import one_line
from libfx.core.urls import parse_url
from libfx.net.transport import NotSent, Response, TransportError, is_loopback, transport_for
from libfx.tools.connectors.connector import Connector, ConnectorResult, ConnectorRetry
from libfx.tools.connectors.documents import Json, Source, fault, opened
from libfx.tools.connectors.manifest import (
    DEFECT,
    FRAMING,
    HEADER_NAME,
    OK,
    REDIRECTED,
    REFUSED,
    UNCERTAIN,
    Route,
    read_manifest,
)
from libfx.tools.connectors.requests import request_for
from libfx.tools.tool import ToolContext

if TYPE_CHECKING:
    import httpx2

KEPT_BYTES = 1024 * 1024
_DEFAULT_BRANCHES = {"2XX": OK, "3XX": REDIRECTED, "408": UNCERTAIN, "499": UNCERTAIN, "4XX": REFUSED}
_TRANSIENT_STATUSES = 408, 502, 503, 504


class HttpConnector(Connector):
    """`base_url` and `headers` are laid over the manifest's. In those of the manifest, `${NAME}` is a variable."""

    def __init__(
        self,
        manifest: Source,
        *,
        base_url: str | None = None,
        headers: Mapping[str, str] | None = None,
        http_client: "httpx2.AsyncClient | None" = None,
    ) -> None:
        with opened(manifest, "manifest") as data:
            self._manifest = read_manifest(data)
            for name, operation in self._manifest.operations.items():
                if operation.http is None:
                    raise fault(f"operations.{name}.http", "it is missing")
            self._masks = Masks()
            self._client = http_client
            server = self._manifest.http
            given = {name.lower(): value for name, value in (headers or {}).items()}
            self._headers = self._merged_headers(server.headers, given)
            base_url = base_url or _expanded(server.base_url, "http.baseUrl")
            self._base_url = _address(base_url, has_headers=bool(self._headers))

    def check(self, operation: str, input: Json) -> None:
        request_for(self._route(operation), input)

    async def call(self, operation: str, input: Json, ctx: ToolContext) -> ConnectorResult | ConnectorRetry:
        route = self._route(operation)
        is_mutation = self._manifest.operations[operation].kind == "mutation"
        target, headers, body = request_for(route, input)
        headers = {"accept": "application/json, */*;q=0.5"} | headers | self._headers
        if is_mutation:
            headers["idempotency-key"] = ctx.execution_id
        # On a reused connection, a server's idle close looks like a lost answer. So each call makes its own.
        transport = transport_for(self._client)
        seconds = self._manifest.http.timeout_seconds
        try:
            async with AsyncExitStack() as stack, asyncio.timeout(seconds):
                stack.push_async_callback(transport.close)
                response = await transport.send(route.method, self._base_url + target, headers, body)
                stack.push_async_callback(response.close)
                return await self._answer(route, response, is_mutation=is_mutation)
        except NotSent as error:
            return ConnectorRetry(self._masks(error.explain(parse_url(self._base_url).origin)), "notSent")
        except TransportError as error:
            problem = f"The connection was lost before the whole answer came ({self._masks(error.cause)})"
        except TimeoutError:
            problem = f"No whole answer came in {seconds:g} s"
        return ConnectorResult(UNCERTAIN, problem, may_have_dispatched=True) if is_mutation else ConnectorRetry(problem)

    async def _answer(self, route: Route, response: Response, *, is_mutation: bool) -> ConnectorResult | ConnectorRetry:
        status = response.status
        output, size = (None, 0) if route.method == "HEAD" else await self._read(response)
        keys = str(status), f"{status // 100}XX"
        may_retry = status == 429 or (status in _TRANSIENT_STATUSES and not is_mutation)
        if may_retry and route.statuses.keys().isdisjoint(keys):
            after = response.header("retry-after") or ""
            reason = one_line(f"It answered HTTP {status}: {output}" if output else f"It answered HTTP {status}", 500)
            delay = float(after) if re.fullmatch(r"[0-9]{1,6}", after) else None
            return ConnectorRetry(reason, "canResend" if status == 429 else None, delay)
        branch = next(
            (known[key] for key in keys for known in (route.statuses, _DEFAULT_BRANCHES) if key in known), DEFECT
        )
        if status >= 300:
            return ConnectorResult(branch, {"status": status, "body": output})
        return ConnectorResult(branch, output, output_bytes=size if size > KEPT_BYTES else None)

    async def _read(self, response: Response) -> tuple[Any, int]:
        """The body, or its start, and its whole size."""
        kept = bytearray()
        size = 0
        try:
            while piece := await response.read():
                kept += piece[: KEPT_BYTES - len(kept)]
                size += len(piece)
        except TransportError:
            if response.status < 300:  # Any other status says enough without it.
                raise
        kind = response.header("content-type") or ""
        if "json" in kind.lower():
            with suppress(ValueError):
                return self._masks.within(from_json(bytes(kept))), size
        text = kept.decode(errors="replace")
        if charset := re.search(r'charset="?([\w-]+)', kind):
            with suppress(LookupError, ValueError):
                text = kept.decode(charset[1], "replace")
        if "\0" in text:
            return f"[{size} bytes of {one_line(kind, 80) or 'data'}, which are not text]", 0
        return self._masks(text) or None, size

    def _route(self, operation: str) -> Route:
        route = self._manifest.operations[operation].http
        assert route, "it was checked at the start"
        return route

    def _merged_headers(self, written: dict[str, str], given: dict[str, str]) -> dict[str, str]:
        """A service may quote a credential in an error, so what came from a variable or from code is masked."""
        headers = {
            name.lower(): _expanded(value, f"http.headers.{name}")
            for name, value in written.items()
            if name.lower() not in given
        }
        public = {value for value in written.values() if "${" not in value}
        headers |= given
        for name, value in headers.items():
            if name in FRAMING or not HEADER_NAME.fullmatch(name):
                raise fault(f"http.headers.{name}", "this header cannot be set")
            if not (isinstance(value, str) and value.isascii() and value.isprintable()):
                raise fault(f"http.headers.{name}", "its value must be one line of ASCII")
            if value not in public or re.search("auth|key|token|secret|cookie", name):
                self._masks.add(value, value.rpartition(" ")[2])
        return headers


def _expanded(text: str, field: str) -> str:
    def value(found: re.Match[str]) -> str:
        if not (value := os.environ.get(found[1], "").strip()):
            raise fault(field, f"it needs the variable {found[1]}, which is not set")
        return value

    return re.sub(r"\$\{(\w+)\}", value, text)


def _address(url: str, *, has_headers: bool) -> str:
    try:
        parts = parse_url(url) if re.fullmatch(r"https?://[^\s?#@{}]+", url) else None
    except ValueError:
        parts = None
    if not (parts and parts.hostname):
        raise fault("http.baseUrl", "give an address such as https://example.com/v1, with no query or password")
    if parts.scheme == "http" and has_headers and not is_loopback(url):
        raise fault("http.baseUrl", "it must be https, since its headers may hold a credential")
    return url.rstrip("/")
