"""Starting, running and closing while Postgres is down. The leases are so long that to wait for one is to hang."""

import asyncio

import pytest

import libfx
from support.fleet import Queue
from support.postgres import Relay, require_postgres
from support.sdk import Gated, call, results_seen, scripted
from support.waiting import eventually

require_postgres()

FAULTS = pytest.mark.parametrize("fault", [lambda relay: relay.cut(for_good=True), Relay.mute], ids=["down", "silent"])
UNSAVED = "The agent default closed with work unsaved. Check its store. Its turns are left as after a crash."


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("libfx.api.link.TICK_SECONDS", 0.005)
    monkeypatch.setattr("libfx.engine.serving.STOP_SECONDS", 0.01)


async def run_sql(database, sql):
    await (store := database.store()).fetch(sql)
    await store.close()


@FAULTS
async def test_a_close_gives_up_on_its_store_and_another_agent_goes_on(database, fault, impatient, caplog):
    slow, tasks = Gated(idempotent=False), asyncio.all_tasks()
    async with Relay(database.dsn) as relay:
        agent, _ = scripted([call("slow")], database.durability(relay.dsn, lease=1000), tools=[slow.tool])
        serving = asyncio.create_task(agent.run_worker())
        agent.session("s").prompt("Go.", message_id="m", signal=asyncio.Event())
        await slow.started.wait()
        fault(relay)
        slow.go.set()
        late = agent.session("t").prompt("Go.")
        await agent.close(timeout=0.05)
        await serving
        with pytest.raises(libfx.FxStoreError, match="same message id"):
            await late.accepted
        assert UNSAVED in caplog.messages
        await eventually(lambda: asyncio.all_tasks() <= tasks | relay._tasks)  # No write is left trying.
    await run_sql(database, "UPDATE sessions SET held_until = 0")
    successor, model = scripted(["Done."], database.durability(lease=1000), tools=[slow.tool])
    async with successor:
        assert (await successor.session("s").prompt("Go.", message_id="m").result).text == "Done."
    assert (len(slow.runs), [each.status for each in results_seen(model)]) == (1, ["outcome_unknown"])


async def test_a_close_that_gives_up_has_its_wake_delivered_again(database, impatient):
    slow, queue = Gated(idempotent=False), Queue()
    async with Relay(database.dsn) as relay:
        durability = libfx.world(queue, database.durability(relay.dsn, lease=1000), lease=1000)
        agent, _ = scripted([call("slow")], durability, tools=[slow.tool])
        await agent.session("s").prompt("Go.").accepted
        handling = asyncio.ensure_future(agent.wake_handler()(queue[0][0]))
        await slow.started.wait()
        relay.cut(for_good=True)
        await agent.close(timeout=0)
        with pytest.raises(libfx.FxStoreError, match="closed before its store answered"):
            await handling


async def test_a_close_saves_what_is_in_hand_if_the_store_is_back_in_time(database, impatient, caplog):
    slow = Gated(idempotent=False)
    async with Relay(database.dsn) as relay:
        agent, model = scripted([call("slow"), "Done."], database.durability(relay.dsn, lease=1000), tools=[slow.tool])
        turn = agent.session("s").prompt("Go.")
        await slow.started.wait()
        relay.cut(for_good=True)
        slow.go.set()
        closing = asyncio.create_task(agent.close(timeout=1000))
        await eventually(lambda: relay.refused > 6)
        relay.down = False
        await closing
        assert (await turn.result).text == "Done."
    assert ([each.status for each in results_seen(model)], caplog.messages) == (["succeeded"], [])


async def test_a_long_result_waits_out_an_outage_as_a_short_one_does(database, monkeypatch):
    from libfx.stores.postgres.server import Server

    patiently = Server.patiently  # Whoever would wait for less than the lease gives up at once.
    monkeypatch.setattr(Server, "patiently", lambda self, seconds, work: patiently(self, seconds // 1000 * 1000, work))

    @libfx.tool(idempotent=False)
    async def report():
        relay.cut(for_good=True)
        return "line\n" * 100_000

    async with Relay(database.dsn) as relay:
        durability = database.durability(relay.dsn, lease=1000)
        agent, model = scripted(
            [call("report"), "Done."], durability, tools=[report], built_in_tools=["read_tool_result"]
        )
        async with agent:
            await (turn := agent.session("s").prompt("Go.")).accepted
            await eventually(lambda: relay.refused > 6)
            relay.down = False
            assert (await turn.result).text == "Done."
    assert "call read_tool_result" in results_seen(model)[0].text


async def test_a_worker_that_starts_in_an_outage_says_so_and_waits(database, caplog):
    async with scripted([], database.durability(run_in_request=False))[0] as front, Relay(database.dsn) as relay:
        await (turn := front.session("s").prompt("Go.")).accepted
        relay.down, events = True, []
        async with scripted(["Done."], database.durability(relay.dsn), on_event=events.append)[0] as worker:
            serving = asyncio.create_task(worker.run_worker())
            await eventually(lambda: len(events) > 2)
            assert [event.type for event in events[:3]] == ["runtime.start", "session.error", "session.error"]
            assert "is waiting for its store" in caplog.messages[0]
            relay.down = False
            assert (await turn.result).text == "Done."
        await serving
    assert "runtime.ready" in [event.type for event in events]
    assert caplog.messages[-1] == "The agent default has reached its store."


@FAULTS
async def test_a_worker_that_is_waiting_for_its_store_returns_when_closed(database, fault, impatient):
    async with Relay(database.dsn) as relay:
        agent, _ = scripted([], database.durability(relay.dsn), on_event=(events := []).append)
        await agent.list_sessions()
        fault(relay)
        serving = asyncio.create_task(agent.run_worker())
        await eventually(lambda: events)
        await agent.close()
        await serving
    assert [event.type for event in events if event.type != "session.error"] == ["runtime.start", "runtime.exit"]


async def test_a_worker_that_its_store_refuses_does_not_wait(database):
    async def refusal(dsn):
        async with scripted([], database.durability(dsn))[0] as agent:
            with pytest.raises(libfx.FxStoreError) as caught:
                await agent.run_worker()
        return str(caught.value)

    assert 'role "stranger" does not exist' in await refusal(database.dsn.replace("fx@", "stranger@"))
    assert "rejected SSL" in await refusal(f"{database.dsn}?sslmode=require")
    await run_sql(database, "UPDATE libfx_format SET version = 99")
    assert "Upgrade libfx" in await refusal(database.dsn)
