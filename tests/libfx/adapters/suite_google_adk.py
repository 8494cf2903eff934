"""What is particular to Google ADK: transfers, state, callbacks, plugins and confirmations."""

import json

import pytest
from google.adk.agents import LlmAgent, SequentialAgent
from google.adk.apps import App
from google.adk.artifacts import InMemoryArtifactService
from google.adk.code_executors import UnsafeLocalCodeExecutor
from google.adk.memory import InMemoryMemoryService
from google.adk.models import Gemini
from google.adk.plugins import BasePlugin
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.tools import AgentTool, FunctionTool, LongRunningFunctionTool, ToolContext
from google.adk.tools.base_toolset import BaseToolset
from google.genai import Client, types

import libfx
from support.frameworks.google_adk import model, tools
from support.sdk import until


def add(name: str, tool_context: ToolContext) -> dict:
    """Put an item in the basket."""
    tool_context.state["items"] = [*tool_context.state.get("items", ()), name]
    return {"count": len(tool_context.state["items"])}


def total(tool_context: ToolContext) -> str:
    """Say what is in the basket."""
    tool_context.actions.skip_summarization = True
    return " ".join(tool_context.state["items"])


def test_the_example(shop, monkeypatch):
    shop.script(shop.call("lookup", order="17"), shop.call("refund", order="17"), "It is refunded.")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{shop.server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    assert shop.example("Refund", "17") == "Approve or deny: refund {'order': '17'}\n"
    assert shop.example("approve") == "Refunding order 17.\nIt is refunded.\n"
    assert "was lost in the post" in shop.sent()
    assert not shop.server.others


async def test_transfers_state_and_callbacks_outlive_restarts_and_a_compaction(shop):
    heard = []

    class Polite(BasePlugin):
        async def on_user_message_callback(self, *, invocation_context, user_message):
            return types.Content(role="user", parts=[types.Part(text=f"{user_message.parts[0].text} Please.")])

        async def before_run_callback(self, *, invocation_context):
            heard.append("run")

    def adapter():
        hooks = {
            "before_agent_callback": lambda callback_context: heard.append(callback_context.agent_name),
            "after_agent_callback": lambda callback_context: heard.append("end"),
            "after_tool_callback": lambda tool, args, tool_context, tool_response: heard.append(tool.name),
        }
        till = LlmAgent(name="till", instruction="Basket: {items?}", tools=[add, total], output_key="said", **hooks)
        door = LlmAgent(name="door", model=model(shop.server.url), sub_agents=[till], **hooks)
        return libfx.adapters.google_adk(App(name="shop", root_agent=door, plugins=[Polite("polite")]))

    both = {"tools": shop.call("add", name="hat")["tools"] + shop.call("add", name="cap")["tools"]}
    transfers = [shop.call("transfer_to_agent", agent_name=name) for name in ("attic", "till")]
    shop.script(
        *transfers, both, "Both are in. " * 900, "Notes: shopping.", shop.call("add", name="fez"), shop.call("total")
    )
    await shop.prompt(adapter=adapter())
    assert "may transfer only to: till" in shop.sent(1)
    assert heard == ["run", "door", "transfer_to_agent", "transfer_to_agent", "till", "add", "add", "end"]
    assert (shop.sent().count("Go. Please."), "Basket: ['hat', 'cap']" in shop.sent()) == (1, True)
    async with shop.session(adapter=adapter()) as session:
        await session.compact().result
    assert (await shop.prompt(adapter=adapter())).text == "hat cap fez"
    assert len(shop.server.requests) == 7


async def test_confirmations_wait_across_a_restart_and_an_agent_tool_is_one_call(shop):
    def wrap(tool_context: ToolContext) -> str:
        """Wrap the gift."""
        if tool_context.tool_confirmation is None:
            tool_context.request_confirmation(hint="In red?")
            return "Asked."
        return f"In red: {tool_context.tool_confirmation.confirmed}."

    def adapter():
        refund = FunctionTool(tools(shop.desk)[1], require_confirmation=lambda order, **_: order == "18")
        poet = AgentTool(LlmAgent(name="poet", model=model(shop.server.url)))
        return libfx.adapters.google_adk(LlmAgent(name="a", model=model(shop.server.url), tools=[refund, wrap, poet]))

    refunds = [shop.call("refund", order=order) for order in ("17", "18")]
    shop.script(*refunds, shop.call("wrap"), shop.call("poet", request="A card."), "Roses.", "Done.")
    async with shop.session(adapter=adapter()) as session:
        asked = await until(session.prompt("Go."), "interrupt_raised")
    assert (asked.call.input, shop.desk.runs) == ({"order": "18"}, ["refund 17"])
    async with shop.session(adapter=adapter(), instructions="Be brief.") as session:
        await session.resolve_interrupt(asked.id, True)
        turn = session.prompt("Go.", message_id=asked.message_id)
        async for event in turn:
            if event.type == "interrupt_raised" and event.call.name == "wrap":
                await session.answer_question(event.id, "no")
        assert (await turn.result).text == "Done."
    assert shop.desk.runs == ["refund 17", "refund 18"]
    assert ["In red: False." in shop.sent(), "Roses." in shop.sent(), "Be brief." in shop.sent(4)] == [
        True,
        True,
        False,
    ]


async def test_toolsets_a_runners_services_and_an_error_callback_work(shop):
    async def save(tool_context: ToolContext) -> str:
        """Save the receipt."""
        await tool_context.save_artifact("receipt", types.Part(text="One hat."))
        await tool_context.add_session_to_memory()
        tool_context.state["is_saved"] = True
        return "Saved."

    async def load(tool_context: ToolContext) -> str:
        """Load the receipt."""
        remembered = (await tool_context.search_memory("hat")).memories[0].content.parts[0].text
        return f"{(await tool_context.load_artifact('receipt')).text} You said: {remembered}"

    def pay(cents: int) -> dict:
        """Pay."""
        if cents:
            raise TimeoutError
        return {"error": "That is nothing."}

    class Receipts(BaseToolset):
        async def get_tools(self, readonly_context=None):
            return [FunctionTool(load if readonly_context.state.get("is_saved") else save)]

    own = {"tools": [Receipts(tool_name_prefix="till"), pay], "on_tool_error_callback": lambda **_: {"error": "Sorry."}}
    services = {"artifact_service": InMemoryArtifactService(), "memory_service": InMemoryMemoryService()}
    payments = (shop.call("pay", cents=cents) for cents in (5, 0))
    shop.script(shop.call("till_save"), "Saved.", shop.call("till_load"), *payments, "Done.")
    agent = LlmAgent(name="a", model=model(shop.server.url), **own)
    runner = Runner(app_name="shop", agent=agent, session_service=InMemorySessionService(), **services)
    for prompt, answer in (("A hat", "Saved."), ("Pay.", "Done.")):
        assert (await shop.prompt(prompt, adapter=libfx.adapters.google_adk(runner))).text == answer
    assert [shop.offered(0), shop.offered(2)] == [{"till_save", "pay"}, {"till_load", "pay"}]
    assert "One hat. You said: A hat" in shop.sent()
    assert [status for _, status in await shop.results()] == ["succeeded", "succeeded", "outcome_unknown", "failed"]


async def test_a_reply_is_not_shown_before_its_callback_has_checked_it(shop):
    def censor(callback_context, llm_response):
        llm_response.content.parts[0].text = llm_response.content.parts[0].text.replace("secret", "***")

    shop.script({"text": ["The sec", "ret is out."]})
    agent = LlmAgent(name="a", model=model(shop.server.url), after_model_callback=censor)
    assert (await shop.prompt(adapter=libfx.adapters.google_adk(agent))).text == "The *** is out."


async def test_gemini_gets_its_signature_back_and_the_results_of_a_reply_together(shop):
    def event(*parts):
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        used = {"promptTokenCount": 9, "candidatesTokenCount": 2, "thoughtsTokenCount": 3}
        return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': used})}\n\n".encode()

    calls = [{"functionCall": {"name": "lookup", "args": {"order": order}}} for order in ("17", "18")]
    shop.script({"raw": event(calls[0] | {"thoughtSignature": "__4A"}, calls[1])}, {"raw": event({"text": "Shipped."})})
    client = Client(api_key="key", vertexai=False, http_options={"base_url": shop.server.url})
    agent = LlmAgent(name="a", model=Gemini(model="gemini-3-pro", client=client), tools=tools(shop.desk))
    result = await shop.prompt(adapter=libfx.adapters.google_adk(agent))
    assert (result.text, result.error, result.usage.output_tokens) == ("Shipped.", None, 10)
    _, asked, answered = shop.server.requests[1].json["contents"]
    assert (asked["parts"][0]["thoughtSignature"], len(answered["parts"])) == ("__4A", 2)


def test_what_cannot_be_stepped_is_refused_when_it_is_defined():
    refused = {
        "SequentialAgent": LlmAgent(name="a", sub_agents=[SequentialAgent(name="b")]),
        "long-running tool add": LlmAgent(name="a", tools=[LongRunningFunctionTool(add)]),
        "code executor": LlmAgent(name="a", code_executor=UnsafeLocalCodeExecutor()),
    }
    for named, agent in refused.items():
        with pytest.raises(libfx.FxError, match=named):
            libfx.adapters.google_adk(agent)
    with pytest.raises(TypeError, match="an LlmAgent"):
        libfx.adapters.google_adk("clerk")


@pytest.mark.parametrize("protocol", ["openai-responses", "anthropic-messages"])
async def test_a_plain_agent_speaks_a_providers_protocol_with_its_effort_and_signatures(shop, protocol):
    @libfx.tool(idempotent=True)
    def stock() -> int:
        """Count the hats."""
        return 3

    shop.script(shop.call("stock") | {"reasoning": "Hm.", "signature": "c2VhbGVk"}, "Three.")
    provider = libfx.Provider("local", f"{shop.server.url}/v1", api_key="key", protocol=protocol)
    options = {"provider": provider, "model": libfx.Model("mock-model", effort="low"), "tools": [stock]}
    result = await shop.prompt(adapter=libfx.adapters.google_adk(), **options)
    assert (result.text, result.error, result.usage.output_tokens > 0) == ("Three.", None, True)
    assert '"effort": "low"' in shop.sent()
    assert "c2VhbGVk" in shop.sent() or protocol == "openai-responses"  # ADK itself sends no reasoning back there.


async def test_what_each_release_stored_goes_on_with_its_reasoning(shop):
    assert {sent.count("c2lnbmVk") async for sent in shop.go_on_from_stored("anthropic-messages")} == {1}
