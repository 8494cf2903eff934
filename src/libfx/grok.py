"""Sign in to a Grok plan, for `provider="grok"`. What fails raises SignInError.

`client_id` must be one that xAI allows. `issuer` is a loopback server to use in xAI's place, in tests.
"""

import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from libfx.models.accounts.logins import BrowserLogin, DeviceLogin
from libfx.models.accounts.vendors import connect, connect_for
from libfx.models.credentials import Credentials

if TYPE_CHECKING:
    from httpx2 import AsyncClient

__all__ = ["BrowserLogin", "DeviceLogin", "browser_login", "device_login", "refresh", "revoke"]


@contextlib.asynccontextmanager
async def browser_login(
    *,
    app_name: str,
    client_id: str,
    listen: bool = True,
    issuer: str | None = None,
    http_client: "AsyncClient | None" = None,
) -> AsyncIterator[BrowserLogin]:
    """Without `listen`, no port is opened, and the address must be pasted."""
    async with (
        connect("grok", issuer, http_client) as xai,
        xai.browser_login(client_id, app_name, listen=listen) as login,
    ):
        yield login


@contextlib.asynccontextmanager
async def device_login(
    *, client_id: str, issuer: str | None = None, http_client: "AsyncClient | None" = None
) -> AsyncIterator[DeviceLogin]:
    async with connect("grok", issuer, http_client) as xai:
        yield await xai.device_login(client_id)


async def refresh(credentials: Credentials, *, http_client: "AsyncClient | None" = None) -> Credentials:
    """Trade them for new ones, which you must keep: the old cannot be renewed twice. An agent does this itself."""
    async with connect_for(credentials, ("grok",), http_client) as xai:
        return await xai.refresh(credentials)


async def revoke(credentials: Credentials, *, http_client: "AsyncClient | None" = None) -> None:
    async with connect_for(credentials, ("grok",), http_client) as xai:
        await xai.revoke(credentials)
