"""A framework's error as a ModelError, so that it is retried, compacted for and explained as libfx's own are."""

from collections.abc import Iterator
from typing import Any

from libfx.core.errors import FxError, ModelError
from libfx.core.json_data import to_json
from libfx.core.text import one_line
from libfx.models.failures import http_failure, stream_failure
from libfx.tools.callbacks import describe_error

_CONNECTION_ERRORS = {"APIConnectionError", "TransportError", "ConnectionError", "ClientConnectionError"}
_MAX_CAUSES = 10


def failure_of(framework: str, error: Exception) -> FxError:
    """Frameworks wrap their clients' errors, and those clients share no base class, so this goes by shape."""
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, FxError):
            return cause
    for cause in reversed(causes):
        response = getattr(cause, "response", None)
        status = getattr(cause, "status_code", None) or getattr(cause, "code", None)
        if isinstance(status, int) and 300 <= status < 600:
            headers = getattr(response, "headers", None) or getattr(cause, "headers", None) or {}
            return http_failure("The provider", status, to_json(_body(cause)).encode(), headers.get, str)
    for cause in causes:
        kinds = {kind.__name__ for kind in type(cause).__mro__}
        if kinds & _CONNECTION_ERRORS:
            message = f"The connection to the provider failed: {one_line(describe_error(causes[-1]), 200)}."
            return ModelError(message, code="FX_MODEL_UNREACHABLE", retryable=True)
        if "APIError" in kinds:
            return stream_failure("The provider", _body(cause), str)
    return ModelError(f"{framework} raised {describe_error(error)}.", code="FX_ADAPTER_FAILED")


def _body(error: BaseException) -> Any:
    body = getattr(error, "body", None) or getattr(error, "details", None)
    return body if isinstance(body, dict | list | str) else str(error)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(_MAX_CAUSES):
        if error is None:
            return
        yield error
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__
