"""What a store promises.

1. A session has one log. Positions have no gaps, and only retention's `rewrite` changes a committed entry.
2. An input is stored once per id, and is on the disk before `submit` returns.
3. Each claim raises the session's epoch. Every other write names an epoch, and is refused inside
   the write if that epoch is stale.
4. `release` fails if an input has arrived that the holder has not seen, so none is stranded.
   An input makes its session due, and it stays due until a holder releases it.
5. Writes become durable in order: a synced one makes all before it durable, blobs included.
"""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol, runtime_checkable

from msgspec import Struct

from libfx.core.errors import FxError, FxSessionNotFoundError, FxStoreError
from libfx.core.ledger import Charge, Statement
from libfx.core.records import Created, Entry, Input, Record, Said
from libfx.core.session_info import SessionInfo

OnGrowth = Callable[[int, Sequence[Entry]], None]
"""Is given a session's last position, which is 0 once it is removed, and the newest entries if they are at hand."""


class DiskFullError(FxStoreError):
    """Nothing of the write was stored, so it can be made again."""


class OutageError(FxStoreError):
    """The server may be back soon. What was being written may or may not be stored."""


class Lease(Struct, frozen=True):
    session: str
    epoch: int
    nonce: int = 0
    """Tells two claims of one epoch apart. Postgres does not sync a claim, so a crash can make it forget one."""


class Receipt(Struct, frozen=True):
    entry: Entry
    """The input as it was first stored."""
    repeated: bool
    agent: str
    """The session's owner."""


class NextLook(Struct, frozen=True):
    """When a session is next worth a worker's look, if no input comes first."""

    at: float | None
    held: bool = False
    """Whether another holder has it, in which case `at` is when that lease ends."""
    epoch: int = 0
    rank: int = 0
    """What `note_wake` last recorded, if the session has not been claimed or released since."""


NO_LIMIT = 1 << 30


class Query(Struct, frozen=True):
    """Which sessions to list. They come latest first."""

    agent: str | None = None
    scope: str | None = None
    parent: str | None = None
    children: bool = False
    """With no `parent`: whether sessions that have one are listed too."""
    waiting_on: str | None = None
    before: tuple[float, str] | None = None
    """The `updated_at` and id of the last session on the page before."""
    limit: int = 100


def numbered(head: int, epoch: int, at: float, records: Sequence[Record]) -> list[Entry]:
    return [Entry(position, epoch, at, record) for position, record in enumerate(records, head + 1)]


def first_info(session: str, origin: Sequence[Record], now: float) -> SessionInfo:
    """The info of a new session that begins with `origin`. Raises FxSessionNotFoundError if that creates none."""
    if not origin or not isinstance(created := origin[0], Created):
        raise FxSessionNotFoundError(session)
    return SessionInfo(session, created.agent, created.parent, now, now)


def scope_refusal(info: SessionInfo, input: Input) -> FxError | None:
    """The error if a session belongs to another scope. Stores ask inside the write, which settles races for an id."""
    if isinstance(input, Said) and input.confined and input.scope != info.first_scope:
        return FxError(f"The session {info.id} is another user's. Choose another id.", code="FX_FORBIDDEN")
    return None


class Store(Protocol):
    async def submit(self, session: str, input: Input, origin: Sequence[Record]) -> Receipt:
        """Store an input. A new session begins with `origin`, whose first record is `Created`.

        Raises FxSessionNotFoundError if there is no session and no origin, and AgentSessionFailedError
        at a new prompt or steer for a session that has failed. A `scope_refusal` is raised even for a repeat.
        """

    async def find_input(self, session: str, id: str) -> Entry | None: ...

    async def claim(
        self, session: str, seconds: float, *, delivery: str | None = None, due_only: bool = True
    ) -> Lease | NextLook:
        """Take a session that is due, unless a live holder has it under another `delivery`."""

    async def note_wake(self, session: str, epoch: int, rank: int) -> None:
        """Record that a wake of this rank is queued, unless a higher one is, or the epoch is stale."""

    async def due(self, agent: str, limit: int) -> list[str]:
        """An agent's sessions that could be claimed now, those due longest first."""

    async def renew(self, lease: Lease, seconds: float) -> None:
        """Extend a lease. Raises FxFencedError."""

    def append(self, lease: Lease, after: int, records: Sequence[Record], *, sync: bool) -> Awaitable[list[Entry]]:
        """Add records, all or none, and return every entry past `after`. Raises FxFencedError.

        A holder does not wait in place for it, so a store that gives a future saves it a task for each write.
        """

    async def rewrite(self, lease: Lease, entries: Sequence[Entry], blobs: Sequence[str] = ()) -> None:
        """Replace entries, by position, and give up blobs, named as for `get_blob`. Raises FxFencedError."""

    async def release(self, lease: Lease, after: int | None, due_at: float | None = None) -> bool:
        """Give a session up until `due_at`, unless there are entries past `after`. Raises FxFencedError."""

    async def read(self, session: str, after: int = 0, limit: int | None = None) -> list[Entry]:
        """The entries past a position. An unknown session has none."""

    async def skim(self, session: str, kinds: tuple[type[Record], ...]) -> list[Record]:
        """The records of these kinds, in order. It is for searching, so damage may go unnoticed."""

    async def open(self, session: str) -> tuple[bytes | None, list[Entry]]:
        """The session's checkpoint, and the entries after it."""

    async def save_checkpoint(self, lease: Lease, position: int, data: bytes) -> None:
        """Replace the one checkpoint that is kept. Raises FxFencedError."""

    async def turn_at(self, session: str, position: int) -> str | None:
        """The id of the last turn that started at or before a position."""

    def watch(self, session: str, on_growth: OnGrowth) -> Callable[[], None]:
        """Report when a session grows, from any process. Returns what stops it."""

    async def remove(self, session: str) -> None:
        """Delete all that a session holds. Its epoch is kept, so that an old holder stays fenced."""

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


@runtime_checkable
class Ledger(Protocol):
    """A store that sums what requests use, in the transaction that records them."""

    async def statement(self, agent: str, since: float) -> Statement: ...

    async def enter(self, agent: str, charges: Sequence[Charge]) -> None:
        """Add what no journal here records."""


class WakeFeed(Protocol):
    """How one worker hears which sessions to claim."""

    async def take(self, limit: int) -> list[str]: ...

    async def wait(self) -> None:
        """Until it is worth taking again."""

    def close(self) -> None: ...


class WakeQueue(Protocol):
    """A store that queues a session's wake in the transaction that makes it due."""

    async def feed(self, agent: str) -> WakeFeed: ...

    async def hasten(self, session: str) -> None:
        """This process will not claim the session after all, so offer it to workers now."""
