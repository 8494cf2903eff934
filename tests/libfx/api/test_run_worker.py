import asyncio
import gc
from collections import Counter

import pytest

import libfx
from libfx.api.link import STALLED_TICKS
from support.fleet import Fleet, Queue, settle
from support.sdk import Gated, call, scripted, until
from support.waiting import eventually

WAIT = {"built_in_tools": ["durable_wait", "ask_user"]}
SLEEP = call("durable_wait", duration_seconds=600, reason="Later.")


async def leave_due(fleet, count):
    """Sessions whose prompts another process stored, and did not run."""
    sender, _ = fleet.agent([], durability=libfx.world(Queue(), fleet.durability()))
    for number in range(count):
        await sender.session(f"s{number}").prompt("Go.").accepted


async def test_a_worker_fires_a_timer_that_nobody_awaits_and_returns_when_closed():
    async with Fleet(queued=False) as fleet:
        agent, model = fleet.agent([SLEEP, "done"], **WAIT)
        await agent.session("s").prompt("Go.").accepted
        serving = asyncio.create_task(agent.run_worker())
        await settle()
        fleet.clock.advance(598)
        await fleet.pass_time(1)
        assert len(model.requests) == 1
        await fleet.pass_time(1)
        assert len(model.requests) == 2
        await agent.close()
        await fleet.pass_time(1)
        serving.result()
        with pytest.raises(libfx.FxError, match="closed"):
            await agent.run_worker()


async def test_a_worker_keeps_to_its_concurrency_and_works_off_a_backlog_without_a_pause():
    async with Fleet(queued=False) as fleet:
        await leave_due(fleet, 6)
        slow = Gated(idempotent=False)
        agent, _ = fleet.agent(lambda request: "done" if request.messages[1:] else call("slow"), slow.tool)
        serving = asyncio.create_task(agent.run_worker(concurrency=2))
        await fleet.pass_time(3)
        assert len(slow.runs) == 2
        slow.go.set()
        await settle(1000)
        assert len(await agent.list_sessions(waiting_on="user_message")) == 6
        serving.cancel()


@pytest.mark.parametrize("method", ["due", "append"])
async def test_a_worker_outlives_a_failing_store_and_logs_it_once(method, caplog):
    async with Fleet(queued=False) as fleet:
        agent, model = fleet.agent(["done"])
        serving = asyncio.create_task(agent.run_worker())
        await settle()
        await leave_due(fleet, 1)
        fleet.store.broken = {method}
        await fleet.pass_time(40)
        assert caplog.messages == [f"The agent default could not run a session: {method} is down"]
        fleet.store.broken = set()
        await fleet.pass_time(3)
        assert len(model.requests) == 1
        serving.cancel()


async def test_a_close_that_is_out_of_time_waits_for_a_slow_store_while_sessions_are_ending(monkeypatch, caplog):
    async with Fleet(queued=False, lease=1000) as fleet:
        slow, release, one_at_a_time = Gated(idempotent=True), fleet.store.release, asyncio.Lock()

        async def slow_release(*arguments):
            async with one_at_a_time:
                await fleet.clock.sleep(STALLED_TICKS // 2)  # Each second that passes here is one tick.
                return await release(*arguments)

        monkeypatch.setattr(fleet.store, "release", slow_release)
        agent, _ = fleet.agent(lambda _: call("slow"), slow.tool)
        for number in range(4):
            await agent.session(f"s{number}").prompt("Go.").accepted
        await eventually(lambda: len(slow.runs) == 4)
        closing = asyncio.create_task(agent.close(timeout=0))
        await fleet.pass_time(3 * STALLED_TICKS)
        closing.result()
        assert (len(await fleet.store.due("default", 9)), caplog.messages) == (4, [])


async def test_a_worker_whose_store_cannot_be_opened_fails_at_once(tmp_path):
    (tmp_path / "sessions.db").write_bytes(b"not a database" * 100)
    async with scripted([], libfx.local(tmp_path))[0] as agent:
        with pytest.raises(libfx.FxJournalInvalidError):
            await agent.run_worker()
        with pytest.raises(ValueError, match="concurrency"):
            await agent.run_worker(concurrency=0)


async def test_idle_and_waiting_sessions_hold_no_task_timer_or_object(tmp_path):
    answers = {"idle": "done", "timer": SLEEP, "question": call("ask_user", question="Why?"), "approval": call("pay")}
    pay = Gated("pay", idempotent=False, requires_approval=True)
    agent, model = scripted(lambda r: answers[r.messages[0].text], libfx.local(tmp_path), tools=[pay.tool], **WAIT)
    ends = {"idle": "turn_end", "timer": "timer_started"}
    loop, tasks = asyncio.get_running_loop(), asyncio.all_tasks()

    async def census(each):
        turns = (until(agent.session().prompt(k), ends.get(k, "interrupt_raised")) for k in list(answers) * each)
        await asyncio.gather(*turns)
        await eventually(lambda: asyncio.all_tasks() == tasks)
        await agent.list_sessions(limit=1)  # The store's thread remembers its last batch.
        await settle()
        model.requests.clear()
        gc.collect()
        objects = gc.get_objects()
        # A container's own entries count too: the collector does not list strings.
        return Counter(objects=len(objects), entries=sum(len(o) for o in objects if type(o) in (dict, list, set)))

    async with agent:
        await census(2)
        before, after = await census(2), await census(100)
        assert max((after - before).values(), default=0) < 200  # For 400 sessions: caches, and no more.
        assert sum(not timer.cancelled() for timer in loop._scheduled) == 1  # The test's own time limit.
        for waiting_on in ("user_message", "timer", "question", "approval"):
            assert len(await agent.list_sessions(waiting_on=waiting_on, limit=1000)) == 104
