"""What a server last offered, kept so that its tools can be found and called without starting it first."""

import contextlib
import os
from collections.abc import Sequence
from zlib import crc32

import msgspec
from msgspec import Struct

from fx.config.document import read_start
from fx.config.profile import profile_path
from fx.mcp.entries import Entry
from libfx.host.mcp import Listed

VERSION = 1
MAX_BYTES = 32 << 20
KEPT_SECONDS = 30 * 86_400


class Catalog(Struct, frozen=True):
    tools: Sequence[Listed]
    instructions: str
    at: float
    version: int = VERSION


class _Unread(Listed, frozen=True):
    """Schemas are most of a catalog, and few are ever needed."""

    input_schema: msgspec.Raw = msgspec.Raw(b"{}")  # type: ignore[assignment]


class _Stored(Catalog, frozen=True):
    tools: list[_Unread]


def catalog_path(entry: Entry, root: str) -> str:
    """The name holds a checksum of the entry, and of the project if it is a project's."""
    place = os.fsencode(root) if entry.origin == "project" else b""
    return profile_path("mcp-catalogs", f"{entry.name}.{crc32(msgspec.json.encode(entry.fields) + place):08x}.json")


def load_catalog(path: str) -> Catalog | None:
    with contextlib.suppress(OSError, ValueError, RecursionError):
        catalog = msgspec.json.decode(read_start(path, MAX_BYTES) or b"", type=_Stored)
        if catalog.version == VERSION:
            return catalog
    return None


def save_catalog(path: str, catalog: Catalog) -> None:
    from fx.config.private_files import replace_file

    with contextlib.suppress(OSError, ValueError):
        if os.path.isdir(profile_path()):
            os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            replace_file(path, msgspec.json.encode(catalog))
            _prune(os.path.dirname(path), catalog.at - KEPT_SECONDS)


def _prune(folder: str, before: float) -> None:
    """Each start of a server rewrites its file, so an old one is of an entry that has changed or fallen out of use."""
    for name in os.listdir(folder):
        with contextlib.suppress(OSError):
            path = f"{folder}/{name}"
            if os.lstat(path).st_mtime < before:
                os.unlink(path)
