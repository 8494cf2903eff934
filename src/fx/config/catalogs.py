"""Each provider's list of models, as it was last fetched. A run only ever reads it."""

import contextlib
import time
from hashlib import sha256
from typing import Literal

import msgspec

import libfx
from fx.config.document import read_start
from fx.config.profile import make_profile_folder, profile_path

_MAX_BYTES = 16 << 20


class Catalog(msgspec.Struct, frozen=True):
    version: Literal[1]
    fetched_at: float
    models: dict[str, libfx.ModelInfo]


def cached_catalog(provider: libfx.Provider) -> Catalog | None:
    """None if there is none, or it cannot be read."""
    try:
        data = read_start(_path(provider), _MAX_BYTES)
        return msgspec.json.decode(data, type=Catalog) if data else None
    except (OSError, ValueError, RecursionError):
        return None


async def refresh_catalog(provider: libfx.Provider) -> Catalog:
    """Raises ModelError."""
    from fx.config.private_files import replace_file

    catalog = Catalog(1, time.time(), await libfx.list_models(provider))
    with contextlib.suppress(OSError):
        make_profile_folder("catalogs")
        replace_file(_path(provider), msgspec.json.encode(catalog))
    return catalog


def _path(provider: libfx.Provider) -> str:
    server = sha256(f"{provider.protocol} {provider.base_url}".encode()).hexdigest()[:16]
    return profile_path("catalogs", f"{server}.json")
