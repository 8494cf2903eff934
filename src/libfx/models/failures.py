"""Reads a provider's failure: what caused it, whether another try can help, and what to do next."""

import contextlib
import math
import re
import time
from collections.abc import Callable
from typing import Any

from libfx.core.errors import CONTEXT_OVERFLOW, ModelError
from libfx.core.json_data import from_json, to_json
from libfx.core.text import one_line

_SPENT = (
    r"insufficient_quota|credit_balance_exhausted|_spend_limit_exceeded|usage_limit_reached|usage_not_included"
    r"|subscription_sharing_usage_limit_exceeded|billing_error|insufficient_funds|credit balance is too low"
    r"|used all available credits"
)
# Some providers answer these with a plain 400.
_WRONG_KEY = r"api_key_invalid|api key not valid|(incorrect|invalid) api key"
_NO_SUCH_MODEL = r"model.not.found|not a valid model|(invalid|unknown) model\b|model is not supported when"
# OpenRouter answers these with a 404, and llama.cpp and Ollama with a 500.
_UNFIT = r"image input|failed to (load|decode|process).{0,20}image|requires --jinja|support tool use"
_OVERFLOW = (
    r"context_length_exceeded|exceeds the context (window|length)|maximum context length|prompt (is )?too long"
    r"|input token count.{0,80}exceeds the maximum|maximum prompt length is"
    r"|exceed context limit|exceeds the available context size|greater than the context length"
)
_STATUS_OF = {
    "invalid_api_key": 401,
    "authentication_error": 401,
    "permission_error": 403,
    "model_not_found": 404,
    "not_found_error": 404,
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "invalid_request_error": 400,
    "invalid_encrypted_content": 400,
    "invalid_image": 400,
    "invalid_prompt": 400,
}
_ADVICE = {
    r"enable-auto-tool-choice|tool-call-parser": "Start vLLM with --enable-auto-tool-choice --tool-call-parser.",
    r"tools.*reasoning_effort|reasoning_effort.*tools": "On this protocol the model needs the effort 'none'.",
    r"--jinja": "Start llama-server with --jinja.",
    r"not support tools|support tool use": "Choose a model that can call tools.",
}
_CHECK_KEY = "Check the API key."
_CHECK_PROXY = "Check the base URL, and any proxy or network sign-in page in between."
_PAGE = "a web page, not an API response"
OVERFLOW_ADVICE = "The conversation does not fit the model's context: start a new session, or use a larger model."

Header = Callable[[str], str | None]
Redact = Callable[[str], str]
"""Masks a key. It is applied before a message is shortened, which could leave half of one."""


class Rejected(ModelError):
    """The provider would not take the request as it was written. `body` is its answer in lower case."""

    def __init__(self, message: str, body: str, code: str = "FX_MODEL_REJECTED") -> None:
        super().__init__(message, code=code)
        self.body = body


class TooLarge(Rejected):
    """In bytes. It is an overflow, unless leaving images out helps."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "", CONTEXT_OVERFLOW)


def http_failure(
    who: str, status: int, body: bytes, header: Header, redact: Redact, if_refused: str = _CHECK_KEY
) -> ModelError:
    """`if_refused` is what to do about credentials that were not taken."""
    try:
        error = from_json(body)
    except ValueError:
        text = body.decode(errors="replace")
        error = _PAGE if text.lstrip().startswith("<") else text
    failure = _classify(f"{who} answered HTTP {status}", status, error, redact, if_refused)
    if failure.code != "FX_MODEL_QUOTA" and (told := header("x-should-retry")) in ("true", "false"):
        failure.retryable = told == "true"
    failure.retry_after = _retry_after(header)
    return failure


def stream_failure(who: str, error: Any, redact: Redact) -> ModelError:
    """An error inside a successful response, classified by the status that it holds or stands for."""
    return _classify(f"{who} reported an error", _inner_status(error), error, redact)


def _inner_status(error: Any) -> int:
    match error:
        case [inner, *_] | {"error": dict(inner)}:
            return _inner_status(inner)
        case dict():
            for code in (str(error.get(key)) for key in ("status_code", "statusCode", "code", "status", "type")):
                if re.fullmatch(r"[45][0-9][0-9]", code):
                    return int(code)
                if code in _STATUS_OF:
                    return _STATUS_OF[code]
    return 500


def _classify(event: str, status: int, error: Any, redact: Redact, if_refused: str = _CHECK_KEY) -> ModelError:
    said = one_line(redact(_message(error)), 400).rstrip(".")
    what = f"{event}: {said}." if said else f"{event}."
    body = redact(to_json(error)).lower()
    if status == 402 or re.search(_SPENT, body):
        remedy = "wait for the plan's limit to reset" if "usage_limit" in body else "add credit"
        return ModelError(f"{what} The account's quota is spent: {remedy}, or change provider.", code="FX_MODEL_QUOTA")
    if status == 429 or "rate limit" in body:
        return ModelError(what, code="FX_MODEL_RATE_LIMITED", retryable=True)
    if re.search(_OVERFLOW, body):
        return ModelError(f"{what} {OVERFLOW_ADVICE}", code=CONTEXT_OVERFLOW)
    if status == 413 or "request_too_large" in body:
        return TooLarge(f"{what} {OVERFLOW_ADVICE}")
    if re.search(_UNFIT, body):
        return _rejected(what, body)
    if status == 407:
        advice = "The proxy wants a sign-in: put its user name and password in the address in HTTPS_PROXY."
        return ModelError(f"{what} {advice}", code="FX_MODEL_UNREACHABLE")
    if error == _PAGE and status in (200, 403, 511):  # It did not come from the provider, so says nothing of the key.
        return ModelError(
            f"{what} {_CHECK_PROXY}", code="FX_MODEL_NOT_FOUND" if status == 200 else "FX_MODEL_UNREACHABLE"
        )
    if status in (401, 403) or (status == 400 and re.search(_WRONG_KEY, body)):
        return ModelError(f"{what} {if_refused}", code="FX_MODEL_AUTH")
    if status in (408, 409) or status >= 500:
        return ModelError(what, code="FX_MODEL_UNAVAILABLE", retryable=True)
    if 300 <= status < 400:
        advice = "Redirects are not followed: make the address that it leads to the base URL."
        return ModelError(f"{what} {advice}", code="FX_MODEL_NOT_FOUND")
    if re.search(_NO_SUCH_MODEL, body):
        return ModelError(f"{what} Check the model's id against the provider's list.", code="FX_MODEL_NOT_FOUND")
    if status in (404, 405) or status < 400:
        advice = "Check the model's id, and the base URL, which usually ends in /v1."
        return ModelError(f"{what} {advice}", code="FX_MODEL_NOT_FOUND")
    return _rejected(what, body)


def _rejected(what: str, body: str) -> Rejected:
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
            seconds = float(header(name) or "") * scale
            if 0 <= seconds < math.inf:
                return seconds
    if date := header("retry-after"):
        from email.utils import mktime_tz, parsedate_tz

        with contextlib.suppress(ValueError, OverflowError):
            if parsed := parsedate_tz(date):  # A date with no zone is read as GMT.
                return max(mktime_tz(parsed) - time.time(), 0.0)
    return None
