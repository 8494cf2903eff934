import asyncio
import gc
import subprocess
import sys

import pytest

import libfx
from libfx.api.durability import Deployment
from libfx.host import HostOptions
from libfx.stores.memory import MemoryStore
from support.clocks import ManualClock
from support.sdk import Gated, call, play, scripted, texts_seen, until
from support.waiting import eventually


async def test_a_refund_over_http_on_sqlite_happens_once(serve, tmp_path):
    refunded = []

    @libfx.tool(idempotent=False)
    async def refund(order_id: str, ctx: libfx.ToolContext) -> str:
        """Refund an order."""
        refunded.append((order_id, ctx.session_id))
        return "refunded"

    first = {"tools": [{"name": "refund", "arguments": {"order_id": "17"}}], "usage": [10, 2]}
    server = serve([first, {"text": ["Do", "ne."], "usage": [20, 3]}])
    for repeated in (False, True):
        agent = libfx.create_agent(
            model="m",
            provider=libfx.Provider("local", base_url=f"{server.url}/v1"),
            instructions="Be brief.",
            tools=[refund],
            max_steps=64,
            durability=libfx.local(tmp_path / "sessions"),
        )
        session = agent.session("order-17")
        result = await session.prompt("Refund 17", message_id="m1").result
        assert result == libfx.TurnResult("end_turn", "Done.", libfx.Usage(30, 5), None, repeated)
        assert (await session.resume().result).stop_reason == "idle"
        await agent.close()
    assert (refunded, len(server.requests)) == ([("17", "order-17")], 2)


async def test_turns_run_one_at_a_time_in_the_order_given_even_unread(tmp_path):
    agent, model = scripted(lambda request: f"re {request.messages[-1].text}", libfx.local(tmp_path))
    async with agent:
        for n in range(20):
            agent.session("s").prompt(str(n))
    assert texts_seen(model) == [text for n in range(20) for text in (str(n), f"re {n}")][:-1]


async def test_many_sessions_run_at_once(tmp_path):
    everyone = asyncio.Barrier(50)

    async def respond(request):
        await everyone.wait()
        return request.messages[-1].text

    agent, _ = scripted(respond, libfx.local(tmp_path))
    async with agent:
        results = await asyncio.gather(*(agent.session(f"s{n}").prompt(str(n)).result for n in range(50)))
    assert [result.text for result in results] == [str(n) for n in range(50)]


async def test_a_repeated_id_follows_the_turn_that_is_running():
    slow = Gated(idempotent=False)
    agent, _ = scripted([call("slow"), "done"], tools=[slow.tool])
    async with agent:
        first = agent.session("s").prompt("Go.", message_id="m")
        await slow.started.wait()
        again = agent.session("s").prompt("Other words.", message_id="m")
        assert await again.accepted == ("m", "s")
        slow.go.set()
        assert [event async for event in again] == [event async for event in first]
        assert [(await turn.result).repeated for turn in (first, again)] == [False, True]


@pytest.mark.parametrize(("exclusive", "answer"), [(False, "theirs"), (True, "ours")])
async def test_a_prompt_for_a_session_held_elsewhere_runs_after_its_turn(tmp_path, exclusive, answer):
    slow = Gated(idempotent=False)
    holder, _ = scripted([call("slow"), "first", "theirs"], libfx.local(tmp_path), tools=[slow.tool])
    sender, _ = scripted(["ours"], libfx.local(tmp_path), host=HostOptions(exclusive=exclusive))
    async with holder, sender:
        first = holder.session("s").prompt("1")
        await slow.started.wait()
        second = sender.session("s").prompt("2")
        if not exclusive:
            await second.accepted
        slow.go.set()
        assert [(await turn.result).text for turn in (first, second)] == ["first", answer]


async def test_a_long_step_keeps_its_lease():
    store, slow = MemoryStore(clock := ManualClock()), Gated(idempotent=False)
    agent, _ = scripted(
        [call("slow"), "done"], libfx.Durability(Deployment(store)), tools=[slow.tool], host=HostOptions(clock=clock)
    )
    async with agent:
        agent.session("s").prompt("Go.")
        await slow.started.wait()
        for _ in range(10):
            clock.advance(5)
            await eventually(lambda: clock.sleepers and clock.sleepers[0][0] > clock.time)
            assert (await store.claim("s", 15)).held
        slow.go.set()


async def test_context_and_settings_are_copied_when_the_session_is_made():
    agent, model = scripted(["a", "b"], instructions=lambda context: f"for {context['user']}")
    async with agent:
        session = agent.session(context=(context := {"user": "first"}), model="other")
        context["user"] = "changed"
        await session.prompt("Go.").result
        await agent.session(instructions="own").prompt("Go.").result
    assert [(r.model, r.instructions) for r in model.requests] == [("other", "for first"), ("scripted", "own")]


async def test_a_turn_stops_at_its_step_limit_with_its_calls_answered():
    agent, model = scripted(lambda _: call("t"), tools=[libfx.tool(name="t", effect="read")(lambda: 1)], max_steps=3)
    async with agent:
        turn = agent.session().prompt("Go.")
        assert [event.type async for event in turn].count("tool_end") == 3
        assert ((await turn.result).stop_reason, len(model.requests)) == ("max_model_turns", 3)


