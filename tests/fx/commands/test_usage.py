import asyncio
import time

import pytest

import libfx
from fx.commands.usage import period_start
from libfx.api.durability import Deployment
from libfx.host import HostOptions
from libfx.stores.sqlite.store import SqliteStore
from support.fx import call
from support.wire import SkippingClock

DAY = 86_400


def step(input, output, **fields):
    return {"text": "Hi.", "usage": [input, output], **fields}


def test_with_no_history_it_says_so_and_creates_nothing(fx):
    data = fx.json("usage")
    assert (data["period"], data["models"], data["totals"]["request_count"]) == ("30d", [], 0)
    assert data["coverage"] == {"status": "not_started", "started_at_ms": None, "full_window": False}
    assert fx.run("usage", "--period", "year").returncode == 2
    assert not fx.profile.exists()


def test_a_cost_is_fixed_when_it_is_made_and_an_unknown_one_is_never_zero(fx, serve):
    server = serve([step(1000, 100) | call("glob_files", pattern="*"), step(2000, 200), step(500, 50), step(7, 3)])
    local = {"protocol": "openai-chat-completions", "base_url": f"{server.url}/v1", "auth": {"type": "none"}}

    def ask(price, *flags):
        known = {"m": {"prices": {"input": price, "output": 10 * price}}}
        fx.settings({"providers": {"box": local | {"model_metadata": known}}, "model": "m"})
        assert fx.run("ask", *flags, "Go.").returncode == 0

    ask(1)
    ask(100, "--no-save")
    data = fx.json("usage", "--period", "24h")
    assert (data["completeness"], data["coverage"]["status"]) == ("complete", "partial")
    assert (data["totals"]["request_count"], data["totals"]["total_tokens"], data["totals"]["spend"]) == (
        3,
        3850,
        0.106,
    )
    ask(1, "--model", "other")
    data = fx.json("usage")
    assert [(each["model"], each["totals"]["spend"]) for each in data["models"]] == [
        ("box/m", 0.106),
        ("box/other", None),
    ]
    assert (data["completeness"], data["totals"]["spend"], data["totals"]["known_spend"]) == ("incomplete", None, 0.106)
    costs = [line.split(None, 5)[-1] for line in fx.run("usage").stdout.splitlines()[3:6]]
    assert costs == ["$0.1060", "unknown", "$0.1060 + unknown"]


def test_a_period_counts_its_own_requests_whatever_became_of_their_sessions(fx, serve):
    server, clock = serve([step(1, 0), step(20, 0), step(300, 0), step(4000, 0)]), SkippingClock()

    async def use(name, *ages):
        options = {"provider": libfx.Provider("p", server.url), "host": HostOptions(clock=clock)}
        durability = libfx.Durability(Deployment(SqliteStore(str(fx.profile / "sessions"), clock)))
        async with libfx.create_agent(name=name, model="m", durability=durability, **options) as agent:
            for age in ages:
                clock.skipped = -age * DAY
                await agent.session("s").prompt("Go.").result
            await agent.session("s").remove()

    asyncio.run(use("fx", 10, 2, 0))
    asyncio.run(use("another-program", 0))
    reports = [fx.json("usage", "--period", period) for period in ("24h", "7d", "30d")]
    assert [report["totals"]["input_tokens"] for report in reports] == [300, 320, 321]
    assert [report["coverage"]["full_window"] for report in reports] == [True, True, False]


def test_a_wild_count_neither_fails_the_turn_nor_the_report(fx):
    fx.model([step(2**63 - 1, 2**63 - 1) | call("glob_files", pattern="*"), step(2**63 - 1, 1)])
    assert fx.run("ask", "Go.").returncode == 0
    assert fx.json("usage")["totals"]["request_count"] == 2


@pytest.mark.parametrize(
    ("period", "start"), [("today", "03-08 00:00"), ("month", "03-01 00:00"), ("24h", "03-07 11:00")]
)
def test_a_day_begins_by_the_local_clock_even_as_it_changes(period, start):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        noon = time.mktime((2026, 3, 8, 12, 0, 30, 0, 0, -1))
        began = time.strftime("%m-%d %H:%M", time.localtime(period_start(period, noon)))
    time.tzset()
    assert began == start
