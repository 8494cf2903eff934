"""One conversation kept by a host, which only has to append bytes and give them back."""

from collections.abc import Sequence
from typing import Any, Protocol

from libfx.core.errors import FxFencedError


class Persistence(Protocol):
    """It may also have these three methods.

    `save_checkpoint(through, data)`: `data` stands for every record up to the cursor `through`.
    `put_image(name, data)` and `get_image(name)`: without them, images are kept inside the records.
    """

    async def load(self) -> tuple[bytes | None, Sequence[bytes], Any]:
        """The latest checkpoint, the records after it, and the last record's cursor."""

    async def append(self, expected: Any, idempotency_key: str, data: bytes, barrier: bool) -> Any:
        """Add a record after the cursor `expected`, and return its own, or raise FxFencedError if that is stale.

        A record that is not a `barrier` may be acknowledged before it is durable, if order is kept.
        """


class MemoryPersistence:
    """The smallest whole example of a `Persistence`. Its cursors are counts of records."""

    def __init__(self) -> None:
        self.records: list[bytes] = []
        self.images: dict[str, bytes] = {}
        self.checkpoint: tuple[int, bytes | None] = 0, None
        self._cursors: dict[str, int] = {}

    async def load(self) -> tuple[bytes | None, Sequence[bytes], int]:
        through, data = self.checkpoint
        return data, self.records[through:], len(self.records)

    async def append(self, expected: int, idempotency_key: str, data: bytes, barrier: bool) -> int:
        if idempotency_key not in self._cursors:
            if expected != len(self.records):
                raise FxFencedError
            self.records.append(data)
            self._cursors[idempotency_key] = len(self.records)
        return self._cursors[idempotency_key]

    async def save_checkpoint(self, through: int, data: bytes) -> None:
        self.checkpoint = through, data

    async def put_image(self, name: str, data: bytes) -> None:
        self.images[name] = data

    async def get_image(self, name: str) -> bytes | None:
        return self.images.get(name)


class HostImages:
    """A persistence's image methods, as a media store."""

    def __init__(self, persistence: Any) -> None:
        self._persistence = persistence

    @classmethod
    def of(cls, persistence: Persistence) -> "HostImages | None":
        return cls(persistence) if hasattr(persistence, "put_image") and hasattr(persistence, "get_image") else None

    async def put(self, key: str, data: bytes, mime_type: str) -> str:
        await self._persistence.put_image(key.removeprefix("sha256/"), data)
        return key

    async def get(self, key: str) -> bytes | None:
        data: bytes | None = await self._persistence.get_image(key.removeprefix("sha256/"))
        return data
