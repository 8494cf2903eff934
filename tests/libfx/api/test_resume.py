"""A process dies at a chosen write, and another takes its turn up."""

import asyncio

import pytest

import libfx
from libfx.core.records import TurnEnded
from support.sdk import Gated, call, scripted, texts_seen, until
from support.speech import Halting, halting


async def crash(process, answers, record, *, stored=True, resume=False, **options):
    agent, _ = halting(answers, doomed := process(), **options)
    doomed.die_at(record, stored=stored)
    async with agent:
        agent.session("s").resume() if resume else agent.session("s").prompt("Go.", message_id="m")
        await doomed.dead.wait()


@pytest.mark.parametrize("by", ["resume", "prompt", "steer", "worker"])
async def test_whoever_comes_next_goes_on_from_the_last_record_and_tells_the_model(process, by):
    await crash(process, [Halting("Half")], "TextWritten")
    agent, model = scripted(["whole", "next"], process())
    async with agent:
        session = agent.session("s")
        work = {"resume": session.resume, "prompt": lambda: session.prompt("Next."), "worker": agent.run_worker}
        started = work.get(by, lambda: session.steer("Also."))()
        task = asyncio.ensure_future(getattr(started, "result", started))
        async for line in session.stream():
            if line.type == "turn_end":
                break
    await task
    lines = [line.type async for line in session.stream() if line.message_id == "m" and line.type.startswith("turn")]
    assert lines == ["turn_start", "turn_resume", "turn_end"]
    asked, half, reminder, *steers = texts_seen(model, 0)
    assert (asked, half, "restarted" in reminder, steers) == ("Go.", "Half", True, ["Also."] * (by == "steer"))


async def test_a_prompt_that_was_stored_and_never_started_is_run_by_a_resume(process):
    await crash(process, [], "TurnStarted", stored=False)
    agent, model = scripted(["done"], process())
    async with agent:
        assert (await agent.session("s").resume().result).text == "done"
    assert texts_seen(model) == ["Go."]


async def test_calls_that_were_never_stored_are_asked_for_again(process):
    pay = Gated("pay", idempotent=False)
    pay.go.set()
    await crash(process, [call("pay")], "CallRequested", stored=False, tools=[pay.tool])
    agent, model = scripted([call("pay"), "done"], process(), tools=[pay.tool])
    async with agent:
        assert (await agent.session("s").resume().result).text == "done"
    assert ([tool.name for tool in model.requests[0].tools], len(pay.runs)) == (["pay"], 1)


@pytest.mark.parametrize("close_cut_turns", [False, True])
async def test_a_stored_final_reply_ends_its_turn_with_no_new_request(process, close_cut_turns):
    await crash(process, ["All done."], "Replied")
    agent, model = scripted([], process(), close_cut_turns=close_cut_turns)
    async with agent:
        assert await agent.session("s").resume().result == libfx.TurnResult("end_turn", "All done.")
    shown = [line.delta async for line in agent.session("s").stream() if line.type == "text_delta"]
    assert (shown, model.requests) == (["All done."], [])


@pytest.mark.parametrize("stored", [False, True])
async def test_a_turn_ends_once_if_its_worker_dies_at_the_end(process, stored):
    reader, _ = scripted([], process())
    async with reader:
        await crash(process, ["done"], "TurnEnded", stored=stored)
        assert (await reader.session("s").resume().result).stop_reason == ("idle" if stored else "end_turn")
    assert [line.stop_reason async for line in reader.session("s").stream() if line.type == "turn_end"] == ["end_turn"]


async def test_a_turn_is_given_up_at_its_third_death_and_the_session_goes_on(process):
    for resume in (False, True, True):
        await crash(process, [Halting("Half")], "TextWritten", resume=resume)
    agent, model = scripted(["fine"], process())
    async with agent:
        result = await agent.session("s").resume().result
        assert (result.stop_reason, result.error.code, model.requests) == ("cancelled", "FX_TOO_MANY_CRASHES", [])
        assert (await agent.session("s").prompt("Next.").result).text == "fine"


