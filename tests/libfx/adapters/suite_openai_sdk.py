"""What only the OpenAI Agents SDK has."""

import asyncio
import json

import agents
import pytest
from agents import Agent, GuardrailFunctionOutput, ModelSettings, ToolGuardrailFunctionOutput, function_tool

import libfx
from support.frameworks.openai_sdk import durable, model, tools
from support.fx import call, together, tool_results
from support.sdk import until


def test_the_example(shop, monkeypatch):
    shop.script(call("lookup", order="17"), call("transfer_to_billing"), call("refund", order="17"), "It is refunded.")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{shop.server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    assert shop.example("Refund", "17") == "Approve or deny: refund {'order': '17'}\n"
    assert shop.example("approve") == "Refunding order 17.\nIt is refunded.\n"
    assert "Order 17 of Ada was lost" in shop.sent()
    assert not shop.server.others


def team(shop, handed):
    lookup, refund = tools(shop.desk)
    billing = Agent("billing", instructions="You do the billing.", model=model(shop.server.url), tools=[refund])
    to_billing = agents.handoff(billing, on_handoff=lambda ctx: handed.append(ctx.context))
    clerk = Agent(
        "clerk", instructions="You greet.", model=model(shop.server.url), tools=[lookup], handoffs=[to_billing]
    )
    billing.handoffs = [clerk]
    return durable(clerk)


def test_a_handoff_outlives_a_kill_and_takes_effect_after_the_calls_beside_it(shop):
    shop.script(
        together(call("transfer_to_billing"), call("lookup", order="17")), call("refund", order="17"), "Done.", "Hi."
    )
    handed = []
    options = {"adapter": team(shop, handed), "tool_policies": {"lookup": libfx.ToolPolicy(effect="read")}}
    shop.kill_when(lambda: shop.desk.runs, stuck="lookup", **options)
    assert asyncio.run(shop.resume(**options)).text == "Done."
    assert (handed, shop.desk.runs) == ([], ["lookup 17", "lookup 17", "refund 17"])
    assert (shop.offered(), "You do the billing." in shop.sent()) == ({"refund", "transfer_to_clerk"}, True)
    assert asyncio.run(shop.prompt(**options)).text == "Hi."
    assert shop.offered() == {"lookup", "transfer_to_billing"}


async def test_the_agent_in_charge_outlives_a_compaction(shop):
    long = {"text": "Well. " * 2500}
    steps = iter([call("transfer_to_billing"), call("refund", order="1") | long, call("refund", order="2"), "Done."])
    shop.script(lambda _: next(steps) if shop.offered() else "Notes.")
    handed = []
    result = await shop.prompt(
        adapter=team(shop, handed), compaction=libfx.CompactionPolicy(context_window_tokens=4000)
    )
    assert (result.text, handed, shop.desk.runs) == ("Done.", ["Ada"], ["refund 1", "refund 2"])
    assert "Notes." in shop.sent()
    assert "transfer_to_billing" not in shop.sent()


async def test_guardrails_judge_prompts_steers_and_answers(shop):
    shop.script({"text": ["Hm", "m"] * 9, "stall": 9}, "The secret is 4.")

    @agents.input_guardrail
    def polite(ctx, agent, input):
        return GuardrailFunctionOutput(None, "fool" in str(input[-1]))

    @agents.output_guardrail
    def discreet(ctx, agent, output):
        return GuardrailFunctionOutput(None, "secret" in output)

    agent = Agent("clerk", model=model(shop.server.url), input_guardrails=[polite], output_guardrails=[discreet])
    async with shop.session(adapter=durable(agent)) as session:
        errors = [(await session.prompt("You fool.").result).error]
        await until(turn := session.prompt("Hello."), "text_delta")
        await session.steer("You fool.")
        errors += [(await turn.result).error, (await session.prompt("Tell me.").result).error]
        assert not any("secret" in message.text for message in (await session.snapshot()).messages)
    assert [error.message.split()[2] for error in errors] == ["polite", "polite", "discreet"]
    assert ({error.code for error in errors}, len(shop.server.requests)) == ({"FX_GUARDRAIL_TRIPPED"}, 2)


async def test_a_tools_approval_rule_guardrails_and_hooks_still_apply(shop):
    shop.script(*(call("pay", amount=amount) for amount in (5, 500, 13, 0)))
    paid, heard = [], []

    async def is_large(ctx, arguments, call_id):
        return arguments["amount"] > 100

    @agents.tool_input_guardrail
    def sane(data):
        amount, verdict = json.loads(data.context.tool_arguments)["amount"], ToolGuardrailFunctionOutput
        return {13: verdict.reject_content("Unlucky."), 0: verdict.raise_exception()}.get(amount, verdict.allow())

    @function_tool(needs_approval=is_large, tool_input_guardrails=[sane])
    def pay(amount: int) -> None:
        paid.append(amount)

    class Hooks(agents.AgentHooks):
        async def on_start(self, context, agent):
            heard.append("start")

        async def on_tool_end(self, context, agent, tool, result):
            heard.append(tool.name)

    settings = ModelSettings(tool_choice="required")
    adapter = durable(Agent("clerk", model=model(shop.server.url), tools=[pay], hooks=Hooks(), model_settings=settings))
    async with shop.session(adapter=adapter) as session:
        asked = await until(session.prompt("Go."), "interrupt_raised")
    assert (asked.call.input, paid) == ({"amount": 500}, [5])
    async with shop.session(adapter=adapter) as session:
        await session.resolve_interrupt(asked.id, True)
        error = (await session.prompt("Go.", message_id=asked.message_id).result).error
    assert (error.message, paid, heard) == ("The guardrail sane stopped the turn.", [5, 500], ["start", "pay", "pay"])
    assert "Unlucky." in shop.sent()
    assert [request.json.get("tool_choice") for request in shop.server.requests] == ["required", None, None, None]


async def test_a_write_that_breaks_or_times_out_may_have_acted_and_its_error_stays_hidden(shop):
    shop.script(together(call("breaks"), call("hangs"), {"tools": [{"name": "breaks", "arguments": "{"}]}), "Oh.")

    @function_tool
    def breaks() -> str:
        raise OSError("The password is 1234.")

    @function_tool(timeout=0.01)
    async def hangs() -> str:
        await asyncio.Event().wait()

    agent = Agent("clerk", model=model(shop.server.url), tools=[breaks, hangs])
    assert (await shop.prompt(adapter=durable(agent))).text == "Oh."
    kinds = [json.loads(result)["error"]["type"] for result in tool_results(shop.server.requests[1])]
    assert kinds == ["outcome_unknown", "outcome_unknown", "invalid_arguments"]
    assert "password" not in shop.sent()
    assert '"arguments": "{"' not in shop.sent()


async def test_a_result_can_be_the_answer(shop):
    shop.script(call("lookup", order="17"), call("refund", order="17"))
    rule = agents.StopAtTools(stop_at_tool_names=["refund"])
    agent = Agent("clerk", model=model(shop.server.url), tools=tools(shop.desk), tool_use_behavior=rule)
    assert (await shop.prompt(adapter=durable(agent))).text == "Order 17 of Ada is refunded."


async def test_encrypted_reasoning_goes_back_after_a_restart(shop):
    shop.script(call("lookup", order="17") | {"reasoning": "Let me see.", "signature": "c2lnbmVk"}, "Shipped.", "Yes.")
    provider = libfx.Provider("local", f"{shop.server.url}/v1", protocol="openai-responses")
    options = {"adapter": durable(Agent("clerk", tools=tools(shop.desk))), "provider": provider, "model": "m"}
    async with shop.session(**options) as session:
        assert (await until(session.prompt("Go."), "reasoning_delta")).delta == "Let me see."
    assert (await shop.prompt("Sure?", **options)).text == "Yes."
    assert shop.sent().count("c2lnbmVk") == 1


async def test_the_gateway_is_called_on_chat_completions_at_its_prices_and_its_key_stays_out_of_errors(shop):
    shop.script({"text": "Hi.", "usage": [1000, 0]}, {"status": 401, "text": "vck_secret_key_0123 is wrong"})
    models = {"maker/m": libfx.ModelInfo(prices=libfx.Prices(2, 8), supports_tool_use=False)}
    provider = libfx.Provider(
        "gateway", f"{shop.server.url}/v4/ai", models, protocol="ai-gateway", api_key="vck_secret_key_0123"
    )
    assert (await shop.prompt(provider=provider, model="maker/m")).usage.cost == 0.002
    [request] = shop.server.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", "Bearer vck_secret_key_0123")
    assert not shop.offered()
    assert "secret" not in (await shop.prompt(provider=provider, model="maker/m")).error.message


async def test_what_each_release_stored_goes_on_with_its_reasoning(shop):
    assert {sent.count("c2lnbmVk") async for sent in shop.go_on_from_stored("openai-responses")} == {1}


async def test_a_stream_that_breaks_is_asked_for_again_and_its_call_is_not_run(shop):
    shop.script(shop.call("refund", order="17") | {"text": "Half", "cut": 4}, "Whole.")
    assert ((await shop.prompt()).text, shop.desk.runs) == ("Whole.", [])
    assert "Half" not in shop.sent()


async def test_a_reply_that_is_cut_by_the_output_limit_runs_no_call(shop):
    shop.script(shop.call("refund", order="17") | {"finish": "length"}, {"text": "So", "finish": "length"})
    provider = libfx.Provider("local", f"{shop.server.url}/v1", protocol="openai-responses")
    result = await shop.prompt(provider=provider, model="m")
    assert (result.stop_reason, shop.desk.runs) == ("max_output_tokens", [])


def test_what_cannot_work_is_refused_when_the_agent_is_defined():
    filtered = agents.handoff(Agent("other"), input_filter=lambda data: data)
    for options, feature in (
        ({"tools": [agents.LocalShellTool(executor=str)]}, "LocalShellTool"),
        ({"handoffs": [Agent("other", handoffs=[Agent("clerk")])]}, "two agents named 'clerk'"),
        ({"handoffs": [filtered]}, "input filter"),
        ({"tool_use_behavior": lambda *_: None}, "tool_use_behavior"),
    ):
        with pytest.raises(libfx.FxError, match=f"does not support.*{feature}"):
            durable(Agent("clerk", **options))
    with pytest.raises(libfx.FxError, match="does not support the protocol of anthropic"):
        libfx.create_agent(adapter=libfx.adapters.openai_sdk(), provider="anthropic", model="m", api_key="key")
