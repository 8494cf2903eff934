"""What only the Responses wire does."""

import pytest

import libfx
from support.wire import Client, ask, calls, sse

RESPONSES = {"protocol": "openai-responses"}
ENCRYPTED = ["reasoning.encrypted_content"]
LIMIT = libfx.ModelInfo(max_output_tokens=99)


def event(type, index=0, **fields):
    return {"type": f"response.{type}", "output_index": index, **fields}


def stream(*events, end="completed", **response):
    return {"raw": sse(*events, {"type": f"response.{end}", "response": response})}


def done(*items):
    return [event("output_item.done", index, item=item) for index, item in enumerate(items)]


def message(text, annotations=(), **fields):
    content = [{"type": "output_text", "text": text, "annotations": annotations}]
    return {"type": "message", "id": "m", "role": "assistant", "content": content, **fields}


def reasoning(id, sealed):
    return {"type": "reasoning", "id": id, "summary": [], "encrypted_content": sealed}


async def test_the_plainest_request_stores_nothing_and_has_a_cache_key(serve):
    await ask(server := serve(["Hi"]), model="gpt-4.1", tools=[], provider=RESPONSES)
    [request] = server.requests
    assert request.path == "/v1/responses" and 0 < len(request.json.pop("prompt_cache_key")) <= 64
    prompt = {"role": "user", "content": [{"type": "input_text", "text": "Go."}]}
    assert request.json == {"model": "gpt-4.1", "stream": True, "store": False, "input": [prompt]}


@pytest.mark.parametrize(
    ("model", "dialect", "include", "asked"),
    [
        (libfx.Model("gpt-5-chat-latest"), "", None, None),
        (libfx.Model("gpt-6.3-astra"), "", ENCRYPTED, {"summary": "auto"}),
        (libfx.Model("unheard-of", "high"), "", ENCRYPTED, {"effort": "high", "summary": "auto"}),
        (libfx.Model("grok-5"), "xai", ENCRYPTED, None),
        (libfx.Model("grok-5", "low"), "grok", ENCRYPTED, {"effort": "low"}),
    ],
)
async def test_reasoning_is_asked_only_of_a_model_that_reasons(serve, model, dialect, include, asked):
    await ask(server := serve(["Hi"]), model=model, provider=RESPONSES | {"dialect": dialect})
    assert (server.requests[0].json.get("include"), server.requests[0].json.get("reasoning")) == (include, asked)


@pytest.mark.parametrize(
    ("dialect", "fields", "headers"),
    [
        ("", {"max_output_tokens"}, set()),
        ("xai", {"max_output_tokens"}, {"x-grok-conv-id"}),
        ("chatgpt", set(), set()),
        ("codex", {"instructions"}, {"openai-beta", "session-id"}),
        ("grok", {"instructions"}, {"x-grok-conv-id", "x-grok-model-override"}),
    ],
)
async def test_each_dialect_gets_its_fields_and_headers(serve, dialect, fields, headers):
    await ask(server := serve([calls("a"), "Hi"]), info=LIMIT, provider=RESPONSES | {"dialect": dialect})
    request = server.requests[1]
    assert request.json.keys() & {"max_output_tokens", "instructions"} == fields
    assert {name for name in request.headers if name.startswith(("x-grok", "openai", "session"))} == headers
    [tool], (_, call, _) = request.json["tools"], request.json["input"]
    if dialect == "chatgpt":
        assert (tool["type"], tool["name"], tool["tools"][0]["name"]) == ("namespace", call["namespace"], "echo")
    else:
        assert (tool["type"], tool["strict"], "namespace" in call) == ("function", False, False)


@pytest.mark.parametrize(
    ("said", "field"),
    [
        ("Your organization must be verified to generate reasoning summaries.", b"summary"),
        ("Encrypted content is not supported with this model.", b"include"),
        ("Unsupported parameter: max_output_tokens", b"max_output_tokens"),
        ("Unknown field prompt_cache_key", b"prompt_cache_key"),
    ],
)
async def test_an_optional_field_that_is_refused_is_left_out(serve, said, field):
    server = serve([{"status": 400, "text": said}, "Hi"])
    outcome, _ = await ask(server, model="gpt-6", info=LIMIT, provider=RESPONSES)
    assert (outcome.result.text, [field in request.body for request in server.requests]) == ("Hi", [True, False])


