"""Charges summed by minute and model, in the transaction that records them.

A row names no session. So it outlives a removed one, and a copy of a session is not charged again.
"""

from collections.abc import Iterable
from sqlite3 import Connection

from msgspec.structs import astuple

from libfx.core.ledger import Charge, Statement, Tally, tally

_SUMS = Tally.__struct_fields__
_ADD = (
    f"INSERT INTO ledger (agent, minute, model, {', '.join(_SUMS)}) VALUES (?, ?, ?{', ?' * len(_SUMS)})"
    f" ON CONFLICT (agent, minute, model) DO UPDATE SET {', '.join(f'{s} = {s} + excluded.{s}' for s in _SUMS)}"
)
_READ = f"SELECT model, {', '.join(f'sum({s})' for s in _SUMS)} FROM ledger WHERE agent = ? AND minute >= ? GROUP BY 1"


def enter(db: Connection, agent: str, charges: Iterable[Charge]) -> None:
    for at, model, usage in charges:
        db.execute(_ADD, (agent, int(at // 60), model, *astuple(tally(usage))))


def statement(db: Connection, agent: str, since: float) -> Statement:
    [first] = db.execute("SELECT min(minute) FROM ledger WHERE agent = ?", (agent,)).fetchone()
    models = {model: Tally(*sums) for model, *sums in db.execute(_READ, (agent, int(since // 60)))}
    return Statement(models, None if first is None else first * 60)
