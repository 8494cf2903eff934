"""What only Pydantic AI has."""

import asyncio
import json

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, BinaryContent, ModelRetry, NativeOutput, RunContext, ToolReturn
from pydantic_ai.capabilities import Hooks, ProcessEventStream
from pydantic_ai.exceptions import SkipModelRequest
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.test import TestModel as Canned
from pydantic_ai.toolsets import ExternalToolset, FunctionToolset

import libfx
from libfx.adapters import pydantic_ai as durable
from support.frameworks.pydantic_ai import model
from support.fx import call, together, tool_results
from support.pictures import png
from support.sdk import until


class Cat(BaseModel):
    name: str


class Dog(BaseModel):
    name: str


def test_the_example(shop, monkeypatch):
    shop.script(call("lookup", order="17"), call("refund", order="17"), "It is refunded.")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{shop.server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    assert shop.example("Refund", "17") == "Approve or deny: refund {'order': '17'}\n"
    assert shop.example("approve") == "Refunding order 17.\nIt is refunded.\n"
    assert "Order 17 of Ada was lost" in shop.sent()


async def test_system_prompts_hooks_and_settings_still_apply(shop):
    shop.script(call("double", number="21"), "42.")
    seen, hooks = [], Hooks()

    @hooks.on.after_tool_execute
    async def note(ctx, *, call, tool_def, args, result):
        seen.append((args, result))
        return result

    async def watch(ctx, events):
        seen.extend({event.event_kind async for event in events} & {"final_result"})

    options = {"capabilities": [hooks, ProcessEventStream(watch)], "model_settings": {"seed": 7}}
    agent = Agent(model(shop.server.url), system_prompt="Count well.", **options)

    @agent.system_prompt
    def customer(ctx: RunContext[dict]) -> str:
        return f"You serve {ctx.deps['customer']}."

    @agent.tool_plain
    def double(number: int) -> ToolReturn:
        return ToolReturn({"is": number * 2}, content=[BinaryContent(png(), media_type="image/png")], metadata=[1])

    async with shop.session(adapter=durable(agent)) as session:
        [end] = [event async for event in session.prompt("Go.") if event.type == "tool_end"]
    assert (end.content, end.detail, len(end.images)) == ('{"is":42}', {"metadata": [1]}, 1)
    assert (seen[0][0], seen[1:]) == ({"number": 21}, ["final_result"])
    assert [shop.sent().count(part) for part in ("Count well.", "You serve Ada.", '"seed": 7')] == [1, 1, 1]


async def test_each_retry_of_an_output_is_a_step_and_the_agents_limit_holds(shop):
    wrong, right = call("final_result_Dog", name="rex"), call("final_result_Dog", name="Rex")
    shop.script(wrong | {"usage": [5, 1]}, right | {"usage": [7, 1]}, wrong, wrong)
    agent = Agent(model(shop.server.url), output_type=Cat | Dog, retries={"output": 1})

    @agent.output_validator
    def check(pet):
        if pet.name.islower():
            raise ModelRetry("Use a capital.")
        return pet

    async with shop.session(adapter=durable(agent)) as session:
        turn = session.prompt("Name it.")
        assert [event.usage.input_tokens async for event in turn.lines() if event.type == "reply_end"] == [5, 7]
        assert (await turn.result).output == Dog(name="Rex")
        assert "Use a capital." in shop.sent()
        assert (await session.prompt("Again.").result).error.code == "FX_OUTPUT_INVALID"
    assert len(shop.server.requests) == 4


async def test_an_answer_given_beside_a_call_waits_for_its_result(shop):
    shop.script(together(call("final_result", name="Tom"), call("ask_owner")), call("final_result", name="Kit"))
    agent = Agent(model(shop.server.url), output_type=Cat)
    agent.tool_plain(name="ask_owner")(lambda: "Kit")
    assert (await shop.prompt(adapter=durable(agent))).output == Cat(name="Kit")
    assert tool_results(shop.server.requests[1]) == ["Kit"]


async def test_an_approval_that_a_toolset_asks_for_is_durable_or_answered_in_place(shop):
    shop.script(call("pay", amount=5), call("pay", amount=500), "Paid.", call("pay", amount=900), "Paid too.")
    paid, tools = [], FunctionToolset()
    tools.add_function(lambda amount: paid.append(amount), name="pay")
    guarded = tools.approval_required(lambda ctx, tool, args: args["amount"] > 100)
    adapter = durable(Agent(model(shop.server.url), toolsets=[guarded]))
    async with shop.session(adapter=adapter) as session:
        asked = await until(session.prompt("Go."), "interrupt_raised")
    assert (asked.kind, asked.call.input, paid) == ("approval", {"amount": 500}, [5])
    async with shop.session(adapter=adapter) as session:
        await session.resolve_interrupt(asked.id, True)
        assert (await session.prompt("Go.", message_id=asked.message_id).result).text == "Paid."
    assert (await shop.prompt(adapter=adapter, on_permission=lambda _: "allow_once")).text == "Paid too."
    assert paid == [5, 500, 900]


async def test_a_tool_that_refuses_has_failed_but_one_that_breaks_or_times_out_may_have_acted(shop):
    shop.script(together(call("refuses"), call("breaks"), call("hangs")), "Oh.")
    agent = Agent(model(shop.server.url))

    @agent.tool_plain
    def refuses():
        raise ModelRetry("Give a reason.")

    @agent.tool_plain
    def breaks():
        raise ConnectionResetError

    @agent.tool_plain(timeout=0.01)
    async def hangs():
        await asyncio.Event().wait()

    assert (await shop.prompt(adapter=durable(agent))).text == "Oh."
    errors = [json.loads(result)["error"] for result in tool_results(shop.server.requests[1])]
    assert [error["type"] for error in errors] == ["tool_failed", "outcome_unknown", "outcome_unknown"]
    assert errors[0]["message"] == "Give a reason."


@pytest.mark.parametrize("protocol", ["anthropic-messages", "openai-responses"])
async def test_signed_reasoning_goes_back_after_a_restart(shop, protocol):
    thinks = call("ping") | {"reasoning": "Let me see.", "signature": "c2lnbmVk"}
    shop.script(thinks, "Pong.", "Yes.")
    agent = Agent(output_type=str)
    agent.tool_plain(name="ping")(lambda: "pong")
    provider = libfx.Provider("local", f"{shop.server.url}/v1", protocol=protocol, api_key="secret")
    options = {"adapter": durable(agent), "provider": provider, "model": "gpt-5.2" if "openai" in protocol else "m"}
    async with shop.session(**options) as session:
        assert (await until(session.prompt("Go."), "reasoning_delta")).delta == "Let me see."
    assert (await shop.prompt("Sure?", **options)).text == "Yes."
    assert shop.sent().count("c2lnbmVk") == 1
    assert "secret" in str(shop.server.requests[-1].headers)


async def test_what_each_release_stored_goes_on_with_its_reasoning(shop):
    assert {sent.count("c2lnbmVk") async for sent in shop.go_on_from_stored("anthropic-messages")} == {1}


async def test_a_stream_that_breaks_is_asked_for_again_and_its_call_is_not_run(shop):
    shop.script(shop.call("refund", order="17") | {"text": "Half", "cut": 4}, "Whole.")
    assert ((await shop.prompt()).text, shop.desk.runs) == ("Whole.", [])
    assert "Half" not in shop.sent()


async def test_a_reply_that_is_cut_by_the_output_limit_runs_no_call(shop):
    shop.script(shop.call("refund", order="17") | {"finish": "length"}, {"text": "So", "finish": "length"})
    result = await shop.prompt()
    assert (result.stop_reason, shop.desk.runs) == ("max_output_tokens", [])


async def test_a_hook_can_answer_in_the_models_place(shop):
    shop.script("Unasked.")
    hooks = Hooks()

    @hooks.on.before_model_request
    async def cached(ctx, request_context):
        raise SkipModelRequest(ModelResponse([TextPart("From the cache.")]))

    result = await shop.prompt(adapter=durable(Agent(model(shop.server.url), capabilities=[hooks])))
    assert (result.text, shop.server.requests) == ("From the cache.", [])


async def test_its_own_test_model_can_stand_in(shop):
    agent = Agent(
        Canned(custom_output_text='{"name": "Tom"}', profile={"supports_json_schema_output": True}),
        output_type=NativeOutput(Cat),
    )
    assert (await shop.prompt(adapter=durable(agent))).output == Cat(name="Tom")


def test_what_cannot_work_is_refused_when_the_agent_is_defined():
    lazy = FunctionToolset([lambda: 1]).defer_loading()
    for toolset, feature in ((ExternalToolset([]), "ExternalToolset"), (lazy, "defer_loading")):
        with pytest.raises(libfx.FxError, match=f"does not support.*{feature}"):
            durable(Agent(Canned(), toolsets=[toolset]))
    with pytest.raises(TypeError, match=r"takes a pydantic_ai\.Agent, not a str"):
        durable("clerk")
    with pytest.raises(TypeError, match="has no model"):
        libfx.create_agent(adapter=durable(Agent()), durability=libfx.memory())
    with pytest.raises(ValueError, match="names lokup"):
        libfx.create_agent(adapter=durable(Agent(Canned())), tool_policies={"lokup": libfx.ToolPolicy()})
