import asyncio
import gc
import json
import queue
import threading

import pytest

import libfx
from libfx.host import HostOptions
from support.fleet import Fleet, Queue, settle
from support.sdk import Gated, call, scripted
from support.waiting import eventually


def echo(name):
    return lambda request: f"{name} for {request.instructions}"


@pytest.mark.parametrize("shared", [True, False])
async def test_input_sent_through_another_agent_runs_on_the_sessions_owner(tmp_path, shared):
    events, durability = [], libfx.local(tmp_path)
    sales, _ = scripted(echo("sales"), durability, name="sales", instructions=str)
    other, others = scripted(echo("other"), durability if shared else libfx.local(tmp_path), on_event=events.append)
    async with sales, other:
        await sales.session("s").prompt("Go.").result
        assert (await other.session("s", context="Ada").prompt("Again.").result).text == "sales for Ada"
    assert others.requests == []
    assert [event.agent for event in events if event.type == "session.forwarded"] == ["sales"]


async def test_forwarded_input_waits_for_its_owners_worker(tmp_path):
    sales, _ = scripted(lambda _: "sales", libfx.local(tmp_path), name="sales")
    other, others = scripted(lambda _: "other", libfx.local(tmp_path))
    async with sales:
        await sales.session("s").prompt("Go.").result
    async with asyncio.TaskGroup() as group, other:
        group.create_task(other.run_worker())
        await (turn := other.session("s").prompt("Again.")).accepted
        await other.session("own").prompt("Go.").result
        async with scripted(lambda _: "sales", libfx.local(tmp_path), name="sales")[0] as sales:
            group.create_task(sales.run_worker())
            assert ((await turn.result).text, len(others.requests)) == ("sales", 1)


@pytest.mark.parametrize("run_in_request", [False, True])
async def test_a_forwarded_wake_names_the_owner_and_holds_nothing_else(run_in_request):
    async with Fleet(name="main", run_in_request=run_in_request) as fleet:
        sales, _ = fleet.agent(lambda _: "sales", name="sales")
        other, _ = fleet.agent(lambda _: "other")
        await sales.session("s").prompt("Go.").accepted
        await settle()
        await (await fleet.deliver(other))
        await (turn := other.session("s", context="private").prompt("Private.", message_id="m2")).accepted
        assert fleet.queue == [({"inputId": "m2", "sessionId": "s", "agent": "sales", "store": "main"}, 0)]
        await (await fleet.deliver(other))
        assert (await turn.result).text == "sales"


async def test_agents_that_are_alike_take_deliveries_in_turn():
    async with Fleet() as fleet:
        shared = fleet.durability()
        (first, firsts), (_, seconds) = (fleet.agent(lambda _: "done", durability=shared) for _ in range(2))
        for _ in range(4):
            await first.session().prompt("Go.").accepted
            await (await fleet.deliver(first))
        assert (len(firsts.requests), len(seconds.requests)) == (2, 2)


@pytest.mark.parametrize("options", [{"instructions": "Other."}, {"max_steps": 1}, {"built_in_tools": ["ask_user"]}])
async def test_a_name_is_in_use_until_its_agent_closes(options):
    async with scripted([], durability := libfx.memory())[0]:
        with pytest.raises(libfx.FxError, match="name=") as clash:
            scripted([], durability, **options)
        assert clash.value.code == "FX_AGENT_NAME_IN_USE"
        await scripted([], durability, name="other", **options)[0].close()
    await scripted([], durability, **options)[0].close()


async def test_an_agent_that_was_dropped_gives_up_its_name():
    agent, _ = scripted(["one"], durability := libfx.memory())
    await agent.session("s").prompt("Go.").result
    agent.cycle = agent
    del agent
    async with scripted(["two"], durability, instructions="Other.")[0] as agent:
        assert (await agent.session("s").prompt("Go.").result).text == "two"


async def test_an_agent_that_was_dropped_finishes_its_turn_and_then_frees_its_thread_and_files(tmp_path):
    slow, before = Gated(idempotent=False), set(threading.enumerate())
    agent, model = scripted([call("slow"), "done"], libfx.local(tmp_path), tools=[slow.tool])
    agent.prompt("Go.")
    del agent
    await slow.started.wait()
    gc.collect()
    assert list((tmp_path / "holders").iterdir())
    slow.go.set()
    await eventually(lambda: len(model.requests) == 2)
    await eventually(lambda: gc.collect() >= 0 and set(threading.enumerate()) <= before)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["holders", "sessions.db", "setup.lock"]


