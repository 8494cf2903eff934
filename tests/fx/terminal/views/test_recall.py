import libfx
from fx.terminal.views import conversation
from fx.terminal.views.conversation import Conversation
from fx.terminal.views.theme import Theme
from libfx.host import Archive, Query


@libfx.tool(effect="read")
async def look(number: int) -> str:
    """Look."""
    return "seen"


async def converse(durability, script, prompts):
    """The prompts are all stored before the first turn starts. Returns the last cursor."""
    async with libfx.create_agent(model=libfx.ScriptedModel(script), tools=[look], durability=durability) as agent:
        session = agent.session("s")
        for turn in [session.prompt(prompt) for prompt in prompts]:
            await turn.result
        return (await session.snapshot()).cursor


async def recalled(durability, cursor):
    """The lines, without footers, and how many records were read for them."""
    async with Archive(durability) as archive:
        await archive.sessions(Query())
        read, counts = archive._store.read, []

        async def counting(*arguments):
            counts.append(len(entries := await read(*arguments)))
            return entries

        archive._store.read = counting
        lines = await Conversation(Theme(color=False), 80).recall(archive, "s", cursor)
    return [line for line in lines if line and not line.startswith("↑")], sum(counts)


async def test_a_short_session_is_redrawn_whole(process):
    cursor = await converse(process(), ["One.", "Two."], ["a", "b"])
    assert (await recalled(process(), cursor))[0] == ["┃ a", "One.", "┃ b", "Two."]


async def test_only_the_end_of_a_long_session_is_read(process):
    cursor = await converse(process(), [f"Reply {n}." for n in range(60)], [f"Prompt {n}." for n in range(60)])
    (note, *lines), records = await recalled(process(), cursor)
    assert note == "… 50 earlier turns. Ctrl+O shows the whole conversation."
    assert lines == [line for n in range(50, 60) for line in (f"┃ Prompt {n}.", f"Reply {n}.")]
    assert records < cursor / 2


async def test_only_the_end_of_a_long_turn_is_read(process, monkeypatch):
    monkeypatch.setattr(conversation, "RECALLED_RECORDS", 100)
    steps = [[libfx.ScriptedModel.call("look", number=7 * step + n) for n in range(7)] for step in range(12)]
    cursor = await converse(process(), [*steps, "Done."], ["Go."])
    (note, *calls, last), records = await recalled(process(), cursor)
    assert (note, last) == ("… earlier steps. Ctrl+O shows the whole conversation.", "Done.")
    assert calls and calls == [f"● look number: {n}" for n in range(84 - len(calls), 84)]
    assert records < cursor
