"""Charges summed by minute and model, in the transaction that records them.

A row names no session. So it outlives a removed one, and a copy of a session is not charged again.
"""

from collections.abc import Iterable
from sqlite3 import Connection

from libfx.core.ledger import Charge, Statement, Tally

_SUMS = Tally.__struct_fields__
_ADD = (
    f"INSERT INTO ledger (agent, minute, model, {', '.join(_SUMS)}) VALUES (?, ?, ?{', ?' * len(_SUMS)})"
    f" ON CONFLICT (agent, minute, model) DO UPDATE SET {', '.join(f'{s} = {s} + excluded.{s}' for s in _SUMS)}"
)
_READ = f"SELECT model, {', '.join(f'sum({s})' for s in _SUMS)} FROM ledger WHERE agent = ? AND minute >= ? GROUP BY 1"
_MOST = 2**32  # A server may report any number, and an overflow here would fail the journal's write.


def enter(db: Connection, agent: str, charges: Iterable[Charge]) -> None:
    for at, model, usage in charges:
        cached = usage.cache_read_tokens, usage.cache_write_tokens
        counts = usage.input_tokens, usage.output_tokens, *cached, usage.reasoning_tokens
        cost = usage.cost if usage.cost is not None and 0 <= usage.cost < _MOST else None
        tokens = (min(max(count, 0), _MOST) for count in counts)
        db.execute(_ADD, (agent, int(at // 60), model, 1, cost is None, usage.estimated, *tokens, cost or 0.0))


def statement(db: Connection, agent: str, since: float) -> Statement:
    [first] = db.execute("SELECT min(minute) FROM ledger WHERE agent = ?", (agent,)).fetchone()
    models = {model: Tally(*sums) for model, *sums in db.execute(_READ, (agent, int(since // 60)))}
    return Statement(models, None if first is None else first * 60)