async def test_a_wake_goes_to_the_latest_agent_though_nobody_refers_to_it():
    async with Fleet() as fleet:
        old, _ = fleet.agent(["old"])
        scripted(["new"], fleet.durability(), host=HostOptions(clock=fleet.clock))
        await (turn := old.session("s").prompt("Go.")).accepted
        await libfx.wake_handler()(fleet.queue.pop()[0])
        assert (await turn.result).text == "new"


async def test_agents_share_the_default_store_and_each_folder_is_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("FX_SESSIONS_DIR", str(tmp_path / "default"))
    first = libfx.create_agent(model=libfx.ScriptedModel(["one", "two"]))
    second = libfx.create_agent(model=libfx.ScriptedModel([]), name="second")
    apart, _ = scripted(["apart"], libfx.local(tmp_path / "apart"))
    async with first, second, apart:
        with pytest.raises(libfx.FxError, match="other options"):
            libfx.create_agent(model=libfx.ScriptedModel([]), max_steps=1)
        texts = [(await agent.session("s").prompt("Go.").result).text for agent in (first, second, apart)]
        assert len((await apart.open_session("s")).history) == 2
    assert texts == ["one", "two", "apart"]
    assert (tmp_path / "default" / "sessions.db").exists()


@pytest.mark.parametrize("carry", [dict, json.dumps, lambda wake: json.dumps(wake).encode()])
async def test_one_handler_routes_by_name_and_store(tmp_path, carry):
    wakes, handle = Queue(), libfx.wake_handler()
    places = [("a", "x"), ("a", "y"), ("b", "x")]
    agents = [
        scripted([folder + name], libfx.world(wakes, libfx.local(tmp_path / folder)), name=name)[0]
        for folder, name in places
    ]
    turns = [agent.session(agent.name).prompt("Go.") for agent in agents]
    for turn in turns:
        await turn.accepted
    for wake, _ in wakes:
        await handle(carry(wake))
    assert [(await agent.open_session(agent.name)).history[-1].text for agent in agents] == ["ax", "ay", "bx"]
    for agent in agents:
        await agent.close()
    with pytest.raises(libfx.FxError) as failure:
        await handle(wakes[0][0])
    assert failure.value.code == "FX_NO_AGENT"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda _: None,
        lambda _: b"\xff{",
        lambda _: "[" * 100_000,
        lambda _: object(),
        lambda wake: {"sessionId": "s"},
        lambda wake: wake | {"sessionId": 7},
        lambda wake: wake | {"sessionId": "\ud800"},
        lambda wake: wake | {"sessionId": "unknown"},
        lambda wake: wake | {"inputId": "unknown"},
        lambda wake: wake | {"agent": "other"},
        lambda wake: wake | {"rank": "9" * 19},
    ],
)
async def test_a_wake_that_is_malformed_or_names_no_input_runs_and_writes_nothing(spoil):
    async with Fleet() as fleet:
        agent, _ = fleet.agent(["done"])
        fleet.agent(["done"], name="other")
        await agent.session("s").prompt("Go.").accepted
        await agent.wake_handler()(spoil(fleet.queue.pop()[0]))
        assert len(fleet.seen("session.refused", "reason")) == 1
        assert (await fleet.epochs(), await fleet.store.describe("unknown"), fleet.queue) == ([], None, [])


async def test_a_wake_goes_to_the_world_and_not_to_an_agent_on_the_store_under_it():
    async with Fleet(queued=False) as fleet:
        plain, _ = fleet.agent(["plain"], durability=(store := fleet.durability()))
        queued, _ = fleet.agent(["queued"], durability=libfx.world(fleet.queue, store))
        await (turn := queued.session("s").prompt("Go.")).accepted
        await (await fleet.deliver(plain))
        assert (await turn.result).text == "queued"


