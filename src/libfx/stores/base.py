"""What a store promises.

1. A session has one log. Positions have no gaps, and a committed entry never changes.
2. An input is stored once per id, and is on the disk before `submit` returns.
3. Each claim raises the session's epoch. Every other write names an epoch, and is refused inside
   the write if that epoch is stale.
4. `release` fails if an input has arrived that the holder has not seen, so none is stranded.
5. Writes become durable in order: a synced one makes all before it durable, blobs included.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from libfx.core.records import Created, Entry, Input, Record
from libfx.core.summary import SessionInfo


class Lease(Struct, frozen=True):
    session: str
    epoch: int


class Receipt(Struct, frozen=True):
    entry: Entry
    """The input as it was first stored."""
    repeated: bool


class Query(Struct, frozen=True):
    """Which sessions to list. They come latest first."""

    agent: str | None = None
    scope: str | None = None
    parent: str | None = None
    waiting_on: str | None = None
    before: tuple[float, str] | None = None
    """The `updated_at` and id of the last session on the page before."""
    limit: int = 100


class Store(Protocol):
    async def submit(self, session: str, input: Input, origin: Created) -> Receipt:
        """Store an input, after `origin` if the session is new."""

    async def claim(self, session: str, seconds: float) -> Lease | None:
        """Take a session, unless a live holder has it. Raises FxSessionNotFoundError."""

    async def renew(self, lease: Lease, seconds: float) -> None:
        """Extend a lease. Raises FxFencedError."""

    async def append(self, lease: Lease, after: int, records: Sequence[Record], *, sync: bool) -> list[Entry]:
        """Add records, all or none, and return every entry past `after`. Raises FxFencedError."""

    async def release(self, lease: Lease, after: int | None) -> bool:
        """Give a session up, unless there are entries past `after`. Raises FxFencedError."""

    async def read(self, session: str, after: int = 0, limit: int | None = None) -> list[Entry]:
        """The entries past a position. An unknown session has none."""

    def watch(self, session: str, on_head: Callable[[int], None]) -> Callable[[], None]:
        """Report a session's last position when it moves, from any process. Returns what stops it."""

    async def put_blob(self, session: str, data: bytes) -> str:
        """Store bytes for a session, once however often they come, and return their SHA-256."""

    async def get_blob(self, session: str, name: str) -> bytes | None:
        """One of a session's own blobs, by its SHA-256 or the start of that."""

    async def describe(self, session: str) -> SessionInfo | None: ...

    async def sessions(self, query: Query) -> list[SessionInfo]: ...

    async def check(self) -> list[str]:
        """Read everything, and describe any damage."""

    async def close(self) -> None:
        """Free files and threads. The next call takes them up again."""
