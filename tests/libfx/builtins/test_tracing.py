"""The spans, as the OpenTelemetry SDK's exporter gets them."""

import asyncio
import json
import sys

import pytest

import libfx
from support.sdk import Gated, call, play, scripted, until
from support.traces import Traces
from support.waiting import eventually


@pytest.fixture
def traces(caplog):
    yield Traces()
    assert not [each for each in caplog.get_records("call") if each.name.startswith("opentelemetry")]


pay = libfx.tool(name="pay", idempotent=False, requires_approval=True)(lambda: "paid")
TURN, CHAT = "invoke_agent default", "chat scripted"


async def test_a_turn_on_a_real_wire_is_one_tree_under_its_caller(traces, serve):
    @libfx.tool(effect="read")
    def look_up(order: str) -> str:
        with traces.span(f"query {len(order)}"):
            return "SECRET result"

    lookups = [{"name": "look_up", "arguments": {"order": order}} for order in ("SECRET", "SECRET!")]
    server = serve([{"status": 503}, {"tools": lookups}, "SECRET reply"])
    options = {"model": "m", "provider": libfx.Provider("local", base_url=f"{server.url}/v1"), "name": "shop"}
    async with libfx.create_agent(**options, tools=[look_up], durability=libfx.memory(), hooks=traces.hooks) as agent:
        with traces.span("POST /chat"):
            result = await agent.session("order-17").prompt("SECRET prompt", message_id="m1").result
    calls = [{"execute_tool look_up": [f"query {length}"]} for length in (6, 7)]
    assert traces.tree() == [{"POST /chat": [{"invoke_agent shop": ["chat m", "chat m", *calls, "chat m"]}]}]
    [turn], (failed, *answered) = traces.named("invoke_agent"), traces.named("chat")
    assert dict(turn.attributes) == {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "shop",
        "gen_ai.conversation.id": "order-17",
        "gen_ai.provider.name": "local",
        "gen_ai.usage.input_tokens": result.usage.input_tokens,
        "gen_ai.usage.output_tokens": result.usage.output_tokens,
        "libfx.message_id": "m1",
        "libfx.stop_reason": "end_turn",
    }
    assert (failed.status.is_ok, failed.attributes["error.type"], failed.kind.name) == (False, "ModelError", "CLIENT")
    assert sum(span.attributes["gen_ai.usage.input_tokens"] for span in answered) == result.usage.input_tokens > 0
    assert {span.attributes["gen_ai.request.model"] for span in answered} == {"m"}
    sent = [message["tool_call_id"] for message in server.requests[-1].json["messages"] if message["role"] == "tool"]
    assert [span.attributes["gen_ai.tool.call.id"] for span in traces.named("execute_tool")] == sent
    assert "SECRET" not in "".join(span.to_json() for span in traces.named())


