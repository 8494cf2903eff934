"""A long chat's next turn starts from what the process still has, unless that could be out of date."""

import gc

import pytest

import libfx
from libfx.core.conversation import Conversation
from libfx.engine import warm
from support.sdk import scripted, texts_seen
from support.waiting import eventually

LONG = "x" * warm.MIN_BYTES


async def say(agent, here, text, session="s"):
    """One turn, in a hold of its own."""
    released = here.results("release").count(True)
    await agent.session(session).prompt(text).result
    await eventually(lambda: here.results("release").count(True) > released)


def conversations():
    return sum(type(each) is Conversation and each.tokens > 5000 for each in gc.get_objects())


async def test_a_later_turn_reads_nothing_earlier(process):
    agent, model = scripted(lambda _: "ok", here := process())
    async with agent:
        await say(agent, here, LONG)
        head = len(await here.store.read("s"))
        here.done.clear()
        await say(agent, here, "2")
    assert texts_seen(model) == [LONG, "ok", "2"]
    assert here.results("open") == []
    assert min(entry.position for entries in here.results("read") for entry in entries) == head


@pytest.mark.parametrize("removes", [False, True])
async def test_what_another_process_did_meanwhile_is_seen(process, removes):
    agent, model = scripted(lambda _: "ok", here := process())
    other, _ = scripted(lambda _: "fine", there := process())
    async with agent, other:
        await say(agent, here, LONG)
        if removes:
            await other.session("s").remove()
        else:
            await say(other, there, "2")
        await say(agent, here, "3")
    assert texts_seen(model) == (["3"] if removes else [LONG, "ok", "2", "fine", "3"])


async def test_a_session_that_reuses_an_id_under_the_next_epoch_is_not_taken_for_the_old_one(process):
    agent, model = scripted(lambda _: "ok", here := process())
    async with agent:
        await say(agent, here, LONG)
        await here.store.remove("s")
        claiming = here.pause_before("claim")
        turns = [agent.session("s").prompt(str(n)) for n in range(10)]  # So that it is as long as the old one.
        await turns[-1].accepted
        claiming.go.set()
        await turns[-1].result
    assert texts_seen(model, 1) == ["0"]


async def test_only_so_much_is_kept_and_only_for_so_long(monkeypatch):
    monkeypatch.setattr(warm, "MAX_BYTES", 3 * warm.MIN_BYTES)
    agent, _ = scripted(lambda _: "ok", libfx.memory())
    gc.collect()
    before = conversations()
    async with agent:
        for n in range(5):
            await agent.session(f"s{n}").prompt(LONG).result
        await eventually(lambda: conversations() == before + 2)
        monkeypatch.setattr(warm, "KEEP_SECONDS", 0.01)
        for n in (3, 4):
            await agent.session(f"s{n}").prompt("More.").result
        await eventually(lambda: conversations() == before)
