"""What is particular to LangGraph: state, middleware, and graphs that were built by hand."""

import operator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Annotated

import pytest
from langchain.agents import AgentState, create_agent
from langchain.agents import middleware as mw
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import RemoveMessage, ToolMessage
from langchain_core.tools import ToolException
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt

import libfx
from support.frameworks.langgraph import model, tools
from support.fx import together
from support.sdk import until


@dataclass(frozen=True)
class Item:
    name: str


class Basket(AgentState):
    items: Annotated[list[Item], operator.add]
    visits: Annotated[int, lambda count, _: count + 1]


@tool
def add(name: str, runtime: ToolRuntime) -> Command:
    """Put an item in the basket."""
    added = ToolMessage("Added.", tool_call_id=runtime.tool_call_id)
    return Command(update={"items": [Item(name)], "messages": [added]})


@tool(return_direct=True)
def total(runtime: ToolRuntime) -> str:
    """Say what is in the basket."""
    return f"{' '.join(item.name for item in runtime.state['items'])} in {runtime.state['visits']} visits"


def test_the_example(shop, monkeypatch):
    shop.script(shop.call("lookup", order="17"), shop.call("refund", order="17"), "It is refunded.")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{shop.server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    assert shop.example("Refund", "17") == "Approve or deny: refund {'order': '17'}\n"
    assert shop.example("approve") == "Refunding order 17.\nIt is refunded.\n"
    assert "was lost in the post" in shop.sent()
    assert not shop.server.others


async def test_state_goes_through_its_reducers_once_and_outlives_restarts_and_a_compaction(shop):
    both = {"tools": shop.call("add", name="hat")["tools"] + shop.call("add", name="cap")["tools"]}
    shop.script(both, "Both are in. " * 900, "Notes: shopping.", shop.call("add", name="fez"), shop.call("total"))
    visit = mw.before_agent(lambda state, runtime: {"visits": 1})
    options = {"tools": [add, total], "middleware": [visit], "state_schema": Basket}
    await shop.prompt(adapter=libfx.adapters.langgraph(model(shop.server.url), **options))
    async with shop.session(adapter=libfx.adapters.langgraph(model(shop.server.url), **options)) as session:
        await session.compact().result
    result = await shop.prompt(adapter=libfx.adapters.langgraph(model(shop.server.url), **options))
    assert (result.text, len(shop.server.requests)) == ("hat cap fez in 2 visits", 5)
    assert "Both are in." not in shop.sent()


async def test_middleware_keeps_working(shop):
    @mw.wrap_model_call
    def blocking(request, handler):
        return handler(request.override(model_settings={"user": "u-7"}))

    @mw.wrap_tool_call
    def stamped(request, handler):
        return (result := handler(request)).model_copy(update={"content": f"{result.content} Stamped."})

    @mw.before_model
    def forget(state, runtime):
        return {"messages": [RemoveMessage(m.id) for m in state["messages"] if m.text == "Forget this."]}

    def adapter():
        middleware = [blocking, stamped, forget, mw.HumanInTheLoopMiddleware({"refund": True})]
        middleware += [mw.PIIMiddleware("email", apply_to_output=True), mw.ToolCallLimitMiddleware(run_limit=1)]
        return libfx.adapters.langgraph(model(shop.server.url), tools=tools(shop.desk), middleware=middleware)

    again = shop.call("lookup", order="17")
    shop.script("Forget this.", shop.call("refund", order="17"), again, "Write to b@shop.example.", again, "Yes.")
    await shop.prompt("I am a@home.example.", adapter=adapter())
    async with shop.session(adapter=adapter()) as session:
        asked = await until(session.prompt("Go."), "interrupt_raised")
    async with shop.session(adapter=adapter()) as session:
        await session.resolve_interrupt(asked.id, True)
        assert (await session.prompt("Go.", message_id=asked.message_id).result).text == "Write to [REDACTED_EMAIL]."
    assert shop.desk.runs == ["refund 17"]
    assert (await shop.prompt(adapter=adapter())).text == "Yes."
    assert shop.desk.runs == ["refund 17", "lookup 17"]
    assert ["u-7" in shop.sent(), shop.sent().count("Stamped."), "Forget this." in shop.sent()] == [True, 2, False]
    assert ".example" not in shop.sent()


def by_hand(shop, *, first=lambda state: {}, **compiled):
    bound, graph = model(shop.server.url).bind_tools(tools(shop.desk)), StateGraph(MessagesState)
    graph.add_node("first", first)
    graph.add_node("think", lambda state: {"messages": [bound.invoke(state["messages"])]})
    graph.add_node("act", ToolNode(tools(shop.desk)))
    graph.add_edge(START, "first").add_edge("first", "think").add_edge("act", "think")
    return graph.add_conditional_edges("think", tools_condition, {"tools": "act", END: END}).compile(**compiled)


async def test_a_compiled_graph_is_stepped_as_it_is(shop):
    same_id = {"tools": [{"name": "lookup", "arguments": {"order": "17"}, "id": "one"}]}
    broken = {"tools": [{"name": "lookup", "arguments": "{oops"}]}
    shop.script(same_id, same_id, broken, "Shipped. " * 900, "Notes: it shipped.", "Yes.")
    starts = []
    adapter = libfx.adapters.langgraph(by_hand(shop, first=lambda state: starts.append(1)))
    async with shop.session(adapter=adapter) as session:
        assert (await session.prompt("Go.").result).text.startswith("Shipped.")
        assert (shop.desk.runs, starts, shop.sent().count("has shipped")) == (["lookup 17"] * 2, [1], 2)
        assert "invalid_arguments" in shop.sent()
        await session.compact().result
        assert (await session.prompt("Sure?").result).text == "Yes."
        assert "Notes: it shipped." in shop.sent()
    hidden = SimpleNamespace(ask=interrupt)
    asking = libfx.adapters.langgraph(by_hand(shop, first=lambda state: hidden.ask("Well?")))
    assert "called interrupt()" in (await shop.prompt(adapter=asking)).error.message


async def test_a_graph_takes_sources_and_keeps_its_store_its_tool_nodes_and_their_jumps(shop):
    @libfx.tool(idempotent=True)
    def stock() -> str:
        """Count the hats."""
        return "Three hats."

    @tool
    def note(runtime: ToolRuntime) -> Command:
        """Take a note, and close."""
        runtime.store.put(("notes",), "last", {"text": "Noted."})
        return Command(update={"messages": [ToolMessage("Kept.", tool_call_id=runtime.tool_call_id)]}, goto="close")

    async def think(state, config):
        offered = [*tools(shop.desk), note, *config["configurable"]["libfx_tools"]]
        return {"messages": [await model(shop.server.url).bind_tools(offered).ainvoke(state["messages"])]}

    def close(state, runtime):
        return {"messages": [("ai", runtime.store.get(("notes",), "last").value["text"])]}

    def route(state):
        return "write" if state["messages"][-1].tool_calls[0]["name"] == "note" else "act"

    graph = StateGraph(MessagesState).add_node(think).add_node(close).add_conditional_edges("think", route)
    graph.add_node("act", ToolNode(tools(shop.desk))).add_node("write", ToolNode([note]))
    graph.add_edge(START, "think").add_edge("act", "think")
    shop.script(together(shop.call("stock"), shop.call("lookup", order="17")), shop.call("note"))
    adapter = libfx.adapters.langgraph(graph.compile(store=InMemoryStore()))
    result = await shop.prompt(adapter=adapter, tool_sources=[SimpleNamespace(list_tools=lambda context: [stock])])
    assert (result.text, result.error, len(shop.server.requests)) == ("Noted.", None, 2)
    assert shop.offered() == {"lookup", "refund", "note", "stock"}
    assert ["Three hats." in shop.sent(), "has shipped" in shop.sent()] == [True, True]


def confirm():
    return interrupt({"confirm": "wrap"})


async def test_a_tools_interrupts_are_questions_that_wait_across_restarts(shop):
    inner = StateGraph(MessagesState).add_node("a", lambda _: {"messages": ["Wrapped"]}).add_edge(START, "a").compile()

    @tool
    def wrap() -> str:
        """Wrap the gift."""
        colour, sure = interrupt("Which colour?"), confirm()["sure"]
        return f"{inner.invoke({'messages': []})['messages'][0].text} in {colour}: {sure}."

    def session():
        return shop.session(adapter=libfx.adapters.langgraph(model(shop.server.url), tools=[wrap]))

    shop.script(shop.call("wrap"), "Done.")
    async with session() as first:
        asked = await until(first.prompt("Go."), "interrupt_raised")
    async with session() as second:
        await second.answer_question(asked.id, "red")
        async for event in (turn := second.prompt("Go.", message_id=asked.message_id)):
            if event.type == "interrupt_raised" and event.id != asked.id:
                assert event.question == '{"confirm":"wrap"}'
                await second.answer_question(event.id, '{"sure": true}')
        assert (await turn.result).text == "Done."
    assert (asked.question, "Wrapped in red: True." in shop.sent()) == ("Which colour?", True)


async def test_a_write_whose_exception_became_a_message_is_unknown_unless_it_was_meant(shop):
    @tool
    def pay(cents: int) -> str:
        """Pay."""
        raise TimeoutError if cents else ToolException("That is nothing.")

    shop.script(*(shop.call("pay", cents=cents) for cents in (5, 0, "some")), "Oh.")
    apologise = mw.ToolRetryMiddleware(max_retries=0, on_failure=lambda error: "Sorry.")
    await shop.prompt(adapter=libfx.adapters.langgraph(model(shop.server.url), tools=[pay], middleware=[apologise]))
    assert [status for _, status in await shop.results()] == ["outcome_unknown", "failed", "failed"]


async def test_a_summary_outlives_a_rewrite_of_the_history_that_it_replaced(shop):
    @mw.after_model
    def forget(state, runtime):
        *earlier, last = state["messages"]
        return {"messages": [RemoveMessage(each.id) for each in earlier if last.text == "Forgotten."]}

    shop.script("Long ago. " * 3000, "Forgotten.", "Notes: a story was told.", "Yes.")
    adapter = libfx.adapters.langgraph(model(shop.server.url), middleware=[forget])
    async with shop.session(adapter=adapter) as session:
        await session.prompt("Tell a story.").result
        await session.prompt("Forget it.").result
        await session.compact().result
        assert (await session.prompt("Sure?").result).text == "Yes."
    assert [part in shop.sent() for part in ("a story was told", "Forgotten.", "Long ago.")] == [True, True, False]


def test_what_cannot_be_stepped_is_refused_when_it_is_defined(shop):
    shop.script("Unused.")
    agent = create_agent(model(shop.server.url), tools(shop.desk))
    reviewed = create_agent(model(shop.server.url), [add], middleware=[mw.HumanInTheLoopMiddleware({"add": True})])
    refused = {
        "no ToolNode": create_agent(model(shop.server.url)),
        "subgraph in node first": by_hand(shop, first=agent),
        r"interrupt\(\) in the node first": by_hand(shop, first=lambda state: confirm()),
        "interrupt_before": by_hand(shop, interrupt_before=["act"]),
        "HumanInTheLoopMiddleware": reviewed,
    }
    for named, graph in refused.items():
        with pytest.raises(libfx.FxError, match=named):
            libfx.adapters.langgraph(graph)
    with pytest.raises(libfx.FxError, match="instructions with a compiled graph"):
        shop.agent(adapter=libfx.adapters.langgraph(agent), instructions="Be brief.")
    with pytest.raises(libfx.FxError, match=r"tool_sources with a compiled graph.*libfx_tools"):
        shop.agent(adapter=libfx.adapters.langgraph(by_hand(shop)), tool_sources=[SimpleNamespace(list_tools=list)])
    with pytest.raises(libfx.FxError, match=r"interrupt\(\) in the node"):
        libfx.adapters.langgraph(model(shop.server.url), middleware=[mw.after_model(lambda state, runtime: confirm())])
    with pytest.raises(TypeError, match="compiled StateGraph"):
        libfx.adapters.langgraph(agent.builder)


@pytest.mark.parametrize("protocol", ["openai-responses", "anthropic-messages"])
async def test_a_plain_agent_speaks_a_providers_protocol_with_its_effort_and_signatures(shop, protocol):
    @libfx.tool(idempotent=True)
    def stock() -> int:
        """Count the hats."""
        return 3

    shop.script(shop.call("stock") | {"reasoning": "Hm.", "signature": "c2VhbGVk"}, "Three.")
    provider = libfx.Provider("local", f"{shop.server.url}/v1", api_key="key", protocol=protocol)
    options = {"provider": provider, "model": libfx.Model("mock-model", effort="low"), "tools": [stock]}
    result = await shop.prompt(adapter=libfx.adapters.langgraph(), **options)
    assert (result.text, result.error, result.usage.output_tokens > 0) == ("Three.", None, True)
    assert ['"effort": "low"' in shop.sent(), "c2VhbGVk" in shop.sent()] == [True, True]


async def test_what_each_release_stored_goes_on_with_its_reasoning(shop):
    assert {sent.count("c2lnbmVk") async for sent in shop.go_on_from_stored("anthropic-messages")} == {1}


async def test_a_cancel_stops_a_reply_whose_text_is_pouring_in(shop):
    shop.script(*[{"text": ["word "] * 1000, "stall": 1000}] * (rounds := 8))
    async with shop.session() as session:
        for _ in range(rounds):
            turn = session.prompt("Go on.")
            await until(turn, "text_delta")
            await session.cancel()
            assert (await turn.result).stop_reason == "cancelled"
