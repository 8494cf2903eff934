"""Where each sign-in's tokens may go, and the address and dialect that they imply."""

import copy
from urllib.parse import urlsplit

from libfx.models.credentials import SERVERS, Kind
from libfx.models.provider import Provider
from libfx.net.transport import is_loopback


def kinds_for(provider: Provider) -> tuple[Kind, ...]:
    """The sign-ins that a provider takes, its own dialect's first. A custom provider takes none."""
    by_dialect: dict[str, tuple[Kind, ...]] = {
        "chatgpt": ("chatgpt", "codex"),
        "codex": ("codex", "chatgpt"),
        "grok": ("grok",),
    }
    kinds = ("vercel",) if provider.protocol == "ai-gateway" else by_dialect.get(provider.dialect, ())
    is_vendors = kinds and urlsplit(provider.base_url)[:2] == urlsplit(SERVERS[kinds[0]])[:2]
    return kinds if is_vendors or is_loopback(provider.base_url) else ()


def routed(provider: Provider, kind: Kind | None, stand_in: str | None) -> Provider:
    """The provider as a sign-in reaches it. A server that stood in for the issuer stands in for the model too."""
    if kind not in kinds_for(provider):
        return provider
    provider = copy.copy(provider)
    is_local = is_loopback(provider.base_url)
    if kind != "vercel" and kind != provider.dialect:
        provider.dialect = kind
        if not is_local:
            provider.base_url = SERVERS[kind]
    if stand_in and not is_local:
        provider.base_url = stand_in + urlsplit(provider.base_url).path
    return provider