async def test_a_wake_that_cannot_be_queued_says_to_send_again():
    async with Fleet() as fleet:
        agent, _ = fleet.agent(["done"])
        fleet.queue.enqueue = lambda *_: 1 / 0
        with pytest.raises(libfx.FxError, match="same message id"):
            await agent.session("s").prompt("Go.", message_id="m1").accepted
        assert [error.code for error in fleet.seen("session.error", "error")] == ["FX_WAKE_FAILED"]
        del fleet.queue.enqueue
        await (turn := agent.session("s").prompt("Go.", message_id="m1")).accepted
        await (await fleet.deliver(agent))
        assert (await turn.result).text == "done"


async def test_a_timer_is_a_delayed_wake_which_may_come_early():
    async with Fleet() as fleet:
        answers = [call("durable_wait", duration_seconds=600, reason="Later."), "done"]
        agent, _ = fleet.agent(answers, built_in_tools=["durable_wait"])
        await (turn := agent.session("s").prompt("Go.")).accepted
        for delay, passing in ((600, 100), (500, 500)):
            await (await fleet.deliver(agent))
            assert [delay for _, delay in fleet.queue] == [delay]
            fleet.clock.advance(passing)
        await (await fleet.deliver(agent))
        await settle()
        assert ((await turn.result).text, fleet.queue) == ("done", [])


@pytest.mark.parametrize("first", [call("durable_wait", duration_seconds=600, reason="Later."), call("slow")])
async def test_duplicate_wakes_die_out_while_a_session_waits_or_is_held(first):
    async with Fleet() as fleet:
        slow = Gated(idempotent=False)
        agent, _ = fleet.agent([first, "one", "two", "three"], slow.tool, built_in_tools=["durable_wait"])
        turns = [agent.session("s").prompt(text) for text in "123"]
        await turns[-1].accepted
        for _ in range(4):
            wakes, fleet.queue[:] = fleet.queue * 2, []
            for wake, _ in wakes:
                await fleet.deliver(agent, wake)
            assert len(fleet.queue) == 1
        slow.go.set()
        await settle()
        fleet.clock.advance(600)
        await (await fleet.deliver(agent))
        assert ([(await turn.result).text for turn in turns], fleet.queue) == (["one", "two", "three"], [])


async def test_duplicate_wakes_that_come_at_once_do_not_multiply(tmp_path):
    answers, wakes = [call("durable_wait", duration_seconds=600, reason="Later.")], Queue()
    async with scripted(answers, libfx.world(wakes, libfx.local(tmp_path)), built_in_tools=["durable_wait"])[
        0
    ] as agent:
        await agent.prompt("Go.").accepted
        await agent.wake_handler()(wakes.pop()[0])
        for _ in range(6):
            twice, wakes[:] = wakes * 2, []
            await asyncio.gather(*(agent.wake_handler()(wake) for wake, _ in twice))
        assert 1 <= len(wakes) <= 2


async def test_a_wake_is_kept_if_its_successor_was_never_queued():
    async with Fleet() as fleet:
        agent, _ = fleet.agent([call("durable_wait", duration_seconds=9, reason="")], built_in_tools=["durable_wait"])
        await agent.session("s").prompt("Go.").accepted
        wake, fleet.queue.enqueue = fleet.queue.pop()[0], lambda *_: 1 / 0
        with pytest.raises(libfx.FxError):
            await agent.wake_handler()(wake)
        del fleet.queue.enqueue
        await agent.wake_handler()(wake)
        assert [delay for _, delay in fleet.queue] == [9]


def test_a_blocking_queue_serves_a_blocking_agent():
    class Backend(queue.SimpleQueue):
        def enqueue(self, wake, delay):
            self.put(wake)

    durability = libfx.world(backend := Backend(), libfx.memory())
    with libfx.sync.create_agent(model=libfx.ScriptedModel(["one", "two"]), durability=durability) as agent:
        for handle, text in ((agent.wake_handler(), "one"), (libfx.sync.wake_handler(), "two")):
            turn = agent.prompt("Go.")
            handle(backend.get_nowait(), delivery_id=1)
            assert turn.result.text == text


async def test_a_session_that_was_claimed_to_add_a_turn_is_free_for_the_queues_delivery():
    async with Fleet() as fleet:
        agent, _ = fleet.agent(["One.", "Two."], exclusive=True)
        for answer in ("One.", "Two."):  # Only a session that exists can be claimed.
            await (turn := agent.session("s").prompt("Go.")).accepted
            await fleet.deliver(agent)
            assert (await agent.session("s").snapshot()).status == "idle"
            assert (await turn.result).text == answer