async def test_content_is_there_when_it_is_asked_for(traces):
    echo = libfx.tool(name="echo", effect="read")(lambda text: text.upper())
    hooks = libfx.OpenTelemetryHooks(traces.provider, capture_content=True)
    await play([call("echo", text="hi"), "Done."], tools=[echo], instructions="Be brief.", hooks=hooks)
    tool, last = traces.named("execute_tool")[0].attributes, traces.named("chat")[1].attributes
    id = tool["gen_ai.tool.call.id"]
    assert (tool["gen_ai.tool.call.arguments"], tool["gen_ai.tool.call.result"]) == ('{"text":"hi"}', "HI")
    assert json.loads(last["gen_ai.system_instructions"]) == [{"type": "text", "content": "Be brief."}]
    assert json.loads(last["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": "Go."}]},
        {"role": "assistant", "parts": [{"type": "tool_call", "id": id, "name": "echo", "arguments": {"text": "hi"}}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": "HI"}]},
    ]
    assert json.loads(last["gen_ai.output.messages"]) == [
        {"role": "assistant", "parts": [{"type": "text", "content": "Done."}], "finish_reason": "stop"}
    ]


async def test_no_span_outlives_a_wait(traces, process):
    async with scripted([call("pay"), "Done."], process(), tools=[pay], hooks=traces.hooks)[0] as agent:
        with traces.span("request"):
            turn = agent.session("s").prompt("Go.")
        interrupt = await until(turn, "interrupt_raised")
        await eventually(lambda: traces.named(TURN))
        with traces.span("approval"):
            await agent.session("s").resolve_interrupt(interrupt.id, True)
        await turn.result
    assert traces.tree() == [{"request": [{TURN: [CHAT]}, {TURN: ["execute_tool pay", CHAT]}]}, "approval"]
    assert [span.attributes["libfx.stop_reason"] for span in traces.named(TURN)] == ["waiting", "end_turn"]


async def test_queued_turns_go_under_their_own_callers_and_a_cancel_is_no_error(traces):
    slow = Gated(effect="read")
    async with scripted([call("slow"), "b", "c"], tools=[slow.tool], hooks=traces.hooks)[0] as agent:
        with traces.span("first"):
            first = agent.session("s").prompt("a")
        await slow.started.wait()
        with traces.span("second"):
            await agent.session("s").prompt("b").accepted
        last = agent.session("s").prompt("c")
        await last.accepted
        await first.cancel()
        await last.result
    turns = [{"first": [{TURN: [CHAT, "execute_tool slow"]}]}, {"second": [{TURN: [CHAT]}]}, {TURN: [CHAT]}]
    assert traces.tree() == turns
    assert all(span.status.is_ok for span in traces.named())
    assert traces.named(TURN)[0].attributes["libfx.stop_reason"] == "cancelled"


async def test_what_a_tool_asks_of_a_model_or_an_agent_goes_under_it(traces):
    @libfx.tool(effect="read")
    async def delegate(ctx: libfx.ToolContext) -> str:
        await ctx.ask_model("Well?")
        return (await play(["From the other."], name="other", hooks=traces.hooks))[0].text

    await play([call("delegate"), "Aside.", "Done."], tools=[delegate], hooks=traces.hooks)
    assert traces.tree() == [{TURN: [CHAT, {"execute_tool delegate": [CHAT, {"invoke_agent other": [CHAT]}]}, CHAT]}]


async def test_a_subagents_turn_goes_under_the_call_that_started_it(traces):
    def answer(request):
        delegation = call("subagent", action="run", task="Look.")
        return delegation if [each.text for each in request.messages] == ["Go."] else "Done."

    await play(answer, subagents=libfx.Subagents(), hooks=traces.hooks)
    [parent, child], [started] = traces.named(TURN), traces.named("execute_tool subagent")
    assert (child.parent.span_id, started.parent.span_id) == (started.context.span_id, parent.context.span_id)
    assert child.attributes["gen_ai.conversation.id"] != parent.attributes["gen_ai.conversation.id"]


async def test_failures_are_named_by_kind_and_never_quoted(traces):
    @libfx.tool(idempotent=False)
    async def crash() -> str:
        raise OSError("SECRET")

    await play([call("crash"), libfx.ModelError("SECRET")], tools=[crash], hooks=traces.hooks)
    errors = [(span.name, span.attributes["error.type"]) for span in traces.named() if not span.status.is_ok]
    assert errors == [(TURN, "FX_MODEL_FAILED"), ("execute_tool crash", "outcome_unknown"), (CHAT, "ModelError")]
    assert "SECRET" not in "".join(span.to_json() for span in traces.named())


@pytest.mark.parametrize("method", ["on_start", "on_end"])
async def test_a_broken_span_processor_changes_nothing(traces, method):
    from opentelemetry.sdk.trace import SpanProcessor

    traces.provider.add_span_processor(type("Broken", (SpanProcessor,), {method: lambda *_, **__: 1 / 0})())
    options = {"tools": [pay], "on_permission": lambda _: "allow_once", "hooks": traces.hooks}
    outcomes = await asyncio.gather(*(play([call("pay"), "Done."], name=name, **options) for name in "ab"))
    assert [(result.text, paid.text) for result, [paid] in outcomes] == [("Done.", "paid")] * 2


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry", None)
    with pytest.raises(libfx.FxError, match=r"pip install '\.\[otel\]'"):
        libfx.OpenTelemetryHooks()
