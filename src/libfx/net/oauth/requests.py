"""One request to a sign-in server, and what its failure means."""

import asyncio
import contextlib
from collections.abc import Mapping
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec

from libfx.core.errors import SignInError
from libfx.core.json_data import from_json, to_json
from libfx.core.masks import MASK
from libfx.core.text import one_line
from libfx.net.transport import Transport, TransportError, read_and_close

TIMEOUT_SECONDS = 30
_SECRET_FIELDS = ("code", "code_verifier", "device_code", "device_auth_id", "refresh_token", "token")
_T = TypeVar("_T")


class Refusal(SignInError):
    """The server answered, and said no. `reason` is its OAuth error code, if it gave one."""

    def __init__(self, message: str, status: int, reason: str) -> None:
        super().__init__(message, retryable=status in (408, 429) or status >= 500)
        self.status = status
        self.reason = reason


class Server:
    """A vendor's sign-in server. Its methods raise SignInError, whose text holds nothing secret that was sent."""

    def __init__(self, name: str, transport: Transport) -> None:
        self.name = name
        self._transport = transport

    async def get(self, url: str, shape: type[_T], token: str | None = None) -> _T:
        headers = {"authorization": f"Bearer {token}"} if token else {}
        return self._read(await self._send("GET", url, headers, "", [token or ""]), shape)

    async def post(self, url: str, fields: Mapping[str, str], shape: type[_T], *, as_json: bool = False) -> _T:
        return self._read(await self.tell(url, fields, as_json=as_json), shape)

    async def tell(self, url: str, fields: Mapping[str, str], *, as_json: bool = False) -> bytes:
        kind, body = ("json", to_json(fields)) if as_json else ("x-www-form-urlencoded", urlencode(fields))
        secrets = [fields.get(name, "") for name in _SECRET_FIELDS]
        return await self._send("POST", url, {"content-type": f"application/{kind}"}, body, secrets)

    async def _send(self, method: str, url: str, headers: dict[str, str], body: str, secrets: list[str]) -> bytes:
        headers |= {"accept": "application/json", "user-agent": "libfx"}
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                response = await self._transport.send(method, url, headers, body.encode())
                answer = await read_and_close(response)
        except TimeoutError:
            message = f"{self.name} sent nothing for {TIMEOUT_SECONDS} s. Try again later."
            raise SignInError(message, retryable=True) from None
        except TransportError as error:
            raise SignInError(error.explain(url.partition("?")[0]), retryable=error.retryable) from None
        if not 200 <= response.status < 300:
            raise self._refusal(response.status, answer, secrets)
        return answer

    def _read(self, answer: bytes, shape: type[_T]) -> _T:
        if _is_page(answer):
            raise SignInError(f"{self.name} answered with {_PAGE}")
        try:
            return msgspec.convert(from_json(answer), shape, strict=False)
        except ValueError as error:  # Its text names fields and types, never values.
            problem = error if isinstance(error, msgspec.ValidationError) else "it is not JSON"
            raise SignInError(f"{self.name} sent an answer that could not be read: {problem}. Try again.") from None

    def _refusal(self, status: int, answer: bytes, secrets: list[str]) -> Refusal:
        event = f"{self.name} answered HTTP {status}"
        if 300 <= status < 400:
            return Refusal(f"{event}, a redirect, which is not followed. {_PROXY}", status, "")
        if _is_page(answer):
            return Refusal(f"{event} with {_PAGE}", status, "")
        reason, description = _error_in(answer)
        said = ": ".join(filter(None, (reason, description)))
        for secret in filter(None, secrets):
            said = said.replace(secret, MASK)
        said = one_line(said, 300).rstrip(".")
        if reason in ("invalid_client", "unauthorized_client"):
            advice = "Check the client id."
        else:
            advice = "Sign in again." if status in (401, 403) else "Try again."
        return Refusal(f"{event}: {said}. {advice}" if said else f"{event}. {advice}", status, reason)


_PROXY = "Check for a proxy or a network sign-in page in between."
_PAGE = f"a web page, not an API response. {_PROXY}"


def _is_page(answer: bytes) -> bool:
    return answer.lstrip().startswith(b"<")


def _error_in(answer: bytes) -> tuple[str, str]:
    body: Any = None
    with contextlib.suppress(ValueError):
        body = from_json(answer)
    match body:
        case {"error": str(reason)}:
            return reason, str(body.get("error_description") or "")
        case {"error": dict(inner)}:
            return str(inner.get("code") or ""), str(inner.get("message") or "")
    return "", ""
