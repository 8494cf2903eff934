"""What only the Messages wire does."""

import pytest

import libfx
from support.shapes import check_official
from support.strict import Strict
from support.wire import Client, ask, calls, messages, sse

MESSAGES = {"protocol": "anthropic-messages"}
CACHED = {"cache_control": {"type": "ephemeral"}}
ADAPTIVE = {"type": "adaptive", "display": "summarized", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
SEARCH = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "python"}}
PAGE = {"type": "web_search_result", "url": "https://python.org", "title": "Python", "encrypted_content": "x"}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "s", "content": [PAGE]}
SEARCHING = SEARCH | {"input": {}}, {"partial_json": '{"query": '}, {"partial_json": '"python"}'}


def stream(*blocks, stop="end_turn", before=None, after=None):
    """A block is its start, or a tuple of its start and its deltas."""
    events = [{"type": "message_start", "message": {"usage": before}}, {"type": "ping"}]
    for index, block in enumerate(blocks):
        start, *deltas = block if isinstance(block, tuple) else [block]
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
    events += [{"type": "message_delta", "delta": {"stop_reason": stop}, "usage": after}, {"type": "message_stop"}]
    return {"raw": sse(*events)}


def text(words):
    return {"type": "text", "text": words}


def thinking(words, signature):
    return {"type": "thinking", "thinking": words, "signature": signature}


async def two_turns(serve, *steps):
    server = serve([*steps, "Bye"])
    async with Client(server.url, provider=MESSAGES) as client:
        outcome = await client.ask()
        reply = (await client.agent.session("s").messages()).messages[-1]
        await client.ask()
    for request in server.requests:
        check_official("messages", request.json)
    return outcome, reply, [[each["content"] for each in messages(sent, "assistant")] for sent in server.requests[1:]]


async def test_the_plainest_request_is_cached(serve):
    server = serve(["Hi"])
    await ask(server, tools=[], instructions="Be brief.", provider=MESSAGES | {"api_key": "key"})
    [request] = server.requests
    assert (request.path, request.headers["anthropic-version"]) == ("/v1/messages", "2023-06-01")
    assert request.headers["x-api-key"] == "key" and not request.headers.keys() & {"authorization", "anthropic-beta"}
    assert request.json == {
        "model": "m",
        "stream": True,
        "max_tokens": 32_000,
        **CACHED,
        "system": [text("Be brief.") | CACHED],
        "messages": [{"role": "user", "content": [text("Go.")]}],
    }


@pytest.mark.parametrize(
    ("model", "effort", "thinks", "sent_effort"),
    [
        ("claude-opus-5-6", None, ADAPTIVE, None),
        ("claude-opus-4-6", "max", ADAPTIVE, "max"),
        ("claude-sonnet-4.6", "minimal", ADAPTIVE, "low"),
        ("claude-opus-4-10", "none", None, "low"),
        ("claude-haiku-4-5-20251001", "low", {"type": "enabled", "budget_tokens": 2048}, None),
        ("claude-sonnet-4-20250514", "max", {"type": "enabled", "budget_tokens": 24_000}, None),
        ("claude-opus-4-5", None, None, None),
    ],
)
async def test_effort_is_asked_for_as_the_model_takes_it(serve, model, effort, thinks, sent_effort):
    await ask(server := serve(["Hi"]), model=libfx.Model(model, effort), provider=MESSAGES)
    [request] = server.requests
    assert (request.json.get("thinking"), request.json.get("output_config", {}).get("effort")) == (thinks, sent_effort)
    assert ("thinking-binding-controls" in request.headers.get("anthropic-beta", "")) == (thinks == ADAPTIVE)


async def test_a_budget_waits_for_the_end_of_a_turn_that_began_without_thinking(serve):
    steps = iter([calls("a"), "One", "Two"])
    server = serve(strict := Strict(lambda _: next(steps)))
    async with Client(server.url, model=libfx.Model("m", "high"), provider=MESSAGES) as client:
        await client.ask()
        await client.ask()
    assert (["thinking" in request.json for request in server.requests], strict.refusals) == ([True, False, True], [])


