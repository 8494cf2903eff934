"""Credentials that a host supplies, and their renewal.

A refresh token works once. So it is spent only under the host's lock, after asking the host again, in case
another process has just spent it. What it bought is saved before it is used, even if the turn is cancelled.
"""

import asyncio
import copy
from collections.abc import Awaitable
from typing import TypeVar
from weakref import WeakValueDictionary

from msgspec import Struct
from msgspec.structs import replace

from libfx.core.clock import Clock
from libfx.core.errors import ModelError, SignInError
from libfx.core.masks import MAX_SECRETS
from libfx.models.access import Access
from libfx.models.accounts.routes import kinds_for, routed
from libfx.models.accounts.source import Source, Supplier
from libfx.models.credentials import Credentials, secrets_of
from libfx.models.provider import Provider, set_access
from libfx.net.transport import Transport

EARLY_SECONDS = 300
REST_SECONDS = 30
GRACE_SECONDS = 8
_T = TypeVar("_T")


def supplied(provider: Provider, source: Source, clock: Clock | None = None) -> Provider:
    """A copy of the provider whose credentials come from `source`."""
    provider = copy.copy(provider)
    set_access(provider, SuppliedAccess(provider, source, clock or Clock()))
    return provider


def with_fixed(provider: Provider, credentials: Credentials) -> Provider:
    """A copy that uses these and never renews them, since nobody would keep the new ones."""
    if not isinstance(credentials, Credentials):
        raise TypeError("credentials must be a libfx.Credentials.")

    async def load(*_: str) -> Credentials:
        return replace(credentials, refresh_token=None)

    return supplied(routed(provider, credentials.kind, credentials.issuer), Source(load=load))


class _Fate(Struct):
    """What this process has learned about one pair of tokens."""

    successor: Credentials | None = None
    unsaved: bool = False
    rest_until: float = 0
    """They are not renewed early before this time."""
    dead: str = ""
    """Why the refresh token must never be sent again."""


class SuppliedAccess(Access):
    def __init__(self, provider: Provider, source: Source, clock: Clock) -> None:
        super().__init__(provider.api_key)
        self.if_refused = source.advice
        self._sign_in = source.advice or "Sign in again."
        self._name = provider.name
        self._kinds = kinds_for(provider)
        self._host = Supplier(source, provider.name, self.masks)
        self._clock = clock
        self._fates: dict[tuple[str, ...], _Fate] = {}  # The least recently used comes first.
        self._locks: WeakValueDictionary[str | None, asyncio.Lock] = WeakValueDictionary()

    async def current(self, transport: Transport, session_id: str) -> Credentials:
        credentials = await self._load(session_id)
        if not self._can_renew(credentials):
            return credentials
        fate = self._fate(credentials)
        left = self._seconds_left(credentials)
        is_due = left <= 0 or (left <= EARLY_SECONDS and self._clock.now() >= fate.rest_until)
        if not is_due and not fate.unsaved:
            return credentials
        try:
            return await self._replace(transport, session_id, credentials, wanted=is_due)
        except SignInError as error:
            if self._seconds_left(credentials) <= 0:
                raise self._failure(error) from None
            fate.rest_until = self._clock.now() + REST_SECONDS
            return credentials  # It still works, and the issuer may be back before it stops.

    async def renewed(self, transport: Transport, session_id: str, refused: Credentials) -> Credentials | None:
        if not self._can_renew(refused):
            latest = await self._load(session_id, replacing=refused)
            return None if latest == refused else latest
        try:
            return await self._replace(transport, session_id, refused, wanted=True)
        except SignInError as error:
            raise self._failure(error) from None

    async def _replace(self, transport: Transport, session_id: str, old: Credentials, *, wanted: bool) -> Credentials:
        """Unless a new token is `wanted`, this only saves one that could not be saved before."""
        async with self._locks.setdefault(old.refresh_token, asyncio.Lock()), self._host.locked(session_id):
            latest = await self._load(session_id, replacing=old)
            is_stale = (wanted and secrets_of(latest) == secrets_of(old)) or self._seconds_left(latest) <= 0
            if is_stale and self._can_renew(latest):
                return await _uninterrupted(self._refresh(transport, session_id, latest))
            await self._save(session_id, latest)
            return latest

    async def _refresh(self, transport: Transport, session_id: str, old: Credentials) -> Credentials:
        from libfx.models.accounts.vendors import ISSUERS

        if (fate := self._fate(old)).dead:
            raise SignInError(fate.dead, code="FX_SIGN_IN_EXPIRED")
        try:
            new = await ISSUERS[old.kind or self._kinds[0]](transport, old.issuer, self._clock).refresh(old)
        except SignInError as error:
            if error.code == "FX_SIGN_IN_EXPIRED":
                fate.dead = str(error)
                await self._host.expire(old)
            raise
        self.masks.add(*secrets_of(new))
        fresh = self._fate(new)
        fresh.successor = None
        fresh.unsaved = True
        fresh.rest_until = self._clock.now() + REST_SECONDS
        fate.successor = new
        await self._save(session_id, new)
        return new

    async def _save(self, session_id: str, credentials: Credentials) -> None:
        if (fate := self._fate(credentials)).unsaved:
            await self._host.save(session_id, credentials)
            fate.unsaved = False

    async def _load(self, session_id: str, *, replacing: Credentials | None = None) -> Credentials:
        """What the host gives, or what this process has since got in exchange for it."""
        if (credentials := await self._host.load(session_id, again=bool(replacing))) is None:
            raise _refused(f"There are no credentials for {self._name}. {self._sign_in}")
        if credentials.kind and credentials.kind not in self._kinds:
            raise _refused(f"The tokens of a {credentials.kind} sign-in are not sent to {self._name}. Give its own.")
        if self._can_renew(credentials) and (first := self._fate(credentials)).successor:
            # An issuer may give the same tokens again, which makes them their own successor.
            while (later := self._fate(credentials).successor) and later is not credentials:
                first.successor = credentials = later
            self.masks.add(*secrets_of(credentials))
        if replacing and replacing.account_id and credentials.account_id != replacing.account_id:
            raise _refused(f"The account for {self._name} changed during a request. Ask again to use the new one.")
        return credentials

    def _fate(self, credentials: Credentials) -> _Fate:
        key = tuple(secrets_of(credentials))
        fate = self._fates.pop(key, _Fate())
        self._fates[key] = fate
        if len(self._fates) > MAX_SECRETS:
            del self._fates[next(iter(self._fates))]
        return fate

    def _can_renew(self, credentials: Credentials) -> bool:
        return bool(self._kinds and credentials.access_token and credentials.refresh_token)

    def _seconds_left(self, credentials: Credentials) -> float:
        return float("inf") if credentials.expires_at is None else credentials.expires_at - self._clock.now()

    def _failure(self, error: SignInError) -> ModelError:
        if error.code == "FX_SIGN_IN_EXPIRED":
            return _refused(f"{error} {self._sign_in}")
        message = self.masks(f"The sign-in could not be renewed. {error}")
        if error.retryable:
            return ModelError(message, code="FX_MODEL_UNREACHABLE", retryable=True)
        return _refused(message)


def _refused(message: str) -> ModelError:
    return ModelError(message, code="FX_MODEL_AUTH")


async def _uninterrupted(work: Awaitable[_T]) -> _T:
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
