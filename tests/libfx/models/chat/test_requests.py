"""What is sent, and how it is corrected for a server that refuses it."""

import asyncio
import re

import pytest

import libfx
from support.wire import Client, ask, calls, delta, messages, piece, stream

SIGNED = {"google": {"thought_signature": "c2ln"}}
UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
LIMIT = libfx.ModelInfo(max_output_tokens=99)


def refusal(text):
    return {"status": 400, "text": text}


async def test_nothing_optional_is_sent_unasked(serve):
    server = serve(["Hi"])
    await ask(server, tools=[], instructions=" \n")
    [request] = server.requests
    assert (request.path, server.others) == ("/v1/chat/completions", [])
    assert "authorization" not in request.headers
    assert request.json == {
        "model": "m",
        "stream": True,
        "stream_options": {"include_usage": True},
        "messages": [{"role": "user", "content": "Go."}],
    }


async def test_a_call_and_its_result_go_back_in_the_plainest_form(serve):
    server = serve([stream(piece('{"text": "a"}', "echo", id="x")), "done"])
    await ask(server, instructions="Be brief.")
    call = {"id": "x", "type": "function", "function": {"name": "echo", "arguments": '{"text":"a"}'}}
    assert server.requests[1].json["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "a", "tool_call_id": "x"},
    ]
    [tool] = server.requests[1].json["tools"]
    assert (tool["type"], set(tool["function"])) == ("function", {"name", "description", "parameters"})


async def test_options_are_sent_when_they_are_set(serve):
    server = serve(["Hi", "Hi"])
    await ask(server, model=libfx.Model("m", "high"), provider={"api_key": " key\n", "send_tool_choice": True})
    await ask(server, info=libfx.ModelInfo(supports_tool_use=False))
    first, second = server.requests
    assert first.headers["authorization"] == "Bearer key"
    assert (first.json["reasoning_effort"], first.json["tool_choice"]) == ("high", "auto")
    assert "tools" not in second.json


async def test_each_request_extends_the_last_across_steps_turns_and_agents(serve, tmp_path):
    details = [{"type": "reasoning.text", "text": "Hm", "signature": "s", "index": 0}]
    odd = stream(delta(reasoning="Hm", reasoning_details=details), piece("{", "echo", id="a b", extra_content=SIGNED))
    server = serve([odd, calls("a", ""), "one", calls("b"), "two", odd, "three"])
    async with Client(server.url, durability=libfx.local(tmp_path), instructions="Be brief.") as client:
        await client.ask()
        await client.ask()
    await ask(server, durability=libfx.local(tmp_path), instructions="Be brief.")
    bodies = [request.body for request in server.requests]
    assert len(bodies) == 7
    assert all(later.startswith(bodies[at].removesuffix(b"]}") + b",") for at, later in enumerate(bodies[1:]))


async def test_empty_replies_are_left_out_and_empty_results_get_a_placeholder(serve):
    server = serve([calls(" ") | {"text": "\n"}, " \n", "done"])
    async with Client(server.url) as client:
        await client.ask("One")
        await client.ask("Two")
    sent = [(message["role"], message["content"]) for message in server.requests[-1].json["messages"]]
    assert sent == [("user", "One"), ("assistant", ""), ("tool", "(no output)"), ("user", "Two")]


@pytest.mark.parametrize(("name", "replayed"), [("a.b c", "a_b_c"), ("x" * 70, "x" * 64), (None, "unnamed")])
async def test_a_name_that_the_model_made_up_is_replayed_in_a_valid_form(serve, name, replayed):
    server = serve([stream(piece("{}", name, id="x")), "done"])
    await ask(server)
    assert messages(server.requests[1], "assistant")[0]["tool_calls"][0]["function"]["name"] == replayed


@pytest.mark.parametrize(
    ("model", "id", "pattern"),
    [
        ("m", "x" * 41, "[a-z0-9]{24}"),
        ("m", "functions.echo:0", "[a-z0-9]{24}"),
        ("devstral-small", "call_1", "[a-z0-9]{9}"),
        ("devstral-small", "AbCdEf123", "AbCdEf123"),
        ("orchestral", "call_1", "call_1"),
    ],
)
async def test_only_an_unfit_id_is_replaced_and_alike_on_call_and_result(serve, model, id, pattern):
    server = serve([stream(piece("{}", "echo", id=id)), "done"])
    await ask(server, model=model)
    _, reply, result = server.requests[1].json["messages"]
    assert re.fullmatch(pattern, result["tool_call_id"]) and result["tool_call_id"] == reply["tool_calls"][0]["id"]


async def test_mistral_never_sees_a_user_speak_straight_after_a_tool(serve):
    server = serve([calls("a"), "done"])
    async with Client(server.url, model="mistral-large", max_steps=1) as client:
        await client.ask()
        await client.ask()
    roles = [message["role"] for message in server.requests[1].json["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant", "user"]


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"reasoning_content": "Hm"}, "reasoning_content"),
        ({"reasoning": "Hm"}, "reasoning"),
        ({"reasoning_content": "Hm", "reasoning": "Hm"}, "reasoning_content"),
        ({"reasoning_content": "", "reasoning": "Hm"}, "reasoning"),
    ],
)
async def test_reasoning_goes_back_under_its_own_name(serve, fields, name):
    server = serve([stream(delta(**fields), delta(**fields), delta(content="Hi")), "done"])
    async with Client(server.url) as client:
        assert (await client.ask()).reasoning == "HmHm"
        await client.ask()
    assert messages(server.requests[1], "assistant") == [{"role": "assistant", "content": "Hi", name: "HmHm"}]


