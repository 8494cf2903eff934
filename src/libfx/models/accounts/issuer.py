"""What every vendor's sign-in has in common. A subclass says where it differs."""

import contextlib
from collections.abc import AsyncIterator, Mapping
from typing import ClassVar
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import astuple, replace

from libfx.core.clock import Clock
from libfx.core.errors import SignInError
from libfx.models.accounts.logins import BrowserLogin, DeviceLogin
from libfx.models.credentials import Credentials, Kind, check_issuer
from libfx.net.oauth import device
from libfx.net.oauth.browser import Authorization
from libfx.net.oauth.id_token import claims_of
from libfx.net.oauth.requests import Refusal, Server
from libfx.net.transport import Transport

_SPENT_TOKEN_REASONS = ("invalid_grant", "refresh_token_expired", "refresh_token_reused", "refresh_token_invalidated")


class Endpoints(Struct, frozen=True):
    token_endpoint: str
    authorization_endpoint: str = ""
    device_authorization_endpoint: str = ""
    revocation_endpoint: str = ""


class Tokens(Struct, frozen=True):
    access_token: str
    refresh_token: str | None = None
    id_token: str | None = None
    expires_in: float | None = None
    scope: str | None = None


class Issuer:
    """`stand_in` is a loopback server to use in the vendor's place. Its methods raise SignInError."""

    kind: ClassVar[Kind]
    name: ClassVar[str]
    home: ClassVar[str]
    scope: ClassVar[str]
    paths: ClassVar[Endpoints]
    redirect: ClassVar[str] = "http://127.0.0.1:{port}/callback"
    ports: ClassVar[tuple[int, ...]] = (0,)
    grant_fields: ClassVar[Mapping[str, str]] = {}
    """Added to each request for tokens."""
    speaks_json: ClassVar[bool] = False
    """It takes a refresh or a revocation as JSON, not as a form."""

    def __init__(self, transport: Transport, stand_in: str | None = None, clock: Clock | None = None) -> None:
        check_issuer(stand_in)
        self._stand_in = stand_in.rstrip("/") if stand_in else None
        self._url = self._stand_in or self.home
        self._server = Server(self.name, transport)
        self._clock = clock or Clock()

    @contextlib.asynccontextmanager
    async def browser_login(
        self, client_id: str, app_name: str, *, host_id: str = "", listen: bool = True
    ) -> AsyncIterator[BrowserLogin]:
        attempt = Authorization()
        endpoints = await self._endpoints()
        async with attempt.listening(self.ports) if listen else contextlib.nullcontext(self.ports[0] or 1455) as port:
            redirect = self.redirect.format(port=port)
            fields = {"client_id": client_id, "redirect_uri": redirect, "scope": self.scope}

            async def redeem(answer: dict[str, str]) -> Credentials:
                client = self._client_in(answer, client_id)
                tokens = await self._exchange(client, answer["code"], attempt.verifier, redirect)
                await self._verify(tokens, client, attempt.nonce)
                return await self._signed_in(tokens, client)

            fields |= self._authorize_fields(client_id, app_name, host_id)
            yield BrowserLogin(attempt.url(endpoints.authorization_endpoint, fields), attempt, redeem)

    async def device_login(self, client_id: str) -> DeviceLogin:
        if not (endpoint := (await self._endpoints()).device_authorization_endpoint):
            raise SignInError(f"{self.name} offers no device code here. Sign in with a browser.")
        code = await self._server.post(endpoint, {"client_id": client_id, "scope": self.scope}, device.DeviceCode)
        grant = {"grant_type": device.GRANT, "client_id": client_id, "device_code": code.device_code}

        async def finish() -> Credentials:
            return await self._signed_in(await device.poll(code, lambda: self._grant(grant), self._clock), client_id)

        url = self._require_own_address(code.verification_uri_complete or code.verification_uri)
        return DeviceLogin(url, code.user_code, finish)

    async def refresh(self, old: Credentials) -> Credentials:
        """Spend the refresh token. The error's code is FX_SIGN_IN_EXPIRED if it must not be sent again."""
        if not old.refresh_token or not old.client_id:
            message = f"The {self.name} token cannot be renewed without a refresh_token and a client_id."
            raise SignInError(message, code="FX_SIGN_IN_EXPIRED")
        grant = {"grant_type": "refresh_token", "client_id": old.client_id, "refresh_token": old.refresh_token}
        try:
            tokens = await self._grant(grant, as_json=self.speaks_json)
        except Refusal as refusal:
            if refusal.reason in _SPENT_TOKEN_REASONS:
                message = f"The sign-in to {self.name} has expired or was revoked ({refusal.reason})."
                raise SignInError(message, code="FX_SIGN_IN_EXPIRED") from None
            raise
        account = None
        with contextlib.suppress(SignInError):  # The old token is spent, so a lost connection must not cost the new.
            account = await self._account(tokens)
        if account and old.account_id and account != old.account_id:
            raise SignInError(f"{self.name} gave a token of another account.", code="FX_SIGN_IN_EXPIRED")
        new = self._credentials(tokens, old.client_id, account or old.account_id)
        return replace(new, refresh_token=new.refresh_token or old.refresh_token, team=old.team)

    async def revoke(self, credentials: Credentials) -> None:
        if not (endpoint := (await self._endpoints()).revocation_endpoint):
            raise SignInError(f"{self.name} offers no way to revoke a token.")
        hint = "refresh_token" if credentials.refresh_token else "access_token"
        fields = {
            "token": getattr(credentials, hint),
            "token_type_hint": hint,
            "client_id": credentials.client_id or "",
        }
        await self._server.tell(endpoint, fields, as_json=self.speaks_json)

    async def _endpoints(self) -> Endpoints:
        return Endpoints(*(path and self._url + path for path in astuple(self.paths)))

    def _authorize_fields(self, client_id: str, app_name: str, host_id: str) -> dict[str, str]:
        return {}

    def _client_in(self, answer: Mapping[str, str], client_id: str) -> str:
        return client_id

    async def _verify(self, tokens: Tokens, client_id: str, nonce: str) -> None:
        """Check what a browser's sign-in gave."""

    async def _account(self, tokens: Tokens) -> str | None:
        # It came straight from the issuer, over TLS.
        subject = claims_of(tokens.id_token).get("sub")
        return subject if isinstance(subject, str) else None

    def _require_own_address(self, url: str) -> str:
        """An address that the server gave, which a token or a browser is about to be sent to."""
        with contextlib.suppress(ValueError):
            given, home = urlsplit(url), urlsplit(self._url)
            domain = ".".join(home.netloc.split(".")[-2:])
            ours = given.netloc == home.netloc if self._stand_in else f".{given.netloc}".endswith(f".{domain}")
            if ours and given.scheme == home.scheme and url.isprintable() and not {"@", "\\"} & set(given.netloc):
                return url
        raise SignInError(f"{self.name} named an address that is not its own. Check for a proxy in between.")

    async def _exchange(self, client_id: str, code: str, verifier: str, redirect: str) -> Tokens:
        grant = {"grant_type": "authorization_code", "client_id": client_id, "code": code}
        return await self._grant(grant | {"code_verifier": verifier, "redirect_uri": redirect})

    async def _grant(self, fields: dict[str, str], *, as_json: bool = False) -> Tokens:
        endpoint = (await self._endpoints()).token_endpoint
        return await self._server.post(endpoint, {**fields, **self.grant_fields}, Tokens, as_json=as_json)

    async def _signed_in(self, tokens: Tokens, client_id: str) -> Credentials:
        self._credentials(tokens, client_id, None)  # This checks the token, before `_account` puts it in a header.
        return self._credentials(tokens, client_id, await self._account(tokens))

    def _credentials(self, tokens: Tokens, client_id: str, account: str | None) -> Credentials:
        stated = claims_of(tokens.access_token).get("exp")
        try:
            return Credentials(
                access_token=tokens.access_token,
                refresh_token=tokens.refresh_token,
                expires_at=stated if tokens.expires_in is None else self._clock.now() + tokens.expires_in,
                account_id=account,
                client_id=client_id,
                kind=self.kind,
                issuer=self._stand_in,
            )
        except (ValueError, TypeError):
            raise SignInError(f"{self.name} gave a token that cannot be used. Try again.") from None
