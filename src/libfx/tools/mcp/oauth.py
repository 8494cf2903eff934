"""Signing in to one server. The official package runs the flow, refreshes tokens and checks the issuer."""

from mcp.client import oauth

from libfx.tools.mcp.http import new_client
from libfx.tools.mcp.server import McpError, McpOAuth
from libfx.tools.mcp.timers import Timers

_USER = "local"
_FIXED_REDIRECT = "http://127.0.0.1:0/callback"


class Authority:
    def __init__(self, url: str, given: McpOAuth, timers: Timers) -> None:
        self._url = url
        self._given = given
        self._timers = timers
        self._store: oauth.OAuthStore = given.store or oauth.InMemoryOAuthStore()
        self.signed_in = False
        """Whether the user has signed in during this client's life."""
        app = oauth.OAuthApp(
            "fx",
            store=self._store,
            authorization_handler=self._authorize,
            client_metadata_url=given.client_metadata_url,
            server_settings=self._settings,
            http_client_factory=new_client,
        )
        self.auth = app.auth(url, user_id=_USER)

    async def sign_in(self) -> None:
        await self._authorize(self.auth, None)

    async def sign_out(self) -> None:
        try:
            await self.auth.delete_tokens()
        except oauth.OAuthError as error:
            raise McpError(f"The tokens could not be revoked: {error}.") from None

    async def _authorize(self, auth: oauth.UserAuth, challenge: oauth.Challenge | None) -> None:
        """With nobody there, the scopes that a call lacked are kept for the next sign-in."""
        wanted = await self._load("scopes")
        if self._given.open_url is None:
            if challenge and challenge.insufficient_scope:
                await self._save("scopes", " ".join(sorted({*wanted.split(), *challenge.scopes})))
                raise oauth.AuthorizationRequiredError(f"more scopes: {' '.join(challenge.scopes)}")
            raise oauth.AuthorizationRequiredError("not signed in, or the sign-in has expired")
        if wanted:
            challenge = challenge or oauth.Challenge(server_url=self._url)
            more = {"error": "insufficient_scope", "scope": " ".join(sorted({*challenge.scopes, *wanted.split()}))}
            challenge = oauth.Challenge(server_url=self._url, params=challenge.params | more)
        with self._timers.paused():
            await oauth.authorize_in_browser(auth, challenge, open_url=self._given.open_url)
        self.signed_in = True

    async def _settings(self, _: oauth.AuthContext) -> oauth.ServerSettings:
        given = self._given
        client = None
        if given.client_id:
            issuer = given.issuer or await self._first_issuer()
            client = oauth.RegisteredClient(issuer=issuer, client_id=given.client_id, client_secret=given.client_secret)
        is_registered = bool(given.client_id or given.client_metadata_url)  # So its redirect was chosen beforehand.
        return oauth.ServerSettings(
            client=client,
            issuer=given.issuer,
            resource=given.resource,
            scopes=given.scopes,
            redirect_uri=_FIXED_REDIRECT if is_registered else None,
            allow_fixed_redirect_uri=is_registered,
        )

    async def _first_issuer(self) -> str:
        """It is kept, so that a server cannot later send the client's secret elsewhere."""
        if not (issuer := await self._load("issuer")):
            app = oauth.OAuthApp("fx", store=self._store, http_client_factory=new_client)
            found = await app.auth(self._url, user_id=_USER).discover()
            issuer = found.authorization_server.issuer
            await self._save("issuer", issuer)
        return issuer

    async def _load(self, kind: str) -> str:
        return await self._store.get(oauth.StoreKey(kind=kind, id=self._url)) or ""

    async def _save(self, kind: str, value: str) -> None:
        key = oauth.StoreKey(kind=kind, id=self._url)
        await self._store.compare_and_set(key, await self._store.get(key), value, None)
