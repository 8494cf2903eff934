"""The route to a Grok plan. It has no public contract, and needs a client id that xAI allows."""

from msgspec import Struct

from libfx.models.accounts.issuer import Endpoints, Issuer, Tokens


class _User(Struct, frozen=True):
    sub: str


class Grok(Issuer):
    kind = "grok"
    name = "Grok"
    home = "https://auth.x.ai"
    scope = "openid profile email offline_access grok-cli:access api:access"
    paths = Endpoints("/oauth2/token", "/oauth2/authorize", "/oauth2/device/code", "/oauth2/revoke")

    def _authorize_fields(self, client_id: str, app_name: str, host_id: str) -> dict[str, str]:
        return {"referrer": app_name}

    async def _account(self, tokens: Tokens) -> str:
        return (await self._server.get(f"{self._url}/oauth2/userinfo", _User, tokens.access_token)).sub
