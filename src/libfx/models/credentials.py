"""What proves to a provider who is asking: an API key, or the tokens of a sign-in."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from libfx.net.transport import is_loopback

Kind = Literal["vercel", "chatgpt", "codex", "grok"]
"""The sign-ins. `chatgpt` and `codex` are two routes to a ChatGPT plan."""


class Credentials(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An `api_key`, or an `access_token` with what renews it. `expires_at` is in seconds since the epoch."""

    api_key: str | None = None
    access_token: str | None = None
    refresh_token: str | None = None
    expires_at: float | None = None
    account_id: str | None = None
    client_id: str | None = None
    team: str | None = None
    """The Vercel team that pays."""
    kind: Kind | None = None
    """The sign-in that gave the tokens. They are sent to no other provider."""
    issuer: str | None = None
    """A loopback server that stands in for the vendor, in tests."""

    def __post_init__(self) -> None:
        if bool(self.api_key) == bool(self.access_token):
            raise ValueError("Credentials hold either an api_key or an access_token.")
        for name in ("api_key", "access_token", "refresh_token", "account_id", "client_id", "team"):
            value = getattr(self, name) or ""
            if not (isinstance(value, str) and value.isascii() and value.isprintable() and value == value.strip()):
                raise ValueError(f"The {name} holds a character that a header cannot carry.")
        if not isinstance(self.expires_at, int | float | None):
            raise TypeError("expires_at must be a number of seconds since the epoch.")
        if self.issuer and not is_loopback(self.issuer):
            raise ValueError("Only a loopback address may stand in for a vendor's sign-in server.")

    def __repr__(self) -> str:
        return f"<Credentials: {self.kind or ('API key' if self.api_key else 'token')}>"

    @property
    def secrets(self) -> list[str]:
        return [secret for secret in (self.api_key, self.access_token, self.refresh_token) if secret]


_GROK = {
    "x-xai-token-auth": "xai-grok-cli",
    "x-authenticateresponse": "authenticate-response",
    "x-grok-client-version": "1.0.6",
    "x-grok-client-identifier": "libfx",
}


def headers_of(credentials: Credentials, protocol: str, dialect: str) -> Mapping[str, str]:
    if credentials.api_key and protocol == "anthropic-messages":
        return {"x-api-key": credentials.api_key}
    headers = {"authorization": f"Bearer {credentials.api_key or credentials.access_token}"}
    if credentials.team:
        headers["x-vercel-ai-gateway-team"] = credentials.team
    account = credentials.account_id
    if dialect == "codex":
        headers |= {"originator": "libfx"} | ({"chatgpt-account-id": account} if account else {})
    elif dialect == "grok":
        headers |= _GROK | ({"x-grok-user-id": account, "x-userid": account} if account else {})
    return headers
