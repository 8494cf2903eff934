"""Going back in a session, and forking it."""

import pytest

import libfx
from libfx.host import open_timeline, read_tool_result, reset_context
from support.pictures import image, png


def texts(model):
    return [message.text for message in model.requests[-1].messages]


async def test_a_fork_takes_its_images_and_stored_results_with_it(process):
    @libfx.tool(effect="read")
    def dump() -> str:
        """Print a lot."""
        return "x" * 200_000

    model, durability = libfx.ScriptedModel([libfx.ScriptedModel.call("dump"), "One.", "Two.", "Three."]), process()
    async with libfx.create_agent(model=model, tools=[dump, read_tool_result], durability=durability) as agent:
        source = agent.session("source")
        await source.prompt(["First.", image(png())], message_id="first").result
        await source.prompt("Second.").result
        stored = await source.checkpoint()
        async with open_timeline(durability, "source") as timeline:
            await timeline.fork("whole", "Whole", "Forked.")
            await timeline.fork("part", "Part", "Forked.", timeline.marks()[1])
        await source.remove()
        assert await agent.session("whole").checkpoint() == stored
        assert (await agent.session("part").prompt("First.", message_id="first").result).repeated
        assert (await agent.session("part").prompt("Third.").result).text == "Three."
    assert (texts(model)[0], texts(model)[-2:]) == ("First.", ["One.", "Third."])


async def test_it_goes_back_past_a_reset_and_keeps_others_out_meanwhile(process):
    model, durability = libfx.ScriptedModel(["One.", "Two.", "Three.", "Four."]), process()
    async with libfx.create_agent(model=model, durability=durability) as agent:
        session = agent.session("s")
        await session.prompt("First.").result
        await session.prompt("Second.").result
        await reset_context(session, "Reset.")
        await session.prompt("Third.").result
        async with open_timeline(durability, "s", hold=True) as timeline:
            assert all(mark.is_live for mark in timeline.marks())
            await timeline.move(timeline.marks()[1].position, "Back.")
            assert [mark.is_live for mark in timeline.marks()] == [True, False, False]
            with pytest.raises(libfx.FxError, match="not finished"):
                await reset_context(session, "Reset.")
        await session.prompt("Fourth.").result
    assert texts(model) == ["First.", "One.", "Fourth."]
