"""Reads a provider's failure: what caused it, whether another try can help, and what to do next."""

import contextlib
import re
import time
from collections.abc import Callable
from typing import Any

from libfx.core.errors import ModelError
from libfx.core.text import from_json, one_line, to_json

_SPENT = (
    r"insufficient_quota|credit_balance_exhausted|_spend_limit_exceeded|usage_limit_reached|usage_not_included"
    r"|subscription_sharing_usage_limit_exceeded|billing_error"
)
_OVERFLOW = (
    r"context_length_exceeded|exceeds the context (window|length)|maximum context length|prompt (is )?too long"
    r"|request_too_large|input token count.{0,80}exceeds the maximum|maximum prompt length is"
    r"|exceeds the available context size|greater than the context length"
)
_ADVICE = {
    r"enable-auto-tool-choice|tool-call-parser": "Start vLLM with --enable-auto-tool-choice --tool-call-parser.",
    r"tools.*reasoning_effort|reasoning_effort.*tools": "On this protocol the model needs the effort 'none'.",
    r"not support tools": "Choose a model that can call tools.",
}
OVERFLOW_ADVICE = "The conversation does not fit the model's context: start a new session, or use a larger model."

Header = Callable[[str], str | None]


class Rejected(ModelError):
    """The provider would not take the request as it was written. `body` is its answer in lower case."""

    def __init__(self, message: str, body: str) -> None:
        super().__init__(message, code="FX_MODEL_REJECTED")
        self.body = body


def http_failure(who: str, status: int, body: bytes, header: Header) -> ModelError:
    try:
        error = from_json(body)
    except ValueError:
        text = body.decode(errors="replace")
        error = "a web page, not an API response" if text.lstrip().startswith("<") else text
    failure = _classify(f"{who} answered HTTP {status}", status, error)
    if failure.code != "FX_MODEL_QUOTA" and (told := header("x-should-retry")) in ("true", "false"):
        failure.retryable = told == "true"
    failure.retry_after = _retry_after(header)
    return failure


def stream_failure(who: str, error: Any) -> ModelError:
    """An error inside a successful response, classified by the status that it holds, if it has one."""
    fields = error if isinstance(error, dict) else {}
    statuses = (str(fields.get(key)) for key in ("status_code", "code", "status"))
    fallback = 400 if fields.get("type") == "invalid_request_error" else 500
    status = next((int(text) for text in statuses if re.fullmatch(r"[45][0-9][0-9]", text)), fallback)
    return _classify(f"{who} reported an error", status, error)


def _classify(event: str, status: int, error: Any) -> ModelError:
    said = one_line(_message(error), 400).rstrip(".")
    what = f"{event}: {said}." if said else f"{event}."
    body = to_json(error).lower()
    if status == 402 or re.search(_SPENT, body):
        return ModelError(
            f"{what} The account's quota is spent: add credit, or change provider.", code="FX_MODEL_QUOTA"
        )
    if status == 429 or "rate limit" in body:
        return ModelError(what, code="FX_MODEL_RATE_LIMITED", retryable=True)
    if status == 413 or re.search(_OVERFLOW, body):
        return ModelError(f"{what} {OVERFLOW_ADVICE}", code="FX_MODEL_CONTEXT_OVERFLOW")
    if status in (401, 403):
        return ModelError(f"{what} Check the API key.", code="FX_MODEL_AUTH")
    if status in (408, 409) or status >= 500:
        return ModelError(what, code="FX_MODEL_UNAVAILABLE", retryable=True)
    if status in (404, 405) or status < 400:
        advice = "Check the model's id, and the base URL, which usually ends in /v1."
        return ModelError(f"{what} {advice}", code="FX_MODEL_NOT_FOUND")
    advice = next((f" {advice}" for pattern, advice in _ADVICE.items() if re.search(pattern, body)), "")
    return Rejected(what + advice, body)


def _message(error: Any) -> str:
    match error:
        case str():
            return error
        case [first, *_]:
            return _message(first)
        case dict() if inner := error.get("error") or error.get("message") or error.get("detail"):
            return _message(inner)
    return to_json(error) if error else ""


def _retry_after(header: Header) -> float | None:
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with contextlib.suppress(ValueError):
            if (seconds := float(header(name) or "") * scale) >= 0:
                return seconds
    if date := header("retry-after"):
        from email.utils import parsedate_to_datetime

        with contextlib.suppress(ValueError, OverflowError):
            return max(parsedate_to_datetime(date).timestamp() - time.time(), 0.0)
    return None
