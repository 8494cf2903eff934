import asyncio
import threading

import pytest

import libfx
from support.sdk import Gated, call, error_in, results_seen, scripted, texts_seen, until


@pytest.mark.parametrize(("effect", "status"), [("read", "failed"), ("non_idempotent_write", "outcome_unknown")])
async def test_a_cancel_gives_every_call_one_result_and_later_prompts_run(effect, status):
    slow, later = Gated(effect=effect), Gated("later", idempotent=False)
    agent, model = scripted([[call("slow"), call("later")], "next"], tools=[slow.tool, later.tool])
    async with agent:
        turn = (session := agent.session()).prompt("Go.")
        await slow.started.wait()
        await session.cancel()
        assert (await turn.result).stop_reason == "cancelled"
        assert (await session.prompt("Again.").result).text == "next"
    cut, unstarted = results_seen(model)
    assert (cut.status, error_in(cut)["output_so_far"]) == (status, "half-way")
    assert error_in(unstarted)["message"].startswith("the tool did not run, so it is safe to call again")
    assert later.runs == []


async def test_text_that_was_shown_before_a_cancel_is_kept(serve):
    server = serve([{"text": ["Half a ", "thought"], "stall": 2}, "ok"])
    provider = libfx.Provider("mock", f"{server.url}/v1")
    async with libfx.create_agent(model="m", provider=provider, durability=libfx.memory()) as agent:
        turn = (session := agent.session()).prompt("Go.")
        await until(turn, "text_delta")
        await session.cancel()
        assert (await turn.result).text == "Half a "
        await session.prompt("Again.").result
    assert [message["content"] for message in server.requests[1].json["messages"]] == ["Go.", "Half a ", "Again."]


async def test_a_cancel_works_from_another_connection(tmp_path):
    slow = Gated(idempotent=False)
    runner, _ = scripted([call("slow")], libfx.local(tmp_path), tools=[slow.tool])
    other, model = scripted([], libfx.local(tmp_path))
    async with runner, other:
        turn = runner.session("s").prompt("Go.")
        await slow.started.wait()
        await other.session("s").cancel()
        assert (await turn.result).stop_reason == "cancelled"
    assert model.requests == []


async def test_a_signal_cancels_only_its_own_turn_running_or_waiting():
    slow, signal = Gated(idempotent=False), asyncio.Event()
    agent, model = scripted([call("slow"), "one", "three"], tools=[slow.tool])
    async with agent:
        session = agent.session()
        turns = [session.prompt("1"), session.prompt("2", signal=signal), session.prompt("3")]
        await turns[2].accepted
        signal.set()
        await slow.started.wait()
        slow.go.set()
        assert [(await turn.result).stop_reason for turn in turns] == ["end_turn", "cancelled", "end_turn"]
    assert "2" not in texts_seen(model)


async def test_a_signal_that_is_already_set_stores_nothing():
    (signal := asyncio.Event()).set()
    agent, _ = scripted([])
    async with agent:
        assert (await agent.session().prompt("Go.", signal=signal).result).stop_reason == "cancelled"
        assert await agent.list_sessions() == []


async def test_a_cancel_straight_after_a_prompt_stops_it_and_one_with_no_turn_stops_nothing():
    async def respond(request):
        return "ok" if request.messages[-1].text == "2" else await asyncio.Event().wait()

    agent, _ = scripted(respond)
    async with agent:
        await (session := agent.session()).cancel()
        assert await agent.list_sessions() == []
        turn = session.prompt("1")
        await session.cancel()
        assert (await turn.result).stop_reason == "cancelled"
        await session.cancel()
        assert (await session.prompt("2").result).text == "ok"


async def test_a_thread_that_finishes_despite_a_cancel_keeps_its_result():
    started = threading.Event()

    @libfx.tool(idempotent=False)
    def pay(ctx: libfx.ToolContext):
        started.set()
        while not ctx.signal.is_set():
            threading.Event().wait(0.005)
        return "paid after all"

    agent, _ = scripted([call("pay")], tools=[pay])
    async with agent:
        turn = (session := agent.session()).prompt("Go.")
        await asyncio.to_thread(started.wait)
        await session.cancel()
        assert (await until(turn, "tool_end")).content == "paid after all"
        assert (await turn.result).stop_reason == "cancelled"


async def test_a_tool_that_ignores_a_cancel_is_left_behind(monkeypatch):
    monkeypatch.setattr("libfx.engine.invocation.GRACE_SECONDS", 0.01)
    slow = Gated(idempotent=False)

    @libfx.tool(idempotent=False)
    async def stubborn(ctx: libfx.ToolContext):
        try:
            await slow.tool.execute({}, ctx)
        except asyncio.CancelledError:
            await slow.tool.execute({}, ctx)

    agent, _ = scripted([call("stubborn")], tools=[stubborn])
    async with agent:
        turn = (session := agent.session()).prompt("Go.")
        await slow.started.wait()
        await session.cancel()
        assert (await until(turn, "tool_end")).status == "outcome_unknown"