@pytest.mark.parametrize(
    ("model", "said", "before", "after"),
    [
        ("m", "max_tokens: 32000 > 8192, the maximum for m-20250101", b'"max_tokens":32000', b'"max_tokens":8192'),
        ("m", "thinking.type.enabled is not supported. Use thinking.type.adaptive", b"budget_tokens", b"adaptive"),
        ("claude-x", "adaptive thinking is not supported on this model", b"adaptive", b"budget_tokens"),
        ("claude-x", "thinking.adaptive.block_binding: Extra inputs are not permitted", b"block_binding", b"adaptive"),
        ("m", "cache_control: Extra inputs are not permitted", b"cache_control", b"budget_tokens"),
    ],
)
async def test_a_refusal_is_corrected(serve, model, said, before, after):
    server = serve([{"status": 400, "text": said}, "Hi"])
    outcome, _ = await ask(server, model=libfx.Model(model, "high"), provider=MESSAGES)
    first, second = (request.body for request in server.requests)
    assert outcome.result.text == "Hi" and before in first and before not in second and after in second


async def test_thinking_goes_back_unchanged_and_in_place_unless_it_is_unsigned(serve):
    redacted = {"type": "redacted_thinking", "data": "sealed"}
    streamed = thinking("", ""), {"thinking": " H\ud83d"}, {"thinking": "\ude00m "}, {"signature": "s"}
    blocks = [streamed, text("One"), redacted, thinking("", "textless"), thinking("Unsigned", ""), text("Two")]
    outcome, _, [[sent]] = await two_turns(serve, stream(*blocks, {"type": "new_kind"}, thinking("Last", "t")))
    assert outcome.reasoning == " H\U0001f600m \n\nUnsigned\n\nLast"
    assert sent == [thinking(" H\U0001f600m ", "s"), text("One"), redacted, thinking("", "textless"), text("Two")]


async def test_results_share_one_message_and_a_failure_is_marked(serve):
    server = serve([{"tools": [{"name": "echo", "arguments": ""}, {"name": "missing"}]}, "Done"])
    await ask(server, provider=MESSAGES)
    _, results = messages(server.requests[1], "user")
    assert [block.get("is_error") for block in results["content"]] == [None, True]


async def test_input_includes_the_cache_and_later_counts_replace_earlier_ones(serve):
    before = {"input_tokens": 1, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30, "output_tokens": 1}
    after = {"input_tokens": 10, "cache_read_input_tokens": None, "output_tokens": 20}
    server = serve([stream(text("Hi"), before=before, after=after | {"output_tokens_details": {"thinking_tokens": 5}})])
    outcome, _ = await ask(server, provider=MESSAGES, info=libfx.ModelInfo(prices=libfx.Prices(10, 50, 1, 20)))
    assert outcome.result.usage == libfx.Usage(100, 20, 60, 30, 5, cost=(100 + 60 + 600 + 1000) / 1e6)


async def test_a_search_is_not_run_here_and_its_pages_are_kept(serve):
    cited = text(""), {"citation": {"url": "https://python.org", "cited_text": "A language."}}, {"text": "It is"}
    unanswered = SEARCH | {"id": "t"}
    _, reply, [[sent]] = await two_turns(serve, stream(SEARCHING, FOUND, cited, text(" "), text("old."), unanswered))
    assert (reply.calls, reply.sources) == ((), (libfx.WebSource("https://python.org", "Python", "A language."),))
    assert sent == [SEARCH, FOUND, text("It is old.")]


async def test_a_paused_reply_is_sent_back_and_goes_on_as_one(serve):
    paused = stream(text("Looking. "), SEARCHING, stop="pause_turn", after={"input_tokens": 10, "output_tokens": 1})
    rest = stream(FOUND, text("Found."), after={"input_tokens": 20, "output_tokens": 2})
    outcome, _, sent = await two_turns(serve, paused, rest)
    assert (outcome.result.text, outcome.result.usage) == ("Looking. Found.", libfx.Usage(30, 3))
    assert sent == [[[text("Looking. "), SEARCH]], [[text("Looking. "), SEARCH, FOUND, text("Found.")]]]


@pytest.mark.parametrize("name", [b"", b"event: error\n"])
async def test_an_overload_in_the_stream_is_retried(serve, name):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    outcome, _ = await ask(serve([{"raw": sse(name, error)}, "Hi"]), provider=MESSAGES)
    assert (outcome.result.text, outcome.retried) == ("Hi", ["FX_MODEL_UNAVAILABLE"])
