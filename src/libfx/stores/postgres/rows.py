"""Entries, summaries and charges, as the SQL functions take them and the tables give them back."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any

import msgspec

from libfx.core.errors import FxJournalInvalidError
from libfx.core.ledger import Charge, tally
from libfx.core.records import Damaged, Entry, Input, TurnStarted
from libfx.core.session_info import SessionInfo
from libfx.stores.rows import checksum, decode, encode, filled

FIELDS = "r.position, r.epoch, r.at, r.checksum, r.body"
"""What `entry` takes."""


def records(entries: Iterable[Entry]) -> list[tuple[object, ...] | None]:
    """Positions are for the server to give, so no checksum covers them. A damaged record leaves a gap."""
    return [None if isinstance(entry.record, Damaged) else _row(entry) for entry in entries]


def _row(entry: Entry) -> tuple[object, ...]:
    record = entry.record
    body = encode(record)
    input = record.id if isinstance(record, Input) else None
    turn = record.turn if isinstance(record, TurnStarted) else None
    return entry.epoch, entry.at, checksum(0, entry.epoch, entry.at, body), body.decode(), input, turn


def summary(info: SessionInfo) -> dict[str, object]:
    columns = {name: getattr(info, name) for name in ("agent", "parent", "waiting_on", "updated_at")}
    return columns | {"info": encode(info).decode(), "scope": digest(info.scope)}


def digest(scope: str | None) -> str | None:
    return None if scope is None else sha256(scope.encode()).hexdigest()


def charges(agent: str, charges: Iterable[Charge]) -> list[dict[str, object]]:
    return [
        {"agent": agent, "minute": int(at // 60), "model": indexable(model), **msgspec.structs.asdict(tally(usage))}
        for at, model, usage in charges
    ]


def indexable(name: str) -> str:
    """Names come from models and queues too, and Postgres refuses a NUL, or a long key."""
    return name.replace("\0", "\ufffd")[:500]


def info(text: str) -> SessionInfo:
    try:
        return msgspec.json.decode(text, type=SessionInfo)
    except msgspec.DecodeError:
        raise FxJournalInvalidError("A session's summary in Postgres is damaged. Restore it from a backup.") from None


def entries(found: Iterable[Sequence[Any]], after: int, through: int) -> list[Entry]:
    return filled((entry(*row[:5]) for row in found if row[0]), after, through)


def entry(position: int, epoch: int, at: float, stored: int, text: str) -> Entry | None:
    """None if the row has been altered."""
    body = text.encode()
    is_whole = checksum(0, epoch, at, body) == stored
    return Entry(position, epoch, at, decode(position, body)) if is_whole else None
