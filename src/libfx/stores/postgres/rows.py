"""Entries, summaries and charges, as the SQL functions take them and the tables give them back."""

import functools
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import Any

import msgspec

from libfx.core.errors import FxJournalInvalidError, FxJournalVersionError
from libfx.core.ledger import Charge, tally
from libfx.core.records import Damaged, Entry, Input, Record, TurnStarted
from libfx.core.summary import SessionInfo

_encode = msgspec.json.Encoder().encode


def body(record: Record) -> str:
    return _encode(record).decode()


def records(entries: Iterable[Entry]) -> list[tuple[object, ...]]:
    """Positions are for the server to give. A damaged record leaves a gap."""
    return [
        (
            entry.epoch,
            entry.at,
            None if isinstance(entry.record, Damaged) else body(entry.record),
            entry.record.id if isinstance(entry.record, Input) else None,
            entry.record.turn if isinstance(entry.record, TurnStarted) else None,
        )
        for entry in entries
    ]


def summary(info: SessionInfo) -> dict[str, object]:
    columns = {name: getattr(info, name) for name in ("agent", "parent", "waiting_on", "updated_at")}
    return columns | {"info": _encode(info).decode(), "scope": digest(info.scope)}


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
    """An entry for every position in the range. A missing or unreadable row comes back as `Damaged`."""
    whole = {row[0]: entry(*row[:4]) for row in found if row[0]}
    return [whole.get(position) or Entry(position, 0, 0, Damaged()) for position in range(after + 1, through + 1)]


def entry(position: int, epoch: int, at: float, body: str) -> Entry:
    try:
        return Entry(position, epoch, at, _decoder().decode(body))
    except msgspec.ValidationError as error:
        raise FxJournalVersionError(
            f"Record {position} of this session was written by a newer libfx ({error}). Upgrade libfx."
        ) from None
    except msgspec.DecodeError:
        return Entry(position, 0, 0, Damaged())


@functools.cache
def _decoder() -> "msgspec.json.Decoder[Record]":
    return msgspec.json.Decoder(Record)
