"""Agents that share only a Postgres server, as the processes of a fleet do."""

import asyncio
import contextlib
import json
import signal
import subprocess
import sys

import pytest

import libfx
from libfx.core import records as r
from libfx.engine.tail import PAGE
from support.postgres import Relay, require_postgres
from support.sdk import Gated, call, results_seen, scripted, texts_seen, until
from support.waiting import eventually

require_postgres()


@contextlib.asynccontextmanager
async def working(agent, **options):
    serving = asyncio.create_task(agent.run_worker(**options))
    try:
        yield agent
    finally:
        await agent.close(timeout=0)
        serving.cancel()
        await asyncio.wait([serving])


def front(database, dsn=None, **options):
    """It runs nothing. A lease this long shows that nothing waited for one."""
    return scripted([], database.durability(dsn, **{"run_in_request": False, "lease": 1000} | options))[0]


async def test_any_process_prompts_steers_approves_cancels_and_streams(database):
    slow, pay = Gated(idempotent=True), libfx.tool(name="pay", idempotent=False, requires_approval=True)(lambda: "paid")
    answers = [call("slow"), call("pay"), call("durable_wait", duration_seconds=1, reason="Wait."), "Done."]
    options = {"tools": [slow.tool, pay], "built_in_tools": ["durable_wait"]}
    worker, model = scripted([*answers, call("slow")], database.durability(lease=1000), **options)
    async with working(worker), front(database) as one, front(database) as two:
        stream, turn = two.session("s").stream(), one.session("s").prompt("Go.")
        await slow.started.wait()
        await two.session("s").steer("And hurry.")
        slow.go.set()
        interrupt = await until(turn, "interrupt_raised")
        assert [info.id for info in await two.list_sessions(waiting_on="approval")] == ["s"]
        assert await two.session("s").resolve_interrupt(interrupt.id, approved=True)
        assert (await turn.result).text == "Done." and "And hurry." in texts_seen(model)
        slow.go.clear()
        turn = one.session("s").prompt("Again.")
        await eventually(lambda: len(slow.runs) == 2)
        await two.session("s").cancel()
        assert (await turn.result).stop_reason == "cancelled"
    seen = [event async for event in stream]
    assert seen == [event async for event in worker.session("s").stream()] and seen[-1].type == "turn_end"


async def test_by_default_the_process_that_is_asked_runs_the_turn_unless_it_is_another_agents(database, monkeypatch):
    monkeypatch.setattr("libfx.api.durability.HEAD_START_SECONDS", 1000)
    worker, _ = scripted(["By the worker."], database.durability(lease=1000, run_in_request=False))
    asked, _ = scripted(["Here."], database.durability(lease=1000))
    other, _ = scripted([], database.durability(lease=1000), name="other")
    async with working(worker), other:
        async with asked:
            assert (await asked.session("s").prompt("Go.").result).text == "Here."
        assert (await other.session("s").prompt("Go.").result).text == "By the worker."


async def test_a_worker_keeps_to_its_concurrency_and_leaves_the_rest_to_others(database):
    slow = Gated(idempotent=True)

    def respond(request):
        return "Done." if request.messages[1:] else call("slow")

    first, second = (scripted(respond, database.durability(lease=1000), tools=[slow.tool])[0] for _ in range(2))
    async with front(database) as agent:
        turns = [agent.session(f"s{n}").prompt("Go.") for n in range(12)]
        await asyncio.gather(*(turn.accepted for turn in turns))
        async with working(first, concurrency=2):
            await eventually(lambda: len(slow.runs) == 2)
            async with working(second, concurrency=3):
                await eventually(lambda: len(slow.runs) == 5)
                assert len(await agent._link.runtime.store.due("default", 99)) == 7
                slow.go.set()
                assert {(await turn.result).text for turn in turns} == {"Done."}


