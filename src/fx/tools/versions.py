"""Which version of a file the model has seen. It is read from the history, so it survives a restart."""

import os
from collections.abc import Sequence
from hashlib import blake2b
from typing import BinaryIO

from msgspec import Struct

import libfx
from libfx.host import well_formed

MAX_WHOLE_BYTES = 8 * 1024 * 1024


class Contents(Struct, frozen=True):
    size: int
    data: bytes | None
    """None if the file is too large to hold."""
    version: str


def version_of(data: bytes) -> str:
    return blake2b(data, digest_size=8).hexdigest()


def read_contents(file: BinaryIO) -> Contents:
    data = file.read(MAX_WHOLE_BYTES + 1)  # Files such as those in /proc don't know their size.
    if len(data) > MAX_WHOLE_BYTES:
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        return Contents(size, None, f"{size} bytes")
    return Contents(len(data), data, version_of(data))


def seen(path: str, version: str) -> dict[str, str]:
    """The detail of a result that leaves the model knowing this version."""
    return {"path": path, "version": version}


def last_seen(history: Sequence[object], path: str) -> str | None:
    path = well_formed(path)
    same_reply = True
    for message in reversed(history):
        if not isinstance(message, libfx.ToolMessage):
            same_reply = False
        elif same_reply and message.name == "read_file":
            continue  # The model wrote this call before it saw that result.
        elif message.detail:
            for file in reversed(message.detail.get("files", [message.detail])):
                if file.get("path") == path and "version" in file:
                    return str(file["version"])
    return None
