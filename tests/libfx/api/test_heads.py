import pytest

import libfx
from libfx.host import TITLE_MEMO, Archive, reset_context, write_memo
from support.sdk import Gated, call, scripted, texts_seen


async def test_a_reset_empties_the_context_for_every_process_and_keeps_the_transcript(process):
    agent, _ = scripted(["One."], process())
    async with agent:
        await reset_context(agent.session("s"), "There is no such session, so nothing happens.")
        await agent.session("s").prompt("First").result
        await reset_context(agent.session("s"), "Reset.")
    agent, model = scripted(["Two."], durability := process())
    async with agent, Archive(durability) as archive:
        await write_memo(agent.session("s"), TITLE_MEMO, "Named")
        await agent.session("s").prompt("Second").result
        assert texts_seen(model) == ["Second"]
        assert (await archive.spoken("s")).split() == ["First", "One.", "Second", "Two."]
        assert [event.text for event in await archive.events("s") if event.type == "notice"] == ["Reset."]
        assert (await archive.describe("s")).title == "Named"


async def test_a_reset_is_refused_while_a_turn_runs(process):
    slow = Gated(idempotent=True)
    agent, model = scripted([call("slow"), "Done."], process(), tools=[slow.tool])
    async with agent:
        turn = agent.session("s").prompt("Go")
        await slow.started.wait()
        with pytest.raises(libfx.FxError, match="not finished"):
            await reset_context(agent.session("s"), "Reset.")
        slow.go.set()
        assert (await turn.result).text == "Done." and texts_seen(model)[0] == "Go"
