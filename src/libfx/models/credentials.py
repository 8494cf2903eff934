"""What proves to a provider who is asking: an API key, or the tokens of a sign-in."""

import re
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from libfx.core.urls import parse_url
from libfx.net.transport import is_loopback

Kind = Literal["vercel", "chatgpt", "codex", "grok"]
"""The sign-ins. `chatgpt` and `codex` are two routes to a ChatGPT plan."""
SERVERS: Mapping[Kind, str] = {
    "vercel": "https://ai-gateway.vercel.sh",
    "chatgpt": "https://api.openai.com/v1",
    "codex": "https://chatgpt.com/backend-api/codex",
    "grok": "https://cli-chat-proxy.grok.com/v1",
}
"""Where the models of each are served."""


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
        if self.kind not in (None, *SERVERS):
            raise ValueError(f"kind must be one of: {', '.join(SERVERS)}.")
        check_issuer(self.issuer)

    def __repr__(self) -> str:
        return f"<Credentials: {self.kind or ('API key' if self.api_key else 'token')}>"


def secrets_of(credentials: Credentials) -> list[str]:
    return [each for each in (credentials.api_key, credentials.access_token, credentials.refresh_token) if each]


def check_issuer(stand_in: str | None) -> None:
    """Raises ValueError unless it is on this machine."""
    if stand_in and not (re.fullmatch(r"https?://[\w.:\[\]]+/?", stand_in) and is_loopback(stand_in)):
        raise ValueError("Only a loopback address, such as http://127.0.0.1:8080, may stand in for a sign-in server.")


def may_go(credentials: Credentials, url: str) -> bool:
    """Off this machine a credential travels encrypted, and a sign-in's token goes only to its own vendor."""
    if is_loopback(url):
        return True
    if credentials.kind:
        return not credentials.issuer and parse_url(url).origin == parse_url(SERVERS[credentials.kind]).origin
    return url.startswith("https:")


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
