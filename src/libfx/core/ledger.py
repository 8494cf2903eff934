"""The journal read as what its requests used."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from libfx.core import records as r
from libfx.core.messages import Usage

_MOST = 2**32  # A server may report any number, and an overflow in a ledger would fail the journal's write.


class Charge(NamedTuple):
    """One request that was answered."""

    at: float
    model: str
    usage: Usage


class Tally(Struct, frozen=True):
    """The sum of many charges."""

    requests: int = 0
    unpriced: int = 0
    """The requests whose cost is not known, and so is not in `known_cost`."""
    estimated: int = 0
    """The requests whose tokens are a guess."""
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    known_cost: float = 0


class Statement(Struct, frozen=True):
    models: dict[str, Tally]
    """By `provider/model`."""
    first_at: float | None
    """The minute of the first charge that was ever entered."""


def charges_in(entries: Iterable[r.Entry]) -> list[Charge]:
    charges = []
    for entry in entries:
        record = entry.record
        if type(record) is r.Replied:
            charges.append(Charge(entry.at, record.origin, record.usage))
        elif type(record) is r.Consulted:
            charges.append(Charge(entry.at, record.model, record.usage))
    return charges


def tally(usage: Usage) -> Tally:
    """The tally of one request."""
    cost = usage.cost if usage.cost is not None and 0 <= usage.cost < _MOST else None
    return Tally(
        requests=1,
        unpriced=int(cost is None),
        estimated=int(usage.estimated),
        input_tokens=_bounded(usage.input_tokens),
        output_tokens=_bounded(usage.output_tokens),
        cache_read_tokens=_bounded(usage.cache_read_tokens),
        cache_write_tokens=_bounded(usage.cache_write_tokens),
        reasoning_tokens=_bounded(usage.reasoning_tokens),
        known_cost=cost or 0.0,
    )


def _bounded(count: int) -> int:
    return min(max(count, 0), _MOST)
