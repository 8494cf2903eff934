import asyncio

import pytest

import libfx
from support.fleet import Fleet, settle, types_in
from support.sdk import Gated, call, error_in, results_seen, texts_seen


async def started(fleet, answers, *tools):
    agent, model = fleet.agent(answers, *tools)
    await (turn := agent.session("s").prompt("Go.")).accepted
    return agent, model, turn


async def cut_off(fleet, agent, times):
    for _ in range(times):
        handling = await fleet.deliver(agent)
        await fleet.pass_time(17)
        assert not handling.done()
        await fleet.pass_time(2)
        handling.result()


@pytest.mark.parametrize(("seconds", "yields"), [(69, False), (70, True)])
async def test_inside_the_reserve_a_turn_yields_and_goes_on_with_no_notice(seconds, yields):
    async with Fleet(max_duration=100) as fleet:
        agent, model, turn = await started(fleet, [call("slow"), "done"], (slow := Gated(idempotent=False)).tool)
        handling = await fleet.deliver(agent)
        await fleet.pass_time(seconds)
        slow.go.set()
        await handling
        assert (len(model.requests), [delay for _, delay in fleet.queue]) == ((1, [0]) if yields else (2, []))
        if yields:
            await (await fleet.deliver(agent))
            assert (await types_in(turn))[-5:] == ["turn_yield", "turn_resume", "text_delta", "reply_end", "turn_end"]
        assert texts_seen(model) == ["Go.", "", "finished"]


async def test_with_no_queue_a_turn_that_yields_goes_on_unread():
    async with Fleet(queued=False, max_duration=20) as fleet:
        _, model, turn = await started(fleet, [call("slow"), "done"], (slow := Gated(idempotent=False)).tool)
        await settle()
        await fleet.pass_time(10)
        slow.go.set()
        await settle()
        assert len(model.requests) == 2
        assert "turn_yield" in await types_in(turn)


async def test_a_write_still_running_at_the_cut_off_is_stopped_and_never_run_again():
    async with Fleet(max_duration=20) as fleet:
        agent, model, turn = await started(fleet, [call("slow"), "done"], (slow := Gated(idempotent=False)).tool)
        await cut_off(fleet, agent, 1)
        assert fleet.seen("session.deadline", "cutoffs") == [1]
        await (await fleet.deliver(agent))
        assert ((await turn.result).text, len(slow.runs)) == ("done", 1)
        assert [message.status for message in results_seen(model)] == ["outcome_unknown"]


async def test_a_call_that_is_cut_off_three_times_is_answered_as_possibly_run():
    async with Fleet(max_duration=20) as fleet:
        slow = Gated(effect="idempotent_write")
        agent, model, turn = await started(fleet, [call("slow"), "done"], slow.tool)
        await cut_off(fleet, agent, 3)
        assert (await fleet.deliver(agent)).done()
        assert (await turn.result).text == "done"
        assert (fleet.seen("session.deadline", "cutoffs"), slow.runs) == ([1, 2, 3], slow.runs[:1] * 3)
        [result] = results_seen(model)
        assert (result.status, error_in(result)["output_so_far"][:8]) == ("outcome_unknown", "half-way")


async def test_a_model_request_that_is_cut_off_three_times_cancels_its_turn():
    async with Fleet(max_duration=20) as fleet:
        agent, model, turn = await started(fleet, lambda _: asyncio.Event().wait())
        await cut_off(fleet, agent, 3)
        assert (await fleet.deliver(agent)).done()
        result = await turn.result
        assert (result.stop_reason, result.error.code, len(model.requests)) == ("cancelled", "FX_TOO_MANY_CUTOFFS", 3)


async def test_a_handlers_own_short_deadline_leaves_time_to_work_and_is_kept():
    async with Fleet() as fleet:
        agent, _, _ = await started(fleet, [call("slow")], (slow := Gated(idempotent=False)).tool)
        handling = await fleet.deliver(agent, deadline=fleet.start + 10)
        assert slow.started.is_set()
        await fleet.pass_time(9)
        assert (handling.done(), fleet.seen("session.deadline", "cutoffs")) == (True, [1])


@pytest.mark.parametrize("deadline", [0, 60, 1_000_020])
async def test_a_delivery_with_no_time_to_work_fails_rather_than_queue_another(deadline):
    async with Fleet(reserve=20) as fleet:
        agent, _, _ = await started(fleet, [])
        with pytest.raises(libfx.FxError, match="seconds since the epoch") as failure:
            await (await fleet.deliver(agent, deadline=deadline))
        assert (failure.value.code, fleet.queue, await fleet.epochs()) == ("FX_DEADLINE_TOO_NEAR", [], [])


async def test_run_in_request_runs_in_the_caller_with_a_wake_past_its_deadline():
    async with Fleet(run_in_request=True, max_duration=100) as fleet:
        agent, model, turn = await started(fleet, ["done"])
        await settle()
        assert (len(model.requests), [delay for _, delay in fleet.queue]) == (1, [105])
        before = await fleet.store.read("s")
        await (await fleet.deliver(agent))
        assert ((await turn.result).text, await fleet.store.read("s"), fleet.queue) == ("done", before, [])


async def test_the_wake_finishes_what_a_request_could_not():
    async with Fleet(run_in_request=True, max_duration=100) as fleet:
        _, _, turn = await started(fleet, lambda _: asyncio.Event().wait())
        await settle()
        fleet.clock.advance(105, wake=False)
        await (await fleet.deliver(fleet.agent(["done"])[0]))
        assert (await turn.result).text == "done"


async def test_close_with_a_timeout_leaves_a_long_turn_to_another_worker():
    async with Fleet(queued=False) as fleet:
        agent, model, _ = await started(fleet, [call("slow")], (slow := Gated(idempotent=False)).tool)
        await settle()
        closing = asyncio.create_task(agent.close(timeout=10))
        await settle()
        await fleet.pass_time(5)
        slow.go.set()
        await closing
        other, successors = fleet.agent(["done"])
        assert (await other.session("s").resume().result).text == "done"
        assert (len(model.requests), texts_seen(successors)) == (1, ["Go.", "", "finished"])


async def test_deploys_that_each_cut_one_slow_request_do_not_cancel_its_turn():
    async with Fleet(queued=False) as fleet:
        for _ in range(4):
            agent, model = fleet.agent(lambda _: asyncio.Event().wait())
            await agent.session("s").prompt("Go.", message_id="m").accepted
            await settle()
            closing = asyncio.create_task(agent.close(timeout=10))
            await settle()
            await fleet.pass_time(10)
            await closing
            assert len(model.requests) == 1
        assert (await fleet.agent(["done"])[0].session("s").resume().result).text == "done"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lease": 0}, "lease"),
        ({"lease": None}, "lease"),
        ({"lease": float("inf")}, "lease"),
        ({"max_duration": "9"}, "max_duration"),
        ({"reserve": float("nan")}, "reserve"),
        ({"max_duration": 9, "reserve": 9}, "less than max_duration"),
        ({"name": 7}, "name"),
    ],
)
def test_bad_timing_is_refused_by_name(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Fleet(**options).durability()
