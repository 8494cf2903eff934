import asyncio
import subprocess
import sys

import pytest

import libfx
from support.pictures import image, png
from support.sdk import Gated, call, scripted, texts_seen, until
from support.speech import Halting, halting
from support.waiting import PATIENCE


async def outline(agent):
    """Once the agent is closed: the turns, with the steers that joined them and how they ended."""
    shown = {"turn_start": "input", "user_message": "text", "turn_end": "stop_reason"}
    lines = [line async for line in agent.session("s").stream() if line.type in shown]
    return " ".join(getattr(line, shown[line.type]) for line in lines)


@pytest.mark.parametrize("elsewhere", [False, True])
async def test_a_steer_cuts_streaming_text_and_the_turn_goes_on_with_both(process, elsewhere):
    agent, model = halting([Halting("In French, "), "In German."], process())
    other, _ = scripted([], process())
    async with agent, other:
        await until(turn := agent.session("s").prompt("Go."), "text_delta")
        id = await (other if elsewhere else agent).session("s").steer("German!")
        assert await turn.result == libfx.TurnResult("end_turn", "In German.")
        assert [event.id async for event in turn if event.type == "user_message"] == [id]
    assert texts_seen(model) == ["Go.", "In French, ", "German!"]
    assert await outline(agent) == "Go. German! end_turn"


async def test_a_steer_that_comes_before_any_text_cuts_the_reply_when_it_begins(process):
    agent, model = halting([silent := Halting(), "done"], process())
    async with agent:
        turn = agent.session("s").prompt("Go.")
        await silent.reached.wait()
        await agent.session("s").steer("Wait.")
        model.listener.text("So")
        assert (await turn.result).text == "done"
    assert texts_seen(model) == ["Go.", "So", "Wait."]


async def test_a_steer_waits_for_a_call_that_is_being_written_or_run(process):
    writing, slow = Halting("Paying.", call("slow"), calling=True), Gated(idempotent=False)
    agent, model = halting([writing, "done"], here := process(), tools=[slow.tool])
    async with agent:
        await until(turn := agent.session("s").prompt("Go."), "text_delta")
        await agent.session("s").steer("One.")
        await agent.session("s").snapshot()  # The worker has now heard of it.
        writing.go.set()
        await slow.started.wait()
        await agent.session("s").steer("Two.")
        assert [each.text for each in (await agent.session("s").snapshot()).queued] == ["One.", "Two."]
        assert "SteerPlaced" not in str(await here.records())
        slow.go.set()
        types = [event.type async for event in turn if event.type != "tool_progress"]
    assert texts_seen(model) == ["Go.", "Paying.", "finished", "One.", "Two."]
    assert types == ["text_delta", "tool_start", "tool_end", "user_message", "user_message", "text_delta"]


async def test_a_steer_joins_a_turn_that_has_not_started(process):
    agent, model = scripted(["done"], here := process())
    claiming = here.pause_before("claim")
    async with agent:
        agent.session("s").prompt("Go.")
        await agent.session("s").steer("Quickly.")
        claiming.go.set()
    assert (len(model.requests), await outline(agent)) == (1, "Go. Quickly. end_turn")


async def test_a_steer_with_no_turn_starts_one(process):
    agent, model = scripted(["done"], process())
    async with agent:
        await agent.session("s").steer("Go.")
    assert (texts_seen(model), await outline(agent)) == (["Go."], "Go. end_turn")


@pytest.mark.parametrize(
    ("record", "expected"), [("Replied", "Go. Late. end_turn"), ("TurnEnded", "Go. end_turn Late. end_turn")]
)
async def test_a_late_steer_joins_the_turn_until_its_end_is_being_saved(process, record, expected):
    agent, model = scripted(["first", "second"], here := process())
    saving = here.pause_before("append", record)
    async with agent:
        agent.session("s").prompt("Go.")
        await saving.reached.wait()
        await agent.session("s").steer("Late.")
        saving.go.set()
    assert (texts_seen(model), await outline(agent)) == (["Go.", "first", "Late."], expected)


@pytest.mark.parametrize("block", [image(png()), {"type": "resource", "uri": "file:///a", "text": "A"}])
async def test_a_steer_with_more_than_text_ends_the_turn_and_runs_next_with_later_steers(process, block):
    slow = Gated(idempotent=False)
    agent, model = scripted([call("slow"), "seen", "last"], process(), tools=[slow.tool])
    async with agent:
        turn = (session := agent.session("s")).prompt("Go.")
        await slow.started.wait()
        session.prompt("Queued.")
        await session.steer(["Look.", block])
        await session.steer("Closely.")
        slow.go.set()
        assert ((await turn.result).stop_reason, (await turn.result).ended_by_steer) == ("end_turn", True)
    _, _, result, look, closely = model.requests[1].messages
    assert (result.text, look.text[:5], closely.text) == ("finished", "Look.", "Closely.")
    assert await outline(agent) == f"Go. end_turn {look.text} Closely. end_turn Queued. end_turn"


