"""What a front end needs to keep its user's sign-ins."""

from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING

from libfx.models.accounts.routes import kinds_for, routed
from libfx.models.accounts.source import Source
from libfx.models.accounts.supplied import supplied
from libfx.models.credentials import Kind, check_issuer, secrets_of
from libfx.models.exchange import fetch
from libfx.models.provider import Provider, access_of
from libfx.net.transport import DefaultTransport, TransportError, read_and_close

if TYPE_CHECKING:
    from libfx.models.accounts.issuer import Issuer
    from libfx.models.accounts.vercel import Team

__all__ = [
    "DefaultTransport",
    "Kind",
    "Source",
    "TransportError",
    "check_issuer",
    "connect",
    "fetch",
    "kinds_for",
    "list_teams",
    "read_and_close",
    "routed",
    "secrets_of",
    "supplied",
]


def connect(kind: Kind, stand_in: str | None) -> "AbstractAsyncContextManager[Issuer]":
    """A vendor's sign-in server. OAuth is loaded only now, since most runs have no use for it."""
    from libfx.models.accounts import vendors

    return vendors.connect(kind, stand_in)


async def list_teams(provider: Provider) -> "list[Team]":
    """The teams of whoever is signed in to the gateway. Raises FxError."""
    from libfx.models.accounts.vercel import Vercel

    transport = DefaultTransport()
    try:
        credentials = await access_of(provider).current(transport, "")
        assert credentials
        return await Vercel(transport, credentials.issuer).teams(credentials)
    finally:
        await transport.close()
