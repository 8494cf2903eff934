"""A host's credential callbacks, called so that whatever goes wrong in them is a ModelError that holds no secret."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from libfx.core.errors import FxError, ModelError
from libfx.core.masks import Masks
from libfx.models.credentials import Credentials, secrets_of

_T = TypeVar("_T")
_answers: ContextVar[dict[object, Credentials] | None] = ContextVar("answers", default=None)


class Source(Struct, frozen=True, kw_only=True):
    """The first three are given the provider's name and the session's id."""

    load: Callable[[str, str], Awaitable[Credentials | Mapping[str, Any] | None]]
    save: Callable[[str, str, Credentials], Awaitable[object]] | None = None
    lock: Callable[[str, str], AbstractAsyncContextManager[object]] | None = None
    expire: Callable[[Credentials], Awaitable[object]] | None = None
    """Hears, under the lock, that these can never be renewed."""
    advice: str = ""
    """What the user can do about credentials that no longer work."""


@contextlib.contextmanager
def asked_once() -> Iterator[None]:
    """Inside, the host's answer stands until a renewal, so that all parts of a request agree on whose it is."""
    before = _answers.set({})
    try:
        yield
    finally:
        _answers.reset(before)


class Supplier:
    def __init__(self, source: Source, provider: str, masks: Masks) -> None:
        self._source = source
        self._provider = provider
        self._masks = masks

    async def load(self, session_id: str, *, again: bool = False) -> Credentials | None:
        answers = _answers.get()
        if answers and self in answers and not again:
            return answers[self]
        given = await self._call("credentials", lambda: self._source.load(self._provider, session_id))
        if given is None:
            return None
        credentials = given if isinstance(given, Credentials) else _converted(given)
        self._masks.add(*secrets_of(credentials))
        if answers is not None:
            answers[self] = credentials
        return credentials

    async def save(self, session_id: str, credentials: Credentials) -> None:
        if save := self._source.save:
            await self._call("on_credentials", lambda: save(self._provider, session_id, credentials))

    async def expire(self, credentials: Credentials) -> None:
        if self._source.expire:
            with contextlib.suppress(FxError):  # The refusal that led here is the error to report.
                await self._source.expire(credentials)

    @contextlib.asynccontextmanager
    async def locked(self, session_id: str) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as held:
            if lock := self._source.lock:
                await self._call("refresh_lock", lambda: held.enter_async_context(lock(self._provider, session_id)))
            yield

    async def _call(self, option: str, call: Callable[[], Awaitable[_T]]) -> _T:
        try:
            return await call()
        except FxError as error:
            retryable = isinstance(error, ModelError) and error.retryable
            raise ModelError(self._masks(str(error)), code=error.code, retryable=retryable) from None
        except Exception as error:
            # Its text may hold a token that has never been seen here, and so cannot be masked.
            message = f"The {option} callback failed with {type(error).__name__}. Catch it there to see why."
            raise ModelError(message, code="FX_CREDENTIALS_FAILED") from None


def _converted(given: object) -> Credentials:
    try:
        return msgspec.convert(given, Credentials)
    except msgspec.ValidationError as error:
        message = f"The credentials callback must return a libfx.Credentials, or a dict of its fields: {error}"
        raise ModelError(message, code="FX_CREDENTIALS_FAILED") from None
