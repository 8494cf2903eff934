"""What only the Gateway's wire does."""

import pytest

import libfx
from support.wire import Client, ask, calls, sse

GATEWAY = {"protocol": "ai-gateway"}
SEARCH = {"toolCallId": "s", "toolName": "echo"}
FOUND = {"results": [{"title": "Python", "url": "https://python.org", "snippet": "A language."}]}


def stream(*events, reason="stop", **ending):
    return {"raw": sse(*events, {"type": "finish", "finishReason": {"unified": reason}, **ending}, b"data: [DONE]\n\n")}


def text(delta, kind="text", id="0", **metadata):
    return {"type": f"{kind}-delta", "id": id, "delta": delta, "providerMetadata": metadata}


def replayed(request):
    return next(message["content"] for message in request.json["prompt"] if message["role"] == "assistant")


async def test_the_plainest_request_asks_for_caching_and_names_its_session_in_private(serve):
    server = serve(["Hi", "Hi", "Hi"])
    async with Client(server.url, model="a/é", tools=[], provider=GATEWAY) as client:
        for session in ("order-17", "order-17", "order-18"):
            await client.ask(session=session)
    first = server.requests[0]
    assert (first.path, first.headers["ai-language-model-id"]) == ("/v1/ai/language-model", "a/%C3%A9")
    prompt = [{"role": "user", "content": [{"type": "text", "text": "Go."}]}]
    assert first.json == {"providerOptions": {"gateway": {"caching": "auto"}}, "prompt": prompt}
    one, same, other = (request.headers["x-session-affinity"] for request in server.requests)
    assert one == same != other and "order" not in one


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (libfx.Model("anthropic/m", fast=True), {"gateway": {"caching": "auto", "speed": "fast"}}),
        (
            libfx.Model("openai/m", ultrafast=True),
            {"gateway": {"caching": "auto"}, "openai": {"serviceTier": "ultrafast"}},
        ),
    ],
)
async def test_a_tier_is_asked_for(serve, model, options):
    await ask(server := serve(["Hi"]), model=model, provider=GATEWAY)
    assert server.requests[0].json["providerOptions"] == options


async def test_usage_and_the_reported_cost_are_read(serve):
    usage = {"inputTokens": {"total": 100, "cacheRead": 60, "cacheWrite": 30}}
    usage["outputTokens"] = {"total": 20, "reasoning": 5}
    server = serve([stream(text("Hi"), usage=usage, providerMetadata={"gateway": {"cost": "0.25"}})])
    outcome, _ = await ask(server, provider=GATEWAY, info=libfx.ModelInfo(prices=libfx.Prices(1, 1)))
    assert outcome.result.usage == libfx.Usage(100, 20, 60, 30, 5, cost=0.25)


async def test_each_part_goes_back_with_its_metadata_merged_and_the_gateways_own_left_out(serve):
    events = [
        text("H", "reasoning", "a", openai={"itemId": "r", "sealed": None}, gateway={"generationId": "g"}),
        text("Other", "reasoning", "b"),
        text("m", "reasoning", "a", openai={"sealed": "x"}),
        text("", "reasoning", "a", openai={"sealed": None}),
        text("Hi"),
        text("Too late", "reasoning", "c"),
    ]
    async with Client((server := serve([stream(*events), "Bye"])).url, provider=GATEWAY) as client:
        await client.ask()
        await client.ask()
    assert replayed(server.requests[1]) == [
        {"type": "reasoning", "text": "Hm", "providerOptions": {"openai": {"itemId": "r", "sealed": "x"}}},
        {"type": "reasoning", "text": "Other"},
        {"type": "text", "text": "Hi"},
    ]


@pytest.mark.parametrize(
    ("events", "kept"),
    [
        ([{"type": "tool-call", **SEARCH, "input": "{}", "providerExecuted": True}], False),
        (
            [
                {"type": "tool-input-start", "id": "s", "toolName": "echo", "providerExecuted": True},
                {"type": "tool-call", **SEARCH, "input": "{}"},
            ],
            False,
        ),
        (
            [
                {"type": "tool-input-start", "id": "s", "toolName": "echo"},
                {"type": "tool-call", **SEARCH, "input": {}, "providerExecuted": True},
                {"type": "tool-result", **SEARCH, "result": FOUND},
            ],
            True,
        ),
        ([{"type": "tool-call", **SEARCH, "input": "{}"}, {"type": "tool-result", **SEARCH, "result": FOUND}], True),
    ],
    ids=["said on the call", "said at its start", "said late", "shown by its result"],
)
async def test_a_call_that_the_provider_runs_never_runs_here(serve, events, kept):
    server = serve([stream(*events, text("Found.")), "Bye"])
    async with Client(server.url, provider=GATEWAY) as client:
        await client.ask()
        reply = (await client.agent.session("s").messages()).messages[-1]
        await client.ask()
    assert client.echoed == []
    assert reply.sources == (libfx.WebSource("https://python.org", "Python", "A language."),) * kept
    assert [part["type"] for part in replayed(server.requests[1])] == ["tool-call", "tool-result"] * kept + ["text"]


async def test_calls_that_share_an_id_all_run_unless_they_are_the_very_same(serve):
    events = [{"type": "tool-call", **SEARCH, "input": input} for input in ('{"text": "a"}', {"text": "b"})]
    events += [events[-1], {"type": "tool-input-end", "id": "s"}]
    _, echoed = await ask(serve([stream(*events), "Done"]), provider=GATEWAY)
    assert echoed == ["a", "b"]


async def test_gemini_is_told_not_to_check_another_models_calls(serve):
    async with Client((server := serve([calls("a"), "One", "Two"])).url, provider=GATEWAY) as client:
        await client.ask()
        await client.ask(model="google/gemini-3")
    [call] = replayed(server.requests[2])
    assert call["providerOptions"] == {"google": {"thoughtSignature": "skip_thought_signature_validator"}}


@pytest.mark.parametrize(
    ("step", "code"),
    [
        (stream({"type": "error", "error": {"statusCode": 400, "message": "No."}}), "FX_MODEL_REJECTED"),
        (stream({"type": "error", "error": "Overloaded"}), "FX_MODEL_UNAVAILABLE"),
        (stream(text("Half"), reason="error"), "FX_MODEL_UNAVAILABLE"),
        ({"raw": sse(text("Half"), b"data: [DONE]\n\n")}, "FX_MODEL_CUT"),
    ],
)
async def test_only_a_sound_finish_is_success(serve, step, code):
    outcome, _ = await ask(serve([step]), provider=GATEWAY, attempts=1)
    assert outcome.result.error.code == code
