import asyncio
from unittest.mock import ANY

import pytest

import libfx
from libfx.engine.tending import MAX_RETRIES
from support.fleet import Fleet, settle
from support.sdk import Gated, call, results_seen, until
from support.waiting import eventually


def again(wake):
    return wake | {"rank": ANY}


async def begin(fleet, slow, *more, answers=("first",), **delivery):
    """A worker that holds the session, inside the slow tool."""
    calls = [call(tool.name) for tool in (slow.tool, *more)]
    agent, _ = fleet.agent([calls, *answers], slow.tool, *more)
    await (turn := agent.session("s").prompt("Go.")).accepted
    wake = fleet.queue[0][0]
    handling = await fleet.deliver(agent, **delivery)
    assert slow.started.is_set()
    return turn, wake, handling


async def test_one_worker_holds_a_session_and_each_claim_raises_the_epoch():
    async with Fleet() as fleet:
        turn, wake, handling = await begin(fleet, slow := Gated(idempotent=False))
        other, model = fleet.agent(["second"])
        await (await fleet.deliver(other, wake))
        assert (model.requests, fleet.queue) == ([], [(again(wake), 15)])
        slow.go.set()
        await handling
        assert (await turn.result).text == "first"
        await other.session("s").prompt("Again.").accepted
        await (await fleet.deliver(other))
        assert list(dict.fromkeys(await fleet.epochs())) == [1, 2]


@pytest.mark.parametrize("delivery", [{}, {"delivery_id": "d1"}])
@pytest.mark.parametrize("options", [{}, {"max_duration": 100}, {"queue_leases": True}])
async def test_a_wake_that_comes_twice_leaves_a_renewing_holder_alone(options, delivery):
    async with Fleet(**options) as fleet:
        turn, wake, _ = await begin(fleet, slow := Gated(idempotent=False), **delivery)
        await (await fleet.deliver(fleet.agent(["second"])[0], wake, **delivery))
        slow.go.set()
        assert (await turn.result).text == "first"


async def test_a_lease_is_renewed_each_third_of_its_length_until_it_is_released():
    async with Fleet(lease=9) as fleet:
        _, wake, handling = await begin(fleet, slow := Gated(idempotent=False))
        await fleet.pass_time(10)
        await (await fleet.deliver(fleet.agent([])[0], wake))
        assert fleet.queue == [(again(wake), 8)]
        slow.go.set()
        await handling
        await fleet.pass_time(10)
        assert fleet.store.renewals == [(fleet.start + seconds, 9) for seconds in (3, 6, 9)]


async def test_a_lease_never_runs_past_the_deadline():
    async with Fleet(lease=9, max_duration=20) as fleet:
        await begin(fleet, Gated(idempotent=False))
        await fleet.pass_time(17)
        assert [at + seconds - fleet.start for at, seconds in fleet.store.renewals] == [12, 15, 18, 20]


async def test_a_silent_holders_session_frees_when_its_lease_lapses():
    async with Fleet() as fleet:
        turn, wake, _ = await begin(fleet, Gated(idempotent=False))
        other, model = fleet.agent(["second"])
        fleet.clock.advance(14, wake=False)
        await (await fleet.deliver(other, wake))
        assert (model.requests, fleet.queue) == ([], [(again(wake), 1)])
        fleet.clock.advance(1, wake=False)
        await (await fleet.deliver(other))
        assert (await turn.result).text == "second"


@pytest.mark.parametrize(("holders", "strangers"), [(7, 8), (7, None), (None, None)])
async def test_with_queue_leases_nothing_is_renewed_and_another_message_waits_for_the_deadline(holders, strangers):
    async with Fleet(queue_leases=True, max_duration=100) as fleet:
        _, wake, _ = await begin(fleet, Gated(idempotent=False), delivery_id=holders)
        await fleet.pass_time(40)
        other, model = fleet.agent(["second"])
        await (await fleet.deliver(other, wake, delivery_id=strangers))
        assert (fleet.store.renewals, model.requests, fleet.queue) == ([], [], [(again(wake), 60)])


async def test_with_queue_leases_the_holders_own_message_takes_over_at_once():
    async with Fleet(queue_leases=True) as fleet:
        delivery = {"delivery_id": 7, "deadline": fleet.start + 100}
        turn, wake, _ = await begin(fleet, Gated(idempotent=False), **delivery)
        other, model = fleet.agent(["second"])
        await (await fleet.deliver(other, wake, **delivery))
        assert [message.status for message in results_seen(model)] == ["outcome_unknown"]
        assert (await turn.result).text == "second"


async def test_a_replaced_worker_stores_nothing_and_starts_no_effect():
    async with Fleet() as fleet:
        look, pay, successors = (
            Gated("look", effect="read"),
            Gated("pay", idempotent=False),
            Gated("look", effect="read"),
        )
        _, wake, handling = await begin(fleet, look, pay.tool)
        fleet.clock.advance(15, wake=False)
        look.go.set()  # It thaws just as it is replaced.
        await fleet.store.claim("s", 1)
        before = await fleet.store.read("s")
        await settle()
        assert (pay.runs, await fleet.store.read("s"), fleet.seen("session.fenced", "epoch")) == ([], before, [1])
        await handling
        assert fleet.seen("session.error", "error") == []
        # In case its successor dies too, it has left a wake.
        assert fleet.queue == [(again(wake), 15)]
        fleet.clock.advance(15)
        successors.go.set()
        await fleet.deliver(fleet.agent([], successors.tool, pay.tool)[0])
        assert len(pay.runs) == 1


