"""Real processes, killed for real."""

import signal
import subprocess
import sys

import pytest

import libfx
from libfx.api.durability import Deployment
from libfx.host import HostOptions
from libfx.stores.memory import MemoryStore
from support.clocks import ManualClock
from support.sdk import Gated, call, error_in, results_seen, scripted, texts_seen, until

DOOMED = """
import asyncio, os, sys, libfx
folder, effect, moment = sys.argv[1:]

@libfx.tool(idempotent=False)
async def first():
    return "first result"

@libfx.tool(effect=effect)
async def slow(ctx: libfx.ToolContext):
    print(ctx.execution_id, flush=True)
    ctx.progress("half-way")
    await asyncio.Event().wait()

async def main():
    call = libfx.ScriptedModel.call
    model = libfx.ScriptedModel([[call("first"), call("slow")]])
    agent = libfx.create_agent(model=model, tools=[first, slow], durability=libfx.local(folder, lease=3600))
    async for event in agent.session("s", context="theirs").prompt("Go.", message_id="m1").lines():
        if event.type == moment:
            os.kill(os.getpid(), 9)

asyncio.run(main())
"""


def crash(folder, effect, moment="tool_progress"):
    """Returns the execution id of the call that was cut."""
    done = subprocess.run([sys.executable, "-c", DOOMED, folder, effect, moment], capture_output=True, text=True)
    assert done.returncode == -signal.SIGKILL, done.stderr
    return done.stdout.strip()


def survivor(folder, effect, answers, **options):
    first, slow = Gated("first", idempotent=False), Gated(effect=effect)
    first.go.set()
    slow.go.set()
    return *scripted(answers, libfx.local(folder), tools=[first.tool, slow.tool], **options), first, slow


async def test_a_cut_write_is_reported_with_its_output_and_never_run_again(tmp_path):
    crash(tmp_path, "non_idempotent_write")
    agent, model, first, slow = survivor(tmp_path, "non_idempotent_write", ["done"])
    async with agent:
        turn = agent.session("s").resume()
        types = [event.type async for event in turn.lines()]
        assert (await turn.result).text == "done"
        assert (await agent.session("s").resume().result).stop_reason == "idle"
    assert types == ["turn_resume", "tool_end", "text_delta", "reply_end", "turn_end"]
    assert (first.runs, slow.runs) == ([], [])
    kept, cut = results_seen(model)
    assert (kept.text, cut.status, error_in(cut)["output_so_far"]) == ("first result", "outcome_unknown", "half-way")
    assert "restarted" in texts_seen(model)[-1]


@pytest.mark.parametrize("effect", ["read", "idempotent_write"])
async def test_a_cut_idempotent_call_runs_again_under_the_same_id(tmp_path, effect):
    execution_id = crash(tmp_path, effect)
    agent, model, first, slow = survivor(tmp_path, effect, ["done"])
    async with agent:
        await agent.session("s").resume().result
    assert (first.runs, slow.runs) == ([], [execution_id])
    assert results_seen(model)[1].text == "finished"


async def test_a_call_is_not_repeated_if_its_tool_is_no_longer_idempotent(tmp_path):
    crash(tmp_path, "read")
    agent, model, _, slow = survivor(tmp_path, "non_idempotent_write", ["done"])
    async with agent:
        await agent.session("s").resume().result
    assert (slow.runs, results_seen(model)[1].status) == ([], "outcome_unknown")


async def test_sending_the_same_message_again_finishes_its_turn_with_its_own_context(tmp_path):
    crash(tmp_path, "non_idempotent_write")
    agent, model, *_ = survivor(tmp_path, "non_idempotent_write", ["done"], instructions=str)
    async with agent:
        result = await agent.session("s", context="ours").prompt("Go.", message_id="m1").result
    assert (result.text, result.repeated, texts_seen(model).count("Go.")) == ("done", True, 1)
    assert model.requests[0].instructions == "theirs"


@pytest.mark.parametrize(("close", "reply"), [(False, "second"), (True, "first")])
async def test_a_new_prompt_finishes_a_cut_turn_or_closes_it(tmp_path, close, reply):
    crash(tmp_path, "non_idempotent_write")
    agent, model, *_ = survivor(tmp_path, "non_idempotent_write", ["first", "second"], close_cut_turns=close)
    async with agent:
        assert (await agent.session("s").prompt("Next.").result).text == reply
    assert [message.status for message in results_seen(model)] == ["succeeded", "outcome_unknown"]


async def test_a_turn_that_keeps_killing_its_process_is_given_up(tmp_path):
    for moment in ("tool_progress", "turn_resume", "turn_resume"):
        script = DOOMED.replace('prompt("Go.", message_id="m1")', "resume()") if moment == "turn_resume" else DOOMED
        subprocess.run([sys.executable, "-c", script, tmp_path, "read", moment], capture_output=True)
    agent, model, *_ = survivor(tmp_path, "read", [])
    async with agent:
        result = await agent.session("s").resume().result
    assert (result.stop_reason, result.error.code, model.requests) == ("cancelled", "FX_TOO_MANY_CRASHES", [])


async def test_a_frozen_worker_that_was_replaced_starts_nothing_and_follows_its_successor():
    store = MemoryStore(clock := ManualClock())
    look, pay = Gated("look", effect="read"), Gated("pay", idempotent=False)
    quick = libfx.tool(name="look", effect="read")(lambda: "seen")
    pay.go.set()
    options = {"durability": libfx.Durability(Deployment(store)), "host": HostOptions(clock=clock)}
    frozen, _ = scripted([[call("look"), call("pay")], "stale"], tools=[look.tool, pay.tool], **options)
    successor, _ = scripted(["done"], tools=[quick, pay.tool], **options)
    async with frozen, successor:
        turn = frozen.session("s").prompt("Go.")
        await until(turn, "tool_progress")
        clock.advance(16, wake=False)
        assert (await successor.session("s").resume().result).text == "done"
        look.go.set()
        assert (await turn.result).text == "done"
    assert len(pay.runs) == 1
