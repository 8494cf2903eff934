"""How a request is turned down: a status, and JSON with a stable code."""

import contextlib
import logging
from collections.abc import Iterator, Mapping

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from libfx.core.errors import FxError
from libfx.core.text import well_formed

_CALLERS_FAULT = {
    "FX_SESSION_ID_INVALID": 400,
    "FX_FORBIDDEN": 403,
    "FX_SESSION_NOT_FOUND": 404,
    "FX_MESSAGE_ID_IN_USE": 409,
    "FX_SESSION_FAILED": 409,
    "FX_INPUT_TOO_LARGE": 413,
}
_LASTING = ("FX_JOURNAL_INVALID", "FX_JOURNAL_VERSION")


class Refusal(FxError):
    def __init__(self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message, code=code)
        self.status = status
        self._headers = headers

    @property
    def body(self) -> dict[str, dict[str, str]]:
        return {"error": {"code": self.code, "message": well_formed(str(self))}}

    def response(self) -> Response:
        return JSONResponse(self.body, self.status, self._headers)


def bad_request(message: str) -> Refusal:
    return Refusal(400, "FX_BAD_REQUEST", message)


@contextlib.contextmanager
def as_bad_request() -> Iterator[None]:
    """Around a call whose arguments are the client's."""
    try:
        yield
    except ValueError as error:
        raise bad_request(str(error)) from None


def refusal_for(error: Exception) -> Refusal:
    """What is not the caller's fault is only logged, since its message may name files and hosts."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, HTTPException):
        return Refusal(error.status_code, "FX_REFUSED", str(error.detail), error.headers)
    code = error.code if isinstance(error, FxError) else FxError.code
    if code in _CALLERS_FAULT:
        return Refusal(_CALLERS_FAULT[code], code, str(error))
    expected = isinstance(error, FxError)
    logging.getLogger("libfx").error("A web request failed: %s", error, exc_info=None if expected else error)
    if code in _LASTING or not expected:
        return Refusal(500, code, "The request failed. The server's log says why.")
    message = "The agent or its store is not available. Try again, with the same message id."
    return Refusal(503, code, message, {"retry-after": "1"})