async def test_a_replaced_worker_with_nothing_to_write_is_stopped_by_its_renewal():
    async with Fleet() as fleet:
        asked = asyncio.Event()
        agent, _ = fleet.agent(lambda _: asked.set() or asyncio.Event().wait())
        await agent.session("s").prompt("Go.").accepted
        handling = await fleet.deliver(agent)
        fleet.clock.advance(15, wake=False)
        await fleet.store.claim("s", 100)
        await fleet.pass_time(1)
        assert (asked.is_set(), handling.done(), fleet.seen("session.fenced", "epoch")) == (True, True, [1])


async def test_a_failed_write_is_reported_and_fails_the_delivery():
    async with Fleet() as fleet:
        turn, wake, handling = await begin(fleet, slow := Gated(idempotent=False))
        fleet.store.broken = {"append"}
        slow.go.set()
        with pytest.raises(libfx.FxStoreError) as failure:
            await handling
        assert fleet.seen("session.error", "error") == [failure.value]
        fleet.store.broken = set()
        await (await fleet.deliver(fleet.agent(["second"], slow.tool)[0], wake))
        assert ((await turn.result).text, len(slow.runs)) == ("second", 1)


async def test_with_no_queue_a_failed_delivery_is_tried_again():
    async with Fleet(queued=False) as fleet:
        agent, model = fleet.agent(["done"])
        fleet.store.broken = {"append", "release"}
        await agent.session("s").prompt("Go.").accepted
        await eventually(lambda: fleet.seen("session.error", "error"))
        fleet.store.broken = set()
        await fleet.pass_time(1)
        assert len(model.requests) == 1


async def test_a_store_that_stays_down_fails_the_wait_and_its_return_needs_no_lease_to_lapse():
    async with Fleet(queued=False, lease=3600) as fleet:
        agent, model = fleet.agent(["done"])
        fleet.store.broken = {"append", "release"}
        waiting = asyncio.ensure_future(agent.session("s").prompt("Go.").result)
        await fleet.pass_time(MAX_RETRIES * 3)
        with pytest.raises(libfx.FxStoreError, match="append is down"):
            waiting.result()
        fleet.store.broken = set()
        await (turn := agent.session("s").resume()).accepted
        await settle()
        assert len(model.requests) == 1
        assert (await turn.result).text == "done"


async def test_a_lease_claimed_for_a_prompt_is_used_though_a_reader_came_first():
    async with Fleet(queued=False) as fleet:
        answers = [call("ask_user", question="Why?"), "one", "two"]
        agent, model = fleet.agent(answers, built_in_tools=["ask_user"], exclusive=True)
        question = await until(first := agent.session("s").prompt("Go."), "interrupt_raised")
        await settle()
        submit = fleet.store.submit

        async def slowly(*arguments):
            await settle(50)
            return await submit(*arguments)

        fleet.store.submit = slowly
        second, reading = agent.session("s").prompt("Next."), asyncio.ensure_future(first.result)
        await second.accepted
        await agent.session("s").answer_question(question.id, "So.")
        await settle()
        assert (reading.done(), len(model.requests)) == (True, 3)


async def test_close_awaits_running_turns_and_frees_their_leases():
    async with Fleet() as fleet:
        fleet.queue.close = fleet.queue.start = pytest.fail
        agent, _ = fleet.agent([call("slow"), "done"], (slow := Gated(idempotent=False)).tool)
        await agent.session("s").prompt("Go.").accepted
        await fleet.deliver(agent)
        closing = asyncio.create_task(agent.close())
        await fleet.pass_time(20)
        assert not closing.done()
        slow.go.set()
        await closing
        assert (await fleet.store.describe("s")).stop_reason == "end_turn"
        assert (await fleet.store.claim("s", 1, due_only=False)).epoch == 2


async def test_close_awaits_a_turn_that_nobody_reads_and_leaves_a_shared_store_open(tmp_path):
    slow, durability = Gated(idempotent=False), libfx.local(tmp_path)
    model = libfx.ScriptedModel([call("slow"), "done"])
    async with libfx.create_agent(name="other", model=model, durability=durability) as other:
        agent = libfx.create_agent(model=model, tools=[slow.tool], durability=durability)
        agent.session("s").prompt("Go.")
        await slow.started.wait()
        asyncio.get_running_loop().call_later(0.05, slow.go.set)
        await agent.close()
        assert len(model.requests) == 2
        assert (await other.open_session("s")).history[-1].text == "done"
    assert list((tmp_path / "holders").iterdir()) == []


@pytest.mark.parametrize("inside", [True, False])
async def test_a_cancelled_block_leaves_a_long_turn_to_be_resumed(inside):
    async with Fleet(queued=False) as fleet:
        agent, _ = fleet.agent([call("slow")], (slow := Gated(idempotent=False)).tool)

        async def main():
            async with agent:
                turn = agent.session("s").prompt("Go.")
                await (turn.result if inside else turn.accepted)

        running = asyncio.create_task(main())
        await settle()
        running.cancel()
        await fleet.pass_time(3)
        assert running.cancelled()
        other, model = fleet.agent(["done"], slow.tool)
        assert (await other.session("s").resume().result).text == "done"
        assert ([message.status for message in results_seen(model)], len(slow.runs)) == (["outcome_unknown"], 1)