async def test_a_turn_that_ends_yet_stays_open_stops_its_worker(process):
    async def forgetful(real, lease, after, records, sync):
        await asyncio.sleep(0)
        return await real(lease, after, [each for each in records if not isinstance(each, TurnEnded)], sync=sync)

    events = []
    agent, model = scripted(["done"], here := process(), on_event=events.append, close_cut_turns=True)
    here.intercept["append"] = forgetful
    async with agent:
        with pytest.raises(libfx.FxStoreError, match="did not keep"):
            await agent.session("s").prompt("Go.").result
    assert ([event.type for event in events].count("session.error"), len(model.requests)) == (1, 1)


async def test_a_cancel_closes_a_turn_whose_process_is_dead(process):
    slow = Gated(effect="read")
    await crash(process, [call("slow")], "CallStarted", tools=[slow.tool])
    agent, model = scripted([], process(), tools=[slow.tool])
    async with agent:
        await agent.session("s").cancel()
    ends = [line async for line in agent.session("s").stream() if line.type in ("tool_end", "turn_end")]
    assert (ends[0].status, ends[1].stop_reason, model.requests) == ("failed", "cancelled", [])


async def test_a_resume_follows_a_turn_that_is_alive_elsewhere_and_can_cancel_it(process):
    agent, _ = halting([Halting("Half")], process())
    other, model = scripted([], process())
    async with agent, other:
        await until(turn := agent.session("s").prompt("Go."), "text_delta")
        await (resumed := other.session("s").resume()).cancel()
        assert await resumed.result == await turn.result == libfx.TurnResult("cancelled", "Half")
    assert model.requests == []


async def test_with_close_cut_turns_only_a_resume_goes_on_with_a_cut_turn(process):
    await crash(process, [Halting("Half")], "TextWritten")
    agent, model = scripted(["whole"], process(), close_cut_turns=True)
    async with agent:
        for _ in range(2):
            with pytest.raises(libfx.FxError, match="Resume it") as refusal:
                await agent.session("s").prompt("Go.", message_id="m").result
        assert (refusal.value.code, model.requests) == ("FX_TURN_INTERRUPTED", [])
        assert (await agent.session("s").resume().result).text == "whole"


async def test_with_close_cut_turns_a_prompt_closes_a_cut_turn_and_keeps_its_text(process):
    await crash(process, [Halting("Half")], "TextWritten")
    agent, model = scripted(["next"], process(), close_cut_turns=True)
    async with agent:
        await agent.session("s").prompt("Next.").result
        assert (await agent.session("s").prompt("Go.", message_id="m").result).stop_reason == "cancelled"
    assert texts_seen(model) == ["Go.", "Half", "Next."]


async def test_what_arises_during_a_write_shares_the_next_and_only_some_writes_wait_for_the_disk(process):
    pay = libfx.tool(name="pay", idempotent=False)(lambda: "paid")
    agent, model = halting([reply := Halting("One", call("pay")), "done"], here := process(), tools=[pay])
    writing = here.pause_before("append", "TextWritten")
    async with agent:
        agent.session("s").prompt("Go.")
        await writing.reached.wait()
        for piece in (" two", " three"):
            model.listener.text(piece)
        reply.go.set()
        await asyncio.sleep(0)
        writing.go.set()
    writes = [
        (each.arguments[2], each.options["sync"]) for each in here.done if each.name == "append" and each.arguments[2]
    ]
    kinds = [([type(record).__name__ for record in records], sync) for records, sync in writes]
    assert (["TextWritten", "CallRequested", "Replied"], False) in kinds
    assert [names for names, sync in kinds if sync] == [["CallStarted"], ["TurnEnded"]]
    assert [str(await here.records()).count(text) for text in ("Go.", "One", " two three", "paid")] == [1] * 4
