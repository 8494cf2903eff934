"""The two routes to a ChatGPT plan."""

from collections.abc import Mapping
from typing import ClassVar

from msgspec import Struct

from libfx.core.errors import SignInError
from libfx.models.accounts.issuer import Endpoints, Issuer, Tokens
from libfx.models.accounts.logins import DeviceLogin
from libfx.models.credentials import Credentials
from libfx.net.oauth import device, id_token

UNREGISTERED = "dynamic_agent_client"
"""In place of a client id, this asks OpenAI to issue one."""
_PLAN_SCOPE = "chatgpt.tokens.use.direct"


class ChatGpt(Issuer):
    """The documented route, for open-source programs that run locally. It registers each installation."""

    kind = "chatgpt"
    name = "ChatGPT"
    home = "https://auth.openai.com"
    scope = f"openid profile email offline_access resource.invoke {_PLAN_SCOPE}"
    paths = Endpoints("/api/accounts/oauth/token", "/api/accounts/authorize", "", "/api/accounts/oauth/revoke")
    redirect = "http://127.0.0.1:{port}/auth/callback"
    grant_fields: ClassVar[Mapping[str, str]] = {"resource": "https://api.openai.com/v1"}

    def _authorize_fields(self, client_id: str, app_name: str, host_id: str) -> dict[str, str]:
        first_time = {"agent_name_hint": app_name} if client_id == UNREGISTERED else {}
        return {**self.grant_fields, "ext_agent_host_id": f"urn:uuid:{host_id}", **first_time}

    def _client_in(self, answer: Mapping[str, str], client_id: str) -> str:
        issued = answer.get("client_id", client_id)
        if issued == UNREGISTERED or client_id not in (UNREGISTERED, issued):
            raise SignInError("ChatGPT did not name this installation's client id. Start the sign-in again.")
        return issued

    async def _verify(self, tokens: Tokens, client_id: str, nonce: str) -> None:
        keys = await self._server.get(f"{self._url}/.well-known/jwks.json", id_token.KeySet)
        now = self._clock.now()
        id_token.verify(tokens.id_token or "", keys, issuer=self._url, client_id=client_id, nonce=nonce, now=now)
        if _PLAN_SCOPE not in (self.scope if tokens.scope is None else tokens.scope).split():
            raise SignInError("ChatGPT did not allow the use of your plan. It needs Plus or Pro, and your consent.")


class _UserCode(Struct, frozen=True):
    device_auth_id: str
    user_code: str
    interval: float = 5


class _Approval(Struct, frozen=True):
    authorization_code: str
    code_verifier: str


class Codex(Issuer):
    """The route of OpenAI's own client. It has no public contract, and needs a client id that OpenAI knows."""

    kind = "codex"
    name = "ChatGPT"
    home = "https://auth.openai.com"
    scope = "openid profile email offline_access api.connectors.read api.connectors.invoke"
    paths = Endpoints("/oauth/token", "/oauth/authorize", "", "/oauth/revoke")
    redirect = "http://localhost:{port}/auth/callback"
    ports = (1455, 1457)
    speaks_json = True

    async def device_login(self, client_id: str) -> DeviceLogin:
        root = f"{self._url}/api/accounts/deviceauth"
        given = await self._server.post(f"{root}/usercode", {"client_id": client_id}, _UserCode, as_json=True)
        code = device.DeviceCode(
            given.device_auth_id, given.user_code, f"{self._url}/codex/device", None, 900, given.interval
        )
        fields = {"device_auth_id": given.device_auth_id, "user_code": given.user_code}

        async def finish() -> Credentials:
            approval = await device.poll(
                code,
                lambda: self._server.post(f"{root}/token", fields, _Approval, as_json=True),
                self._clock,
                pending=lambda refusal: refusal.status in (403, 404),
            )
            redirect = f"{self._url}/deviceauth/callback"
            tokens = await self._exchange(client_id, approval.authorization_code, approval.code_verifier, redirect)
            return await self._signed_in(tokens, client_id)

        return DeviceLogin(code.verification_uri, code.user_code, finish)

    def _authorize_fields(self, client_id: str, app_name: str, host_id: str) -> dict[str, str]:
        return {"id_token_add_organizations": "true", "codex_cli_simplified_flow": "true", "originator": app_name}

    async def _account(self, tokens: Tokens) -> str:
        match id_token.claims_of(tokens.access_token):
            case {"https://api.openai.com/auth": {"chatgpt_account_id": str(account)}}:
                return account
        raise SignInError("The token names no ChatGPT account. Sign in with an account that has a plan.")