async def test_reasoning_details_are_joined_and_returned_in_order(serve):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "index": 0}
    fragments = [text | {"text": "H", "signature": ""}, text | {"text": "m"}, text | {"signature": "s"}]
    fragments += [sealed | {"data": "1"}, sealed | {"data": "2"}, text | {"index": 1, "text": "Ah"}]
    server = serve([stream(*(delta(reasoning_details=[f]) for f in fragments), piece("{}", "echo", id="x")), "done"])
    await ask(server)
    [reply] = messages(server.requests[1], "assistant")
    assert reply["reasoning_details"] == [text | {"text": "Hm", "signature": "s"}, *fragments[3:]]


@pytest.mark.parametrize(
    "chunks",
    [
        [piece("{}", "echo", id="x", extra_content=SIGNED)],
        [piece("{}", "echo", id="x"), delta(tool_calls=[{"extra_content": SIGNED}])],
        [delta(tool_calls=[{"extra_content": SIGNED}]), piece("{}", "echo", id="x")],
        [piece("{}", "echo", id="x"), delta(extra_content=SIGNED)],
    ],
    ids=["with the call", "after it", "before it", "on the message"],
)
async def test_a_thought_signature_is_echoed_on_its_call(serve, chunks):
    server = serve([stream(*chunks, piece("{}", "echo", id="y")), "done"])
    await ask(server, model="gemini-3")
    [reply] = messages(server.requests[1], "assistant")
    assert [call.get("extra_content") for call in reply["tool_calls"]] == [SIGNED, None]


def thoughtful_call():
    thought = delta(reasoning="Hm", reasoning_details=[{"type": "reasoning.text", "signature": "s"}])
    return stream(thought, piece("{}", "echo", id="x", extra_content=SIGNED))


def reasoning_in(request):
    reply = messages(request, "assistant")[0]
    fields = reply | reply["tool_calls"][0]
    return {key: value for key, value in fields.items() if key.startswith(("reasoning", "extra"))}


@pytest.mark.parametrize(
    ("other", "fillers"),
    [("other", {}), ("deepseek-reasoner", {"reasoning_content": ""}), ("gemini-3", {"extra_content": UNSIGNED})],
)
async def test_reasoning_goes_back_only_to_the_model_that_made_it(serve, other, fillers):
    server = serve([thoughtful_call(), "one", "two", "three"])
    async with Client(server.url) as client:
        await client.ask()
        await client.ask(model=other)
        await client.ask()
    assert reasoning_in(server.requests[2]) == fillers
    assert set(reasoning_in(server.requests[3])) == {"reasoning", "reasoning_details", "extra_content"}


async def test_the_reasoning_of_a_cancelled_reply_is_dropped_and_its_text_kept(serve):
    server = serve([{"raw": stream(delta(reasoning="Hm", content="Half"))["raw"][:-8], "stall": 99}, "done"])
    async with Client(server.url) as client:
        stop = asyncio.Event()
        async for event in client.agent.session("s").prompt("Go.", signal=stop):
            if isinstance(event, libfx.TextDelta):
                stop.set()
        await client.ask()
    assert messages(server.requests[1], "assistant") == [{"role": "assistant", "content": "Half"}]


@pytest.mark.parametrize(
    ("text", "mark"),
    [
        ("The `reasoning_content` in the thinking mode must be passed back to the API.", rb'"reasoning_content":""'),
        ("Function call is missing a thought_signature.", rb"skip_thought_signature_validator"),
        ("Tool call id must be a-z, A-Z, 0-9, with a length of 9.", rb'"tool_call_id":"[a-z0-9]{9}"'),
        ("'max_tokens' is not supported with this model.", rb'"max_completion_tokens":99'),
    ],
)
async def test_a_refusal_is_corrected_quietly_and_remembered(serve, text, mark):
    server = serve([calls("a"), refusal(text), "one", calls("b"), "two"])
    async with Client(server.url, info=LIMIT) as client:
        outcome = await client.ask()
        await client.ask(session="another")
    assert (outcome.result.text, outcome.retried) == ("one", [])
    assert [bool(re.search(mark, server.requests[at].body)) for at in (1, 2, 4)] == [False, True, True]


@pytest.mark.parametrize("text", ["invalid_encrypted_content", "Invalid `signature` in `thinking` block"])
async def test_reasoning_that_is_refused_is_stripped_from_that_session_only(serve, text):
    server = serve([thoughtful_call(), refusal(text), "one", thoughtful_call(), "two"])
    async with Client(server.url) as client:
        assert (await client.ask()).result.text == "one"
        await client.ask(session="another")
    assert [bool(reasoning_in(server.requests[at])) for at in (1, 2, 4)] == [True, False, True]


@pytest.mark.parametrize(
    ("info", "sent"),
    [
        (None, [[]]),
        (LIMIT, [["max_tokens"], ["max_completion_tokens"]]),
        (
            libfx.ModelInfo(max_output_tokens=99, max_tokens_field="max_completion_tokens"),
            [["max_completion_tokens"], ["max_tokens"]],
        ),
    ],
)
async def test_the_name_of_the_output_limit_is_swapped_at_most_once(serve, info, sent):
    server = serve(lambda _: refusal("Neither max_tokens nor max_completion_tokens will do."))
    outcome, _ = await ask(server, info=info)
    assert outcome.result.error.code == "FX_MODEL_REJECTED"
    assert [[key for key in request.json if key.startswith("max_")] for request in server.requests] == sent


async def test_a_refusal_that_comes_after_text_is_not_corrected_as_the_text_would_double(serve):
    server = serve([stream(delta(content="Hi"), {"error": {"code": 400, "message": "max_tokens"}}), "Hi"])
    outcome, _ = await ask(server, info=LIMIT)
    assert (outcome.result.error.code, len(server.requests)) == ("FX_MODEL_REJECTED", 1)