async def test_finished_items_go_back_in_order_with_their_phases_and_without_unsealed_reasoning(serve):
    call = {"type": "function_call", "call_id": "c", "name": "echo", "arguments": '{"text":"a"}'}
    items = [reasoning("a", "whole"), message("Now.", phase="commentary"), reasoning("b", None), call | {"id": "fc"}]
    early = [
        event("output_item.added", item=reasoning("a", "partial")),
        *(event("reasoning_summary_part.added"), event("reasoning_summary_text.delta", delta="Hm.")) * 2,
    ]
    late = event("function_call_arguments.delta", 3, delta='{"text": "outranked"}')
    finished = done(*items, reasoning("c", "leads nowhere"))
    server = serve([stream(*early, *finished[:3], late, *finished[3:]), "Done"])
    outcome, echoed = await ask(server, provider=RESPONSES)
    assert (outcome.reasoning, echoed) == ("Hm.\n\nHm.", ["a"])
    said = {"type": "message", "role": "assistant", "content": "Now.", "phase": "commentary"}
    assert server.requests[1].json["input"][1:-1] == [items[0], said, call]


async def test_a_call_that_never_finished_is_answered_when_the_limit_cut_it(serve):
    call = event("output_item.added", item={"type": "function_call", "call_id": "c", "name": "echo"})
    half = event("function_call_arguments.delta", delta='{"te')
    server = serve([stream(call, half, end="incomplete", incomplete_details={"reason": "max_output_tokens"}), "Oh"])
    _, echoed = await ask(server, provider=RESPONSES)
    assert echoed == [] and "output_limit" in server.requests[1].json["input"][-1]["output"]


async def test_calls_that_share_an_index_each_run_once(serve):
    a, b = ({"type": "function_call", "call_id": c, "name": "echo", "arguments": f'{{"text":"{c}"}}'} for c in "ab")
    events = [event(f"output_item.{moment}", item=call) for moment in ("added", "done") for call in (a, b)]
    stray = event("function_call_arguments.delta", delta="}")
    _, echoed = await ask(serve([stream(*events, events[-1], stray), "Done"]), provider=RESPONSES)
    assert echoed == ["a", "b"]


async def test_a_refusal_is_text_and_ends_the_turn(serve):
    outcome, _ = await ask(serve([stream(event("refusal.delta", delta="No."))]), provider=RESPONSES)
    assert (outcome.result.text, outcome.result.stop_reason) == ("No.", "refused")


async def test_usage_and_the_cost_that_xai_reports_are_read(serve):
    usage = {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30}}
    usage |= {"output_tokens": 20, "output_tokens_details": {"reasoning_tokens": 5}, "cost_in_usd_ticks": 25 * 10**8}
    outcome, _ = await ask(serve([stream(end="done", output=[message("Hi")], usage=usage)]), provider=RESPONSES)
    assert (outcome.result.text, outcome.result.usage) == ("Hi", libfx.Usage(100, 20, 60, 30, 5, cost=0.25))


@pytest.mark.parametrize(
    ("dialect", "tool"), [("", {"filters": {"blocked_domains": ["c.org"]}}), ("xai", {"excluded_domains": ["c.org"]})]
)
async def test_a_search_is_not_run_here_and_its_pages_are_kept(serve, dialect, tool):
    search = {"type": "web_search_call", "action": {"sources": [{"url": "https://a.org"}, {"url": "https://b.org"}]}}
    server = serve([stream(*done(search, message("A.", [{"url": "https://a.org", "title": "A"}])))])
    tools = [libfx.ProviderTool("web_search", blocked_domains=["c.org"])]
    async with Client(server.url, tools=tools, provider=RESPONSES | {"dialect": dialect}) as client:
        await client.ask()
        reply = (await client.agent.session("s").messages()).messages[-1]
    assert server.requests[0].json["tools"] == [{"type": "web_search", **tool}]
    assert reply.sources == (libfx.WebSource("https://a.org", "A"), libfx.WebSource("https://b.org"))


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ({"raw": sse({"type": "error", "code": "insufficient_quota", "message": "Pay."})}, "FX_MODEL_QUOTA"),
        ({"raw": sse({"type": "error", "error": {"code": "context_length_exceeded"}})}, "FX_MODEL_CONTEXT_OVERFLOW"),
        (stream(end="failed", error={"code": "invalid_prompt", "message": "No."}), "FX_MODEL_REJECTED"),
        (stream(end="failed"), "FX_MODEL_UNAVAILABLE"),
        ({"raw": sse(*done(message("Half")), b"data: [DONE]\n\n")}, "FX_MODEL_CUT"),
    ],
)
async def test_only_a_sound_ending_is_success(serve, step, code):
    outcome, _ = await ask(serve([step]), provider=RESPONSES, attempts=1)
    assert outcome.result.error.code == code