@pytest.mark.parametrize("run_in_request", [True, False])
async def test_a_parent_that_holds_the_only_slot_does_not_starve_its_children(database, run_in_request):
    def respond(request):
        below = {"top": "child", "child": "grandchild"}.get(request.messages[0].text.split()[0])
        return call("subagent", action="run", task=below) if below and not request.messages[1:] else "Done."

    durability = database.durability(lease=1000, run_in_request=run_in_request)
    worker, model = scripted(respond, durability, subagents=libfx.Subagents())
    async with working(worker, concurrency=1), front(database) as agent:
        assert (await agent.session("s").prompt("top").result).text == "Done."
    assert len(model.requests) == 5


async def test_an_outage_is_an_error_to_a_caller_and_only_a_pause_to_a_running_turn(database, monkeypatch):
    monkeypatch.setattr("libfx.stores.postgres.store.CALLER_SECONDS", 0.1)
    slow = Gated(idempotent=False)
    async with Relay(database.dsn) as relay:
        worker, model = scripted(
            [call("slow"), "One.", "Two."], database.durability(relay.dsn, lease=1000), tools=[slow.tool]
        )
        async with working(worker), front(database, relay.dsn) as agent:
            await (first := agent.session("s").prompt("Go.")).accepted
            await slow.started.wait()
            relay.cut(for_good=True)
            slow.go.set()
            with pytest.raises(libfx.FxStoreError, match="safe to repeat"):
                await agent.session("s").prompt("Again.", message_id="m2").accepted
            relay.down = False
            assert (await first.result).text == "One."
            again = await agent.session("s").prompt("Again.", message_id="m2").result
    assert (again.text, again.repeated, [each.status for each in results_seen(model)]) == ("Two.", False, ["succeeded"])


async def test_a_reader_that_falls_behind_holds_one_page_at_most(database):
    async with front(database) as agent, contextlib.aclosing(agent.session("s").stream()) as stream:
        await agent.session("s").prompt("Go.", message_id="m1").accepted
        own, other = agent._link.runtime.store, database.store()
        lease = await own.claim("s", 0)
        head = (await own.append(lease, 2, [r.TurnStarted("m1")], sync=False))[-1].position
        await anext(stream)
        for store in [own] * 20 + [other] * 20:
            lease = await store.claim("s", 0)
            pieces = [r.TextWritten(f"{head + n} ") for n in range(50)]
            head = (await store.append(lease, head, pieces, sync=False))[-1].position
            assert sum(len(tail._buffer) for tail in agent._link._tails) < PAGE + 50
        assert [(await anext(stream)).delta for _ in range(2000)] == [f"{n} " for n in range(3, 2003)]
        await other.close()


async def test_your_own_queue_can_deliver_with_a_deadline(database):
    class Queue(asyncio.Queue):
        async def enqueue(self, wake, delay):
            self.put_nowait(json.dumps(wake))

    queue = Queue()
    web, function = (scripted(["Done."], libfx.world(queue, database.durability(), max_duration=300))[0] for _ in "ab")
    async with web, function:
        turn = web.session("s").prompt("Go.")
        await function.wake_handler()(await queue.get())
        assert (await turn.result).text == "Done."


async def test_sigterm_drains_a_worker_and_another_finishes_its_turn_at_once(database, tmp_path):
    (tmp_path / "app.py").write_text(f"""
import asyncio, libfx

@libfx.tool(idempotent=False)
async def refund():
    print("refunding", flush=True)
    await asyncio.Event().wait()

durability = libfx.postgres({database.dsn!r}, schema={database.schema!r}, lease=1000)
model = libfx.ScriptedModel([libfx.ScriptedModel.call("refund")])
agent = libfx.create_agent(model=model, tools=[refund], durability=durability)
""")
    command = [sys.executable, "-m", "libfx", "worker", "app:agent", "--drain", "0.2"]
    successor, model = scripted(["Done."], database.durability(lease=1000))
    async with front(database) as agent:
        await (turn := agent.session("s").prompt("Go.")).accepted
        with subprocess.Popen(command, cwd=tmp_path, text=True, stdout=subprocess.PIPE) as worker:
            try:
                assert worker.stdout.readline() == "refunding\n"
                worker.send_signal(signal.SIGTERM)
                assert worker.wait() == 0
            finally:
                worker.kill()
        async with working(successor):
            assert (await turn.result).text == "Done."
    assert [each.status for each in results_seen(model)] == ["outcome_unknown"]
