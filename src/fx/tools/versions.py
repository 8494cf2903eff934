"""Which version of a file the model has seen. It is read from the history, so it survives a restart."""

import os
from collections.abc import Sequence
from hashlib import blake2b
from typing import BinaryIO

from msgspec import Struct

import libfx
from libfx.host import well_formed

MAX_WHOLE_BYTES = 8 * 1024 * 1024


class Snapshot(Struct, frozen=True):
    size: int
    data: bytes | None
    """None if the file is too large to hold."""
    version: str


def version_of(data: bytes) -> str:
    return blake2b(data, digest_size=8).hexdigest()


def snapshot(file: BinaryIO) -> Snapshot:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if size > MAX_WHOLE_BYTES:
        return Snapshot(size, None, f"{size} bytes")
    data = file.read()
    return Snapshot(len(data), data, version_of(data))


def seen(path: str, version: str) -> dict[str, str]:
    """The detail of a result that leaves the model knowing this version."""
    return {"path": path, "version": version}


def last_seen(history: Sequence[object], path: str) -> str | None:
    path = well_formed(path)
    for message in reversed(history):
        if isinstance(message, libfx.ToolMessage) and message.detail and message.detail.get("path") == path:
            return str(message.detail["version"])
    return None
