"""Sign in to a ChatGPT plan, for `provider="codex"`. What fails raises SignInError.

`issuer` is a loopback server to use in OpenAI's place, in tests.
"""

import contextlib
import uuid
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from libfx.models.accounts.logins import BrowserLogin, DeviceLogin
from libfx.models.accounts.openai import UNREGISTERED
from libfx.models.accounts.vendors import connect, connect_for
from libfx.models.credentials import Credentials

if TYPE_CHECKING:
    from httpx2 import AsyncClient

__all__ = ["BrowserLogin", "DeviceLogin", "browser_login", "device_login", "refresh", "revoke"]


@contextlib.asynccontextmanager
async def browser_login(
    *,
    app_name: str,
    host_id: str | None = None,
    client_id: str | None = None,
    listen: bool = True,
    issuer: str | None = None,
    http_client: "AsyncClient | None" = None,
) -> AsyncIterator[BrowserLogin]:
    """With `host_id`, a UUID that you keep for this installation, OpenAI issues the client id: pass that as
    `client_id` when the same person signs in again. With `client_id` alone, it is the Codex route.

    Without `listen`, no port is opened, and the address must be pasted.
    """
    if not host_id and not client_id:
        raise ValueError("Give host_id, a UUID that you keep for this installation, or a client_id from OpenAI.")
    try:
        host = str(uuid.UUID(host_id)) if host_id else ""
    except ValueError:
        raise ValueError("host_id must be a UUID, such as str(uuid.uuid4()).") from None
    async with (
        connect("chatgpt" if host else "codex", issuer, http_client) as openai,
        openai.browser_login(client_id or UNREGISTERED, app_name, host_id=host, listen=listen) as login,
    ):
        yield login


@contextlib.asynccontextmanager
async def device_login(
    *, client_id: str, issuer: str | None = None, http_client: "AsyncClient | None" = None
) -> AsyncIterator[DeviceLogin]:
    """Only the Codex route has a device code, so this needs a client id that OpenAI has registered for it."""
    async with connect("codex", issuer, http_client) as openai:
        yield await openai.device_login(client_id)


async def refresh(credentials: Credentials, *, http_client: "AsyncClient | None" = None) -> Credentials:
    """Trade them for new ones, which you must keep: the old cannot be renewed twice. An agent does this itself."""
    async with connect_for(credentials, ("chatgpt", "codex"), http_client) as openai:
        return await openai.refresh(credentials)


async def revoke(credentials: Credentials, *, http_client: "AsyncClient | None" = None) -> None:
    async with connect_for(credentials, ("chatgpt", "codex"), http_client) as openai:
        await openai.revoke(credentials)