async def test_a_failed_turn_ends_once_and_the_next_one_runs():
    agent, _ = scripted([RuntimeError("boom"), libfx.ModelError("busy", retryable=True, retry_after=0), "ok"])
    async with agent:
        failed = await (session := agent.session()).prompt("1").result
        assert (failed.stop_reason, "boom" in failed.error.message) == ("error", True)
        turn = session.prompt("2")
        assert (await until(turn, "model_retry")).error.message == "busy"
        assert (await turn.result).text == "ok"


async def test_awkward_text_is_stored_and_lone_surrogates_are_mended(tmp_path):
    odd, mended = "a\u2028b\x85c\0d\udcffe", "a\u2028b\x85c\0d\ufffde"
    tool = libfx.tool(name="t", effect="read")(lambda: odd)
    for _ in range(2):
        agent, model = scripted([[odd, call("t")], odd], libfx.local(tmp_path), tools=[tool])
        async with agent:
            await agent.session("s", context={odd: odd}).prompt(odd).result
    assert texts_seen(model) == [mended] * 7


async def test_an_idle_session_keeps_no_task_and_no_state(tmp_path):
    agent, _ = scripted(["ok"], libfx.local(tmp_path))
    async with agent:
        before = asyncio.all_tasks()
        await agent.session().prompt("Go.").result
        await eventually(lambda: asyncio.all_tasks() == before)
        gc.collect()
        assert not [
            each
            for each in gc.get_objects()
            if type(each).__name__ == "Journal" and each._runtime is agent._link.runtime
        ]


async def test_giving_up_on_a_result_does_not_stop_the_turn():
    slow = Gated(idempotent=False)
    agent, _ = scripted([call("slow"), "done"], tools=[slow.tool])
    async with agent:
        turn = agent.session().prompt("Go.")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(turn.result, 0.01)
        slow.go.set()
        assert (await turn.result).text == "done"


@pytest.mark.parametrize(
    ("options", "error", "says"),
    [
        ({"model": "m"}, TypeError, "provider="),
        ({"model": None}, TypeError, "model must be"),
        ({"max_steps": 0}, ValueError, "max_steps"),
        ({"tools": [len]}, TypeError, "@libfx.tool"),
        ({"tools": [libfx.tool(name="t", effect="read")(lambda: 1) for _ in "ab"]}, ValueError, "Two tools"),
        ({"durability": "folder"}, TypeError, "libfx.local"),
        ({"name": "-x"}, ValueError, "agent name"),
    ],
)
def test_bad_options_are_refused_at_once(options, error, says):
    with pytest.raises(error, match=says):
        libfx.create_agent(**{"model": libfx.ScriptedModel([])} | options)


async def test_bad_input_stores_nothing(tmp_path):
    agent, _ = scripted([], libfx.local(tmp_path / "sessions"))
    async with agent:
        for id in (None, "", "a/b", "x" * 129, "a\n"):
            with pytest.raises(libfx.FxError) as refusal:
                agent.session(id)
            assert refusal.value.code == "FX_SESSION_ID_INVALID"
        for input, error in (("  ", ValueError), ([], ValueError), (7, TypeError), ("x" * (9 << 20), libfx.FxError)):
            with pytest.raises(error):
                agent.session().prompt(input)
        assert (await agent.session().resume().result).stop_reason == "idle"
    assert not (tmp_path / "sessions").exists()
    with pytest.raises(libfx.FxError, match="closed"):
        agent.session().prompt("Go.")


async def test_a_scripted_model_says_when_it_has_run_out():
    assert "no answers left" in (await play([]))[0].error.message


BARE = r"""
import _thread, sys, threading
sys.modules.update(dict.fromkeys(["sqlite3", "_sqlite3", "ssl", "_ssl", "httptools", "fcntl"]))
threading.Thread.start = _thread.start_new_thread = None
import asyncio, libfx, libfx.host

class Fetch:
    status = 200
    replies = [b'{"tool_calls":[{"id":"1","function":{"name":"add","arguments":"{\\"a\\":1}"}}]}', b'{"content":"two"}']
    async def send(self, method, url, headers, body):
        self.body = [b"", b'data: {"choices":[{"delta":%s,"finish_reason":"stop"}]}\n\n' % self.replies.pop(0)]
        return self
    async def read(self): return self.body.pop()
    async def close(self): pass

@libfx.tool(idempotent=False)
async def add(a: int): print(a + 1)

async def main():
    provider, host = libfx.Provider("p", "https://model.invalid/v1"), libfx.host.HostOptions(transport=Fetch())
    async with libfx.create_agent(model="m", provider=provider, tools=[add], durability=libfx.memory(), host=host) as a:
        print((await a.session().prompt("Go.").result).text)

asyncio.run(main())
"""


def test_a_memory_turn_on_a_hosts_transport_needs_no_thread_sqlite_ssl_or_http_client():
    done = subprocess.run([sys.executable, "-c", BARE], capture_output=True, text=True)
    assert done.stdout == "2\ntwo\n", done.stderr
