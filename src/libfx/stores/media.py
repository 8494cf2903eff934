"""Where images are kept, when that is not the session's own store."""

import asyncio
import os
import re
from typing import Protocol

from libfx.core.ids import new_id


class MediaStore(Protocol):
    """Keys are `sha256/<hash>`, so a key's bytes never change. libfx checks the hash of what it reads."""

    async def put(self, key: str, data: bytes, mime_type: str) -> str:
        """Store the bytes durably, unless they are there, and return their URI."""

    async def get(self, key: str) -> bytes | None:
        """None if there is no such key. Raise if the store cannot answer, and the turn is tried again later."""


class LocalDirectoryMediaStore:
    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self._directory = os.path.abspath(directory)

    async def put(self, key: str, data: bytes, mime_type: str) -> str:
        from pathlib import Path

        path = self._path(key)
        await asyncio.to_thread(_write_once, path, data)
        return Path(path).as_uri()

    async def get(self, key: str) -> bytes | None:
        return await asyncio.to_thread(_read, self._path(key))

    def _path(self, key: str) -> str:
        return os.path.join(self._directory, checked_key(key))


def checked_key(key: str) -> str:
    if not re.fullmatch(r"sha256/[0-9a-f]{64}", key):
        raise ValueError(f"{key!r:.80} is not a media key.")
    return key


def _read(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


def _write_once(path: str, data: bytes) -> None:
    if _read(path) == data:
        return
    folder = os.path.dirname(path)
    os.makedirs(folder, 0o700, exist_ok=True)
    draft = f"{path}.{new_id()}"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
    fd = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(fd)  # The name must be as durable as the record that will hold it.
    finally:
        os.close(fd)
