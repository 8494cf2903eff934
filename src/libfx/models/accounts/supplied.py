"""Credentials that a host supplies, and their renewal.

A refresh token works once. So it is spent only under the host's lock, after asking the host again, in case
another process has just spent it. What it bought is saved before it is used, even if the turn is cancelled.
"""

import asyncio
import contextlib
import copy
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import msgspec
from msgspec import Struct

from libfx.core.clock import Clock
from libfx.core.errors import FxError, ModelError, SignInError
from libfx.core.masks import MAX_SECRETS
from libfx.models.access import Access
from libfx.models.accounts.routes import kinds_for, routed
from libfx.models.credentials import Credentials
from libfx.models.provider import Provider
from libfx.net.transport import Transport

EARLY_SECONDS = 300
REST_SECONDS = 30
GRACE_SECONDS = 8
_SIGN_IN = "Sign in again."
_T = TypeVar("_T")
_answers: ContextVar[dict[object, Credentials] | None] = ContextVar("answers", default=None)


class Source(Struct, frozen=True, kw_only=True):
    """The host's callbacks. Each is given the provider's name and the session's id."""

    load: Callable[[str, str], Awaitable[Credentials | Mapping[str, Any] | None]]
    save: Callable[[str, str, Credentials], Awaitable[object]] | None = None
    lock: Callable[[str, str], AbstractAsyncContextManager[object]] | None = None
    expire: Callable[[Credentials], Awaitable[object]] | None = None
    """Hears, under the lock, that these can never be renewed."""
    advice: str = ""
    """What the user can do about credentials that no longer work."""


class _Token(Struct):
    """What this process has learned about one access token."""

    successor: Credentials | None = None
    unsaved: bool = False
    rest_until: float = 0
    """It is not renewed early before this time."""
    dead: str = ""
    """Why its refresh token must never be sent again."""


def supplied(provider: Provider, source: Source, clock: Clock | None = None) -> Provider:
    """A copy of the provider whose credentials come from `source`."""
    provider = copy.copy(provider)
    provider.access = SuppliedAccess(provider, source, clock or Clock())
    return provider


def lent(provider: Provider, credentials: Credentials) -> Provider:
    """A copy that uses these and never renews them, since nobody would keep the new ones."""
    if not isinstance(credentials, Credentials):
        raise TypeError("credentials must be a libfx.Credentials.")

    async def load(*_: str) -> Credentials:
        return msgspec.structs.replace(credentials, refresh_token=None)

    return supplied(routed(provider, credentials.kind, credentials.issuer), Source(load=load))


@contextlib.contextmanager
def asked_once() -> Iterator[None]:
    """Inside, the host's answer stands until a renewal, so that all parts of a request agree on whose it is."""
    before = _answers.set({})
    try:
        yield
    finally:
        _answers.reset(before)


