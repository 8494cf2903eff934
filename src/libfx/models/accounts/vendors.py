"""Finds a sign-in's issuer, and gives it a connection."""

import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from libfx.models.accounts.issuer import Issuer
from libfx.models.accounts.openai import ChatGpt, Codex
from libfx.models.accounts.vercel import Vercel
from libfx.models.accounts.xai import Grok
from libfx.models.credentials import Credentials, Kind
from libfx.net.transport import transport_for

if TYPE_CHECKING:
    import httpx2

ISSUERS: dict[Kind, type[Issuer]] = {issuer.kind: issuer for issuer in (ChatGpt, Codex, Grok, Vercel)}


@contextlib.asynccontextmanager
async def connect(
    kind: Kind, stand_in: str | None = None, http_client: "httpx2.AsyncClient | None" = None
) -> AsyncIterator[Issuer]:
    transport = transport_for(http_client)
    try:
        yield ISSUERS[kind](transport, stand_in)
    finally:
        await transport.close()


def connect_for(
    credentials: Credentials, kinds: tuple[Kind, ...], http_client: "httpx2.AsyncClient | None" = None
) -> contextlib.AbstractAsyncContextManager[Issuer]:
    """Connect to whoever gave these tokens, which must be one of `kinds`."""
    if not isinstance(credentials, Credentials) or credentials.kind not in kinds:
        raise ValueError(f"These are not the credentials of a {ISSUERS[kinds[0]].name} sign-in.")
    return connect(credentials.kind, credentials.issuer, http_client)
