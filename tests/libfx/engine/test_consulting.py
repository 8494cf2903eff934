import pytest

import libfx
from libfx.host import Approval, HostOptions, read_memo, write_memo
from libfx.models.base import Reply
from support.sdk import call, error_in, results_seen, scripted

PNG = b"\x89PNG\r\n\x1a\n" + bytes(8)


class Priced(libfx.ScriptedModel):
    async def _reply(self, *arguments):
        return Reply((await super()._reply(*arguments)).calls, usage=libfx.Usage(10, 1))


class Budget:
    def __init__(self, refused=None):
        self.refused, self.reports = refused, []

    def check_model_call(self, call):
        return "too dear" if call.model == self.refused else None

    def report_model_usage(self, report):
        self.reports.append((report.call.model, report.usage.input_tokens))


@libfx.tool(effect="read")
async def look(ctx: libfx.ToolContext):
    return await ctx.ask_model("What is it?", instructions="Be brief.", images=[PNG], model="eyes")


async def run(model, **options):
    async with libfx.create_agent(model=model, tools=[look], durability=libfx.memory(), **options) as agent:
        return await agent.session("s").prompt("Go.").result


async def test_a_tool_asks_a_model_and_the_turn_pays():
    model, budget = Priced([call("look"), "A cat.", "Done."]), Budget()
    result = await run(model, spend_limit=budget)
    aside = model.requests[1]
    assert (aside.model, aside.instructions, aside.tools, [*aside.images.values()]) == ("eyes", "Be brief.", (), [PNG])
    assert [message.text for message in aside.messages] == ["What is it?"]
    assert (result.text, results_seen(model)[0].text, result.usage.input_tokens) == ("Done.", "A cat.", 30)
    assert budget.reports[1] == ("eyes", 10)


async def test_the_spend_limit_can_refuse_it():
    await run(model := Priced([call("look"), "Done."]), spend_limit=Budget(refused="eyes"))
    assert "too dear" in error_in(results_seen(model)[0])["message"]


async def test_a_gate_asks_too_and_its_note_reaches_the_model():
    async def gate(request):
        return Approval(await request.ask_model(request.history[0].text))

    model = Priced([call("look"), "Go ahead.", "A cat.", "Done."])
    result = await run(model, host=HostOptions(gate=gate))
    assert (results_seen(model)[0].text, result.usage.input_tokens) == ("A cat.\n\nGo ahead.", 40)


@pytest.mark.parametrize("during_a_turn", [False, True])
async def test_the_latest_memo_outlives_the_process_and_reaches_the_gate(tmp_path, during_a_turn):
    seen = []

    async def gate(request):
        seen.extend(request.memos)
        if during_a_turn:
            await write_memo(session, "rules", [3])

    agent, _ = scripted([], libfx.local(tmp_path))
    async with agent:
        for data in ([1], [2]):
            await write_memo(agent.session("s"), "rules", data)
    agent, _ = scripted([call("look"), "", "Done."], libfx.local(tmp_path), tools=[look], host=HostOptions(gate=gate))
    async with agent:
        session = agent.session("s")
        assert (await session.prompt("Go.").result).text == "Done."
        assert (await read_memo(session, "rules"), await read_memo(session, "other")) == ([2 + during_a_turn], None)
    assert seen == [{"rules": [2]}]
