import asyncio
import threading

import pytest

import libfx
from libfx.tools import toolbox
from support.restarts import App
from support.sdk import call, error_in, play, scripted


class Source:
    def __init__(self, *tools):
        self.tools = tools

    async def list_tools(self, context):
        return self.tools


def named(name, effect="read"):
    return libfx.tool(name=name, effect=effect)(lambda: name)


async def test_a_source_that_hangs_blocks_exits_or_lists_no_tools_offers_nothing(monkeypatch):
    monkeypatch.setattr(toolbox, "SOURCE_SECONDS", 0.05)
    over = threading.Event()

    class Hangs:
        async def list_tools(self, context):
            await asyncio.Event().wait()

    class Blocks:
        def list_tools(self, context):
            over.wait(5)
            return [named("late")]

    class Exits:
        async def list_tools(self, context):
            raise SystemExit

    agent, model = scripted(["done"], tool_sources=[Hangs(), Blocks(), Exits(), Source(print), Source(named("a"))])
    async with agent:
        notices = " ".join([event.text async for event in agent.prompt("Go.") if event.type == "notice"])
    over.set()
    assert [tool.name for tool in model.requests[0].tools] == ["a"]
    assert all(said in notices for said in ("Hangs", "Blocks", "took more than", "SystemExit", "is not a tool"))


async def test_sources_are_asked_together_and_listed_in_their_order():
    both = asyncio.Barrier(2)

    class Meets(Source):
        async def list_tools(self, context):
            await both.wait()
            return self.tools

    agent, model = scripted(["done"], tools=[named("c")], tool_sources=[Meets(named("b")), Meets(named("a"))])
    async with agent:
        await agent.prompt("Go.").result
    assert [tool.name for tool in model.requests[0].tools] == ["c", "b", "a"]


async def test_a_name_clash_fails_the_turn_and_not_the_session():
    with pytest.raises(ValueError, match="Two tools are named a"):
        scripted([], tools=[named("a"), named("a")])
    agent, _ = scripted(["done"], tools=[named("a")], tool_sources=[source := Source(named("a"))])
    async with agent:
        assert "Two tools are named a" in (await agent.prompt("Go.").result).error.message
        source.tools = ()
        assert (await agent.prompt("Go.").result).text == "done"


async def test_an_unclassified_call_waits_and_then_finds_its_source_by_name(tmp_path):
    app = App(tmp_path, [call("a"), "done"], tool_sources=[Source(named("a", "unclassified"))])
    [asked] = (await app.start()).interrupts
    moved = libfx.tool(name="a", effect="unclassified")(lambda: "moved")
    async with app.run(tool_sources=[Source(named("b")), Source(moved)]) as session:
        await session.resolve_interrupt(asked.id, True)
    assert app.results[0].text == "moved"


async def test_the_writes_of_a_source_are_ordered():
    source = Source(named("write", "non_idempotent_write"))
    _, [_, second] = await play([[call("write", bad=1), call("write")], "done"], tool_sources=[source])
    assert error_in(second)["type"] == "skipped"


@pytest.mark.parametrize(
    ("declared", "policy", "runs", "status"),
    [
        ("unclassified", libfx.ToolPolicy("read"), 3, "failed"),
        ("unclassified", libfx.ToolPolicy(requires_approval=False), 1, "outcome_unknown"),
        ("read", libfx.ToolPolicy("non_idempotent_write"), 1, "outcome_unknown"),
        ("read", libfx.ToolPolicy(requires_approval=lambda _: True), 0, "rejected"),
        ("non_idempotent_write", libfx.ToolPolicy("read"), 1, "outcome_unknown"),
    ],
)
async def test_a_policy_classifies_a_tool_or_raises_its_effect_but_never_lowers_it(declared, policy, runs, status):
    log = []
    tool = libfx.tool(name="t", effect=declared)(lambda: log.append(1) or 1 / 0)
    options = {"tool_sources": [Source(tool)], "tool_policies": {"t": policy}, "on_permission": lambda _: None}
    _, [result] = await play([call("t"), "done"], **options)
    assert (len(log), result.status, tool.effect) == (runs, status, declared)


@pytest.mark.parametrize(("name", "says"), [("t", "cannot lower"), ("other", "no such tool")])
def test_a_policy_that_cannot_apply_to_the_agents_own_tools_is_refused(name, says):
    with pytest.raises(ValueError, match=says):
        scripted([], tools=[named("t", "idempotent_write")], tool_policies={name: libfx.ToolPolicy("read")})
