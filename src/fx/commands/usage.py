"""`usage`: the tokens and money that fx has used on this machine."""

import time
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec.structs import astuple

import libfx
from fx.agent.store import AGENT, saved_sessions
from fx.commands.report import Report, columns, table
from libfx.host import Tally, read_ledger

PERIODS = {
    "24h": "in the last 24 hours",
    "7d": "in the last 7 days",
    "30d": "in the last 30 days",
    "today": "today",
    "month": "this month",
}
_DAYS = {"24h": 1, "7d": 7, "30d": 30}
_TOKENS = "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "reasoning_tokens"


async def usage(period: str, durability: libfx.Durability | None = None) -> Report:
    now = time.time()
    start = period_start(period, now)
    statement = await read_ledger(durability or saved_sessions(), AGENT, start)
    models = dict(sorted(statement.models.items(), key=lambda item: (-item[1].known_cost, -item[1].input_tokens)))
    total = _sum(models.values())
    first = statement.first_at
    is_full = first is not None and first <= start
    coverage = "full" if is_full else "partial"
    data = {
        "kind": "usage",
        "schema_version": 1,
        "period": period,
        "snapshot_time_ms": int(now * 1000),
        "window_start_ms": int(start * 1000),
        "coverage": {
            "status": "not_started" if first is None else coverage,
            "started_at_ms": first and int(first * 1000),
            "full_window": is_full,
        },
        "completeness": "incomplete" if total.unpriced or total.estimated else "complete",
        "totals": _totals(total),
        "models": [{"model": model, "totals": _totals(tally)} for model, tally in models.items()],
    }
    return Report(data, _text(models, total, PERIODS[period]))


async def overview(events: list[libfx.Event], width: int, durability: libfx.Durability) -> Report:
    """One session, whose `events` these are, beside the last day, week and month, in at most `width` columns."""
    tallies = {"this session": tally_of(events)}
    now = time.time()
    for period in _DAYS:
        statement = await read_ledger(durability, AGENT, period_start(period, now))
        tallies[PERIODS[period].removeprefix("in the ")] = _sum(statement.models.values())
    data = {"kind": "usage", "periods": {name: _totals(tally) for name, tally in tallies.items()}}
    rows = {
        name: f"{each.input_tokens:,} in, {each.output_tokens:,} out, cost {cost_text(each)}"
        for name, each in tallies.items()
    }
    grid = _grid("", list(tallies.items()))
    return Report(data, grid if grid.index("\n") <= width else table(rows))


def tally_of(events: list[libfx.Event]) -> Tally:
    """A turn's end also counts what its reviews and tools asked of a model. Until then, its replies stand in."""
    replies = [event for event in events if isinstance(event, libfx.ReplyEnd)]
    ended = {event.message_id: event.usage for event in events if isinstance(event, libfx.TurnEnd)}
    parts = [*ended.values(), *(reply.usage for reply in replies if reply.message_id not in ended)]
    unpriced = sum(reply.usage.cost is None for reply in replies)
    return Tally(
        requests=len(replies),
        unpriced=unpriced or sum(part.cost is None and part.input_tokens > 0 for part in parts),
        known_cost=sum(part.cost or 0 for part in parts),
        **{name: sum(getattr(part, name) for part in parts) for name in _TOKENS},
    )


def period_start(period: str, now: float) -> float:
    """A whole minute. A day and a month begin by the local clock."""
    if period in _DAYS:
        return (now - _DAYS[period] * 86_400) // 60 * 60
    today = datetime.fromtimestamp(now)
    return datetime(today.year, today.month, 1 if period == "month" else today.day).timestamp()


def _sum(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*map(astuple, tallies), strict=True)))


def _totals(tally: Tally) -> dict[str, Any]:
    return {
        "total_tokens": tally.input_tokens + tally.output_tokens,
        **{name: getattr(tally, name) for name in _TOKENS},
        "request_count": tally.requests,
        "spend": None if tally.unpriced else round(tally.known_cost, 9),
        "known_spend": round(tally.known_cost, 9),
        "unpriced_request_count": tally.unpriced,
    }


def _text(models: dict[str, Tally], total: Tally, when: str) -> str:
    if not models:
        return f"No model was used {when}."
    rows = list(models.items())
    if len(rows) > 1:
        rows.append(("total", total))
    lines = [f"Usage {when}", "", _grid("model", rows)]
    if total.unpriced:
        lines += ["", f"Requests with no known price: {total.unpriced:,}. `fx help usage` says where prices come from."]
    if total.estimated:
        lines += [f"Requests whose tokens are an estimate, as their server counted none: {total.estimated:,}."]
    return "\n".join(lines)


def _grid(heading: str, tallies: list[tuple[str, Tally]]) -> str:
    rows = [[heading, "requests", "input", "of that cached", "output", "cost"]]
    for name, tally in tallies:
        counts = tally.requests, tally.input_tokens, tally.cache_read_tokens, tally.output_tokens
        rows.append([name, *(f"{count:,}" for count in counts), cost_text(tally)])
    return columns(rows, numbers_from=1)


def cost_text(tally: Tally) -> str:
    if tally.unpriced and not tally.known_cost:
        return "unknown"
    amount = _dollars(tally.known_cost)
    return f"{amount} + unknown" if tally.unpriced else amount


def _dollars(cost: float) -> str:
    if 0 < cost < 0.0001:
        return "under $0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"
