"""The API keys and sign-ins that fx keeps, and which of them a provider uses."""

import asyncio
import os
import time
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

import libfx
from fx.config.document import ConfigError
from fx.config.secrets import Entry, Secret
from libfx.host import OIDC_VARIABLE, access_of

LOGINS = {"gateway": "vercel", "codex": "codex", "grok": "grok"}
"""For each provider that has a sign-in, the word that follows `fx login`."""
_SECRET_FIELDS = ("api_key", "access_token", "refresh_token")


class SavedCredentials:
    """One provider's key or sign-in. Its methods raise ConfigError."""

    def __init__(self, name: str, advice: str) -> None:
        self.secret = Secret(name)
        self.advice = advice
        """How the user can replace them."""
        self._latest: tuple[Entry, libfx.Credentials] | None = None

    @classmethod
    def key(cls, provider: str) -> "SavedCredentials":
        return cls(f"{provider}.key", "Run `fx setup` to enter the key again.")

    @classmethod
    def login(cls, provider: str) -> "SavedCredentials":
        return cls(f"{provider}.login", f"Run `fx login {LOGINS[provider]}`.")

    def outline(self) -> libfx.Credentials | None:
        """As `load`, but without opening the keyring: a placeholder stands for each secret that is there."""
        if (entry := self.secret.entry()) is None:
            return None
        return self._joined(entry, entry.secret or dict.fromkeys(entry.facts.get("holds", ()), "hidden"))

    async def load(self) -> libfx.Credentials | None:
        """The file is read every time, as another process may have renewed it. The keyring is read only if it has."""
        if (entry := self.secret.entry()) is None:
            return None
        if self._latest is None or self._latest[0] != entry:
            secret = entry.secret or await asyncio.to_thread(self.secret.reveal, entry)
            self._latest = entry, self._joined(entry, secret)
        return self._latest[1]

    async def save(self, credentials: libfx.Credentials) -> str:
        """Hold `secret.locked()` around this. Returns where it is kept."""
        facts = msgspec.to_builtins(credentials)
        secret = {name: facts.pop(name) for name in _SECRET_FIELDS if name in facts}
        return await asyncio.to_thread(self.secret.write, secret, facts | {"holds": list(secret)})

    async def put(self, credentials: libfx.Credentials) -> str:
        async with self.secret.locked():
            return await self.save(credentials)

    async def take(self) -> libfx.Credentials | None:
        """Remove the credentials, even if they cannot be read, and return them. No refresh can bring them back."""
        async with self.secret.locked():
            try:
                return await self.load()
            finally:
                await asyncio.to_thread(self.secret.delete)

    def attach(self, provider: libfx.Provider) -> libfx.Provider | None:
        """A copy of the provider that uses and renews these credentials. None if there are none for it."""
        if (outline := self.outline()) is None:
            return None
        from libfx.host import accounts as host

        if outline.kind and outline.kind not in host.kinds_for(provider):  # A connection has the preset's name.
            return None
        source = host.Source(
            load=lambda *_: self.load(),
            save=lambda _, __, credentials: self.save(credentials),
            lock=lambda *_: self.secret.locked(),
            expire=lambda dead: self.save(replace(dead, refresh_token=None, expires_at=time.time())),
            advice=self.advice,
        )
        provider = host.supplied(host.routed(provider, outline.kind, outline.issuer), source)
        access_of(provider).masks.add(*host.secrets_of(outline))  # A resumed turn may run a tool before any request.
        return provider

    def _joined(self, entry: Entry, secret: dict[str, str]) -> libfx.Credentials:
        try:
            return msgspec.convert(entry.facts | secret, libfx.Credentials)
        except msgspec.ValidationError:
            raise self.secret.damaged() from None


class Authorized(Struct, frozen=True):
    provider: libfx.Provider
    source: str
    """The variable that holds the key, `fx_login` or `stored_key`. It is empty if there are no credentials."""
    saved: libfx.Credentials | None = None
    """If fx keeps the credentials: their `outline`."""

    def facts(self) -> dict[str, Any]:
        """The fields that `status` and `doctor` report."""
        facts: dict[str, Any] = {"auth": self.source, "auth_refreshable": bool(self.saved and self.saved.refresh_token)}
        if self.saved and self.saved.expires_at is not None and self.saved.expires_at <= time.time():
            facts["auth_expired"] = True
        if self.saved and self.saved.team:
            facts["team"] = self.saved.team
        return facts

    def require_alive(self) -> None:
        facts = self.facts()
        if facts.get("auth_expired") and not facts["auth_refreshable"]:
            raise ConfigError(
                f"The sign-in has expired. {access_of(self.provider).if_refused}", code="MissingCredentials"
            )


def authorize(provider: libfx.Provider, variable: str | None, preferred: str | None = None) -> Authorized:
    """Give a provider the first credentials that there are: its own key, which came from `variable`, then a
    Vercel token in the environment, a sign-in, and a stored key. `preferred` is a source to try before them.

    With no `variable` it takes no stored key. It raises ConfigError, and never opens the keyring.
    """
    name = provider.name
    in_environment = {variable or "key": provider.api_key}
    if name == "gateway":
        in_environment[OIDC_VARIABLE] = os.environ.get(OIDC_VARIABLE, "").strip()
    kept = {}
    if name in LOGINS:
        kept["fx_login"] = SavedCredentials.login(name)
    if variable:
        kept["stored_key"] = SavedCredentials.key(name)
    for source in sorted([*in_environment, *kept], key=lambda source: source.lower() != (preferred or "").lower()):
        if source in kept:
            if attached := kept[source].attach(provider):
                return Authorized(attached, source, kept[source].outline())
        elif in_environment[source]:
            return Authorized(_from_environment(provider, source), source)
    return Authorized(provider, "")


def _from_environment(provider: libfx.Provider, variable: str) -> libfx.Provider:
    if variable == OIDC_VARIABLE:
        access_of(provider).use_variable(variable)
    else:
        access_of(provider).if_refused = f"Check the API key in {variable}."
    return provider


def has_credentials(provider: str) -> bool:
    """Whether a key or a sign-in is kept for it."""
    return SavedCredentials.key(provider).secret.exists() or (
        provider in LOGINS and SavedCredentials.login(provider).secret.exists()
    )


def save_key(provider: str, key: str) -> str:
    """Returns where it is kept. Raises ConfigError."""
    try:
        libfx.Credentials(api_key=key)
    except ValueError:
        raise ConfigError("That is not an API key: it is empty, or holds a stray character. Copy it again.") from None
    return SavedCredentials.key(provider).secret.write({"api_key": key}, {"holds": ["api_key"]})


def forget_key(provider: str) -> bool:
    """Returns whether there was one."""
    return SavedCredentials.key(provider).secret.delete()