async def test_a_steer_that_is_sent_again_adds_nothing(process):
    slow = Gated(idempotent=False)
    agent, _ = scripted([call("slow"), "done"], process(), tools=[slow.tool])
    async with agent:
        turn = (session := agent.session("s")).prompt("Go.")
        await slow.started.wait()
        assert [await session.steer("Once.", message_id="m") for _ in range(2)] == ["m", "m"]
        slow.go.set()
        await turn.result
        await session.steer("Once.", message_id="m")
    assert await outline(agent) == "Go. Once. end_turn"


@pytest.mark.parametrize(("drop", "expected"), [(False, "Go. cancelled One. Two. end_turn"), (True, "Go. cancelled")])
async def test_a_cancel_from_elsewhere_ends_every_call_and_unplaced_steers_run_next_or_drop(process, drop, expected):
    slow = Gated(effect="read")
    agent, _ = scripted([[call("slow")] * 2, "done"], process(), tools=[slow.tool], drop_steers_on_cancel=drop)
    other, idle = scripted([], process())
    async with agent, other:
        await until(turn := agent.session("s").prompt("Go."), "tool_progress")
        for text in ("One.", "Two."):
            await other.session("s").steer(text)
        await other.session("s").cancel()
        started, ended = [[e.id async for e in turn if e.type == type] for type in ("tool_start", "tool_end")]
    assert (len(started), ended, idle.requests) == (2, started, [])
    assert await outline(agent) == expected


async def test_a_steer_that_only_joins_never_starts_a_turn(process):
    agent, _ = scripted(["a", "b", "c"], process())
    async with agent:
        await (session := agent.session("s")).prompt("Go.").result
        await session.steer("Late.", only_joins=True)
        await session.prompt("Next.").result
        with pytest.raises(ValueError, match="Only text"):
            await session.steer([{"type": "resource", "uri": "a", "text": "b"}], only_joins=True)
    assert await outline(agent) == "Go. end_turn Next. end_turn"


async def test_a_steer_that_the_step_limit_leaves_unsent_starts_the_next_turn(process):
    slow = Gated(idempotent=False)
    agent, _ = scripted([call("slow"), "done"], process(), tools=[slow.tool], max_steps=1)
    async with agent:
        agent.session("s").prompt("Go.")
        await slow.started.wait()
        await agent.session("s").steer("More.")
        slow.go.set()
    assert await outline(agent) == "Go. max_model_turns More. end_turn"


@pytest.mark.parametrize("record", ["Replied", "TurnEnded"])
async def test_a_cancel_that_comes_as_the_end_is_saved_changes_nothing(process, record):
    agent, _ = scripted(["first", "second"], here := process())
    saving = here.pause_before("append", record)
    async with agent:
        for text in "12":
            agent.session("s").prompt(text)
        await saving.reached.wait()
        await agent.session("s").cancel()
        saving.go.set()
    assert await outline(agent) == "1 end_turn 2 end_turn"


async def test_a_cancel_that_lands_between_two_turns_spares_the_second(process):
    agent, _ = halting([first := Halting(rest="first"), "second"], here := process())
    async with agent:
        agent.session("s").prompt("1")
        await agent.session("s").prompt("2").accepted
        await first.reached.wait()
        starting = here.pause_before("append", "TurnStarted")
        first.go.set()
        await starting.reached.wait()
        await agent.session("s").cancel()
        starting.go.set()
    assert await outline(agent) == "1 end_turn 2 end_turn"


async def test_cancelling_a_turn_that_has_ended_unread_spares_the_one_that_is_running(process):
    agent, _ = halting(["first", second := Halting(rest="second")], process())
    async with agent:
        first, _ = agent.session("s").prompt("1"), agent.session("s").prompt("2")
        await second.reached.wait()
        await first.cancel()
        await agent.session("s").snapshot()
        second.go.set()
    assert await outline(agent) == "1 end_turn 2 end_turn"


ELSEWHERE = """
import asyncio, sys, libfx

async def main():
    async with libfx.create_agent(model=libfx.ScriptedModel([]), durability=libfx.local(sys.argv[1])) as agent:
        session = agent.session("s")
        async for line in session.stream():
            if line.type == "text_delta":
                await (session.steer("German!") if line.delta == "Bonjour" else session.cancel())
            elif line.type == "turn_end":
                return print(line.stop_reason)

asyncio.run(main())
"""


async def test_a_real_second_process_can_follow_steer_and_cancel_a_turn(tmp_path):
    agent, _ = halting([Halting("Bonjour"), Halting("Guten")], libfx.local(tmp_path))
    async with agent:
        await until(turn := agent.session("s").prompt("Go."), "text_delta")
        command = [sys.executable, "-c", ELSEWHERE, tmp_path]
        other = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, timeout=PATIENCE)
        assert other.stdout == "cancelled\n", other.stderr
        assert await turn.result == libfx.TurnResult("cancelled", "Guten")
    assert await outline(agent) == "Go. German! cancelled"