class SuppliedAccess(Access):
    def __init__(self, provider: Provider, source: Source, clock: Clock) -> None:
        super().__init__(provider.api_key)
        self.if_refused = source.advice
        self._name = provider.name
        self._kinds = kinds_for(provider)
        self._source = source
        self._clock = clock
        self._tokens: dict[str | None, _Token] = {}  # The least recently used comes first.
        self._locks: WeakValueDictionary[str | None, asyncio.Lock] = WeakValueDictionary()

    async def current(self, transport: Transport, session_id: str) -> Credentials:
        known = (_answers.get() or {}).get(self)
        credentials = self._latest(known) if known else await self._load(session_id)
        if not self._can_renew(credentials):
            return credentials
        token, left = self._token(credentials), self._seconds_left(credentials)
        if left > 0 and not token.unsaved and (left > EARLY_SECONDS or self._clock.now() < token.rest_until):
            return credentials
        try:
            return await self._replace(transport, session_id, credentials, wanted=not token.unsaved or left <= 0)
        except SignInError as error:
            if self._seconds_left(credentials) <= 0:
                raise self._failure(error) from None
            token.rest_until = self._clock.now() + REST_SECONDS
            return credentials  # It still works, and the issuer may be back before it stops.

    async def renewed(self, transport: Transport, session_id: str, refused: Credentials) -> Credentials | None:
        if not self._can_renew(refused):
            latest = await self._load_for(session_id, refused)
            return None if latest == refused else latest
        try:
            return await self._replace(transport, session_id, refused, wanted=True)
        except SignInError as error:
            raise self._failure(error) from None

    async def _replace(self, transport: Transport, session_id: str, old: Credentials, *, wanted: bool) -> Credentials:
        """Unless a new token is `wanted`, this only saves one that could not be saved before."""
        async with self._locks.setdefault(old.refresh_token, asyncio.Lock()), contextlib.AsyncExitStack() as held:
            if lock := self._source.lock:
                await self._call("refresh_lock", lambda: held.enter_async_context(lock(self._name, session_id)))
            latest = await self._load_for(session_id, old)
            is_stale = (wanted and latest.access_token == old.access_token) or self._seconds_left(latest) <= 0
            if is_stale and self._can_renew(latest):
                return await _to_the_end(self._refresh(transport, session_id, latest))
            await self._save(session_id, latest)
            return latest

    async def _refresh(self, transport: Transport, session_id: str, old: Credentials) -> Credentials:
        from libfx.models.accounts.vendors import ISSUERS

        if (token := self._token(old)).dead:
            raise SignInError(token.dead, code="FX_SIGN_IN_EXPIRED")
        try:
            new = await ISSUERS[old.kind or self._kinds[0]](transport, old.issuer, self._clock).refresh(old)
        except SignInError as error:
            if error.code == "FX_SIGN_IN_EXPIRED":
                token.dead = str(error)
                if self._source.expire:
                    with contextlib.suppress(FxError):
                        await self._source.expire(old)
            raise
        self.masks.add(*new.secrets)
        token.successor = new
        fresh = self._token(new)
        fresh.unsaved, fresh.rest_until = True, self._clock.now() + REST_SECONDS
        await self._save(session_id, new)
        return new

    async def _save(self, session_id: str, credentials: Credentials) -> None:
        if (token := self._token(credentials)).unsaved and (save := self._source.save):
            await self._call("on_credentials", lambda: save(self._name, session_id, credentials))
        token.unsaved = False

    async def _load(self, session_id: str) -> Credentials:
        given = await self._call("credentials", lambda: self._source.load(self._name, session_id))
        if given is None:
            raise ModelError(
                f"There are no credentials for {self._name}. {self.if_refused or _SIGN_IN}", code="FX_MODEL_AUTH"
            )
        credentials = given if isinstance(given, Credentials) else _converted(given)
        self.masks.add(*credentials.secrets)
        if credentials.kind and credentials.kind not in self._kinds:
            message = f"The tokens of a {credentials.kind} sign-in are not sent to {self._name}. Give its own."
            raise ModelError(message, code="FX_MODEL_AUTH")
        if (answers := _answers.get()) is not None:
            answers[self] = credentials
        return self._latest(credentials)

    def _latest(self, credentials: Credentials) -> Credentials:
        """These, or what this process has since got in exchange for them."""
        if credentials.refresh_token and (first := self._token(credentials)).successor:
            # An issuer may give the same access token again, which makes it its own successor.
            while (later := self._token(credentials).successor) and later is not credentials:
                first.successor = credentials = later
            self.masks.add(*credentials.secrets)
        return credentials

    async def _load_for(self, session_id: str, old: Credentials) -> Credentials:
        latest = await self._load(session_id)
        if old.account_id and latest.account_id != old.account_id:
            message = f"The account for {self._name} changed during a request. Ask again to use the new one."
            raise ModelError(message, code="FX_MODEL_AUTH")
        return latest

    async def _call(self, option: str, call: Callable[[], Awaitable[_T]]) -> _T:
        try:
            return await call()
        except FxError as error:
            retryable = isinstance(error, ModelError) and error.retryable
            raise ModelError(self.masks(str(error)), code=error.code, retryable=retryable) from None
        except Exception as error:
            # Its text may hold a token that has never been seen here, and so cannot be masked.
            message = f"The {option} callback failed with {type(error).__name__}. Catch it there to see why."
            raise ModelError(message, code="FX_CREDENTIALS_FAILED") from None

    def _token(self, credentials: Credentials) -> _Token:
        token = self._tokens.pop(credentials.access_token, _Token())
        self._tokens[credentials.access_token] = token
        if len(self._tokens) > MAX_SECRETS:
            del self._tokens[next(iter(self._tokens))]
        return token

    def _can_renew(self, credentials: Credentials) -> bool:
        return bool(self._kinds and credentials.access_token and credentials.refresh_token)

    def _seconds_left(self, credentials: Credentials) -> float:
        return float("inf") if credentials.expires_at is None else credentials.expires_at - self._clock.now()

    def _failure(self, error: SignInError) -> ModelError:
        if error.code == "FX_SIGN_IN_EXPIRED":
            return ModelError(f"{error} {self.if_refused or _SIGN_IN}", code="FX_MODEL_AUTH")
        code = "FX_MODEL_UNREACHABLE" if error.retryable else "FX_MODEL_AUTH"
        return ModelError(
            self.masks(f"The sign-in could not be renewed. {error}"), code=code, retryable=error.retryable
        )


def _converted(given: object) -> Credentials:
    try:
        return msgspec.convert(given, Credentials)
    except msgspec.ValidationError as error:
        message = f"The credentials callback must return a libfx.Credentials, or a dict of its fields: {error}"
        raise ModelError(message, code="FX_CREDENTIALS_FAILED") from None


async def _to_the_end(work: Awaitable[_T]) -> _T:
    """A cancel waits a little for work that must not be cut in half."""
    task = asyncio.ensure_future(work)
    task.add_done_callback(lambda _: task.cancelled() or task.exception())
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        try:
            await asyncio.wait([task], timeout=GRACE_SECONDS)
        finally:
            task.cancel()
        raise
