import asyncio

import pytest

from support.restarts import App
from support.sdk import call, error_in, play, texts_seen, until
from support.waiting import eventually

YEAR = 365 * 86_400


def sleeping(folder, seconds):
    answers = [call("durable_wait", duration_seconds=seconds, reason="the parcel"), "done", "next"]
    return App(folder, answers, built_in_tools=["durable_wait"])


@pytest.mark.parametrize("seconds", [1, YEAR])
async def test_a_timer_holds_no_worker_and_fires_after_a_restart_but_not_early(tmp_path, seconds):
    app = sleeping(tmp_path, seconds)
    await app.assert_parked("timer")
    [started] = await app.events("timer_started")
    assert (started.reason, started.deadline) == ("the parcel", app.clock.now() + seconds)
    app.clock.advance(seconds - 0.5)
    assert (await app.look()).status == "waiting"
    app.clock.advance(0.5)
    async with app.agent() as agent:
        worker = asyncio.create_task(agent.run_worker())
        await eventually(lambda: len(app.model.requests) == 2)
    await worker
    assert texts_seen(app.model) == ["Go.", "", "The wait is over."]


async def test_a_timer_fires_for_whoever_awaits_its_turn_and_a_later_prompt_keeps_its_place(tmp_path):
    app = sleeping(tmp_path, 600)
    async with app.run() as session:
        first = session.prompt("Go.")
        await until(first, "timer_started")
        await (second := session.prompt("And then?")).accepted
        app.clock.advance(600)
        assert [(await turn.result).text for turn in (first, second)] == ["done", "next"]
    assert app.results[0].status == "succeeded"


@pytest.mark.parametrize("seconds", [0.5, -1, YEAR + 1, "nan", "soon"])
async def test_a_duration_out_of_range_is_refused(seconds):
    _, [result] = await play([call("durable_wait", duration_seconds=seconds), "done"], built_in_tools=["durable_wait"])
    assert error_in(result)["type"] == "invalid_arguments"


@pytest.mark.parametrize(("passed", "status"), [(599, "rejected"), (600, "succeeded")])
async def test_a_steer_ends_a_timer_that_has_not_run_out_and_joins_the_turn(tmp_path, passed, status):
    app = sleeping(tmp_path, 600)
    await app.start()
    app.clock.advance(passed)
    async with app.run() as session:
        await session.steer("It has come.")
    assert (app.results[0].status, texts_seen(app.model)[-1]) == (status, "It has come.")
    assert len(await app.events("turn_start")) == 1


async def test_a_cancel_ends_a_timer_and_its_turn(tmp_path):
    app = sleeping(tmp_path, YEAR)
    await app.start()
    async with app.run() as session:
        await session.cancel()
    call_end, turn_end = await app.events("tool_end", "turn_end")
    assert (call_end.status, turn_end.stop_reason, len(app.model.requests)) == ("rejected", "cancelled", 1)
