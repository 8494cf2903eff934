"""The ways in which servers write a reply."""

import json

import pytest

import libfx
from support.wire import DONE, Client, ask, calls, delta, messages, piece, sse, stream

A, B = '{"text":"a"}', '{"text":"b"}'

TWO_CALLS = {
    "interleaved": [
        piece("", "echo", index=0, id="x"),
        piece("", "echo", index=1, id="y"),
        piece(A[:5], index=0),
        piece(B, index=1),
        piece(A[5:], index=0),
    ],
    "no index": [piece(A[:5], "echo", id="x"), piece(A[5:]), piece("", "echo", id="y"), piece(B)],
    "only ids": [piece("", "echo", id="x"), piece("", "echo", id="y"), piece(A, id="x"), piece(B, id="y")],
    "index from one": [piece("", "echo", index=1, id="x"), piece(A, index=1), piece(B, "echo", index=2, id="y")],
    "one index": [piece(A, "echo", index=0, id="x"), piece("", "echo", index=0, id="y"), piece(B, index=0)],
    "blank ids and names": [piece("", "echo", index=0, id="x"), piece(A, "", index=0, id=""), piece(B, "echo", id="y")],
    "late name": [piece(A, index=0, id="x"), piece("", "echo", index=0), piece(B, "echo", index=1, id="y")],
    "late id": [piece("", "echo", index=0), piece(A, index=0, id="x"), piece(B, "echo", index=1, id="y")],
    "name on every piece": [*(piece(c, "echo", index=0, id="x") for c in A + "\n"), piece(B, "echo", index=1, id="y")],
    "no ids": [piece(A, "echo", index=0), piece(B, "echo", index=1)],
    "no ids and one index": [piece(A, "echo", index=0), piece(B, "echo", index=0)],
    "one id": [piece(A, "echo", index=0, id="x"), piece(B, "echo", index=1, id="x")],
    "with the finish reason": [piece(A, "echo", id="x"), piece(B, "echo", "tool_calls", id="y")],
    "arguments as objects": [piece({"text": "a"}, "echo", id="x"), piece({"text": "b"}, "echo", id="y")],
    "finished by stop": [piece(A, "echo", id="x"), piece(B, "echo", id="y"), delta("stop")],
}


@pytest.mark.parametrize("chunks", TWO_CALLS.values(), ids=TWO_CALLS)
async def test_calls_are_put_together_however_they_are_written(serve, chunks):
    server = serve([stream(*chunks), "done"])
    outcome, echoed = await ask(server)
    assert (outcome.result.text, echoed) == ("done", ["a", "b"])
    [reply] = messages(server.requests[1], "assistant")
    assert [call["function"] for call in reply["tool_calls"]] == [{"name": "echo", "arguments": x} for x in (A, B)]
    results = {result["tool_call_id"]: result["content"] for result in messages(server.requests[1], "tool")}
    assert [results[call["id"]] for call in reply["tool_calls"]] == ["a", "b"]


@pytest.mark.parametrize("first", ["", A])
async def test_another_name_starts_another_call_where_nothing_else_tells_them_apart(serve, first):
    outcome, _ = await ask(serve([stream(piece(first, "echo"), piece("", "other"), piece(B)), "done"]))
    started = [(event.name, event.input) for event in outcome.of(libfx.ToolStart)]
    assert started == [("echo", json.loads(first or "{}")), ("other", {"text": "b"})]


@pytest.mark.parametrize("id", [None, "call_0"])
async def test_missing_and_reused_ids_become_unique_in_the_session(serve, id):
    server = serve([stream(piece(A, "echo", id=id)), "one", stream(piece(B, "echo", id=id)), "two"])
    async with Client(server.url) as client:
        await client.ask()
        await client.ask()
    ids = [result["tool_call_id"] for result in messages(server.requests[-1], "tool")]
    assert len(set(ids)) == 2 and all(ids)


@pytest.mark.parametrize("arguments", [None, "", "  ", {}])
async def test_empty_arguments_are_an_empty_object(serve, arguments):
    _, echoed = await ask(serve([stream(piece(arguments, "echo", id="x")), "done"]))
    assert echoed == ["nothing"]


@pytest.mark.parametrize(
    "arguments",
    ['{"text": "a', "[1]", "nonsense", '{"text":' + "[" * 700 + "]" * 700 + "}"],
    ids=lambda text: text[:12],
)
async def test_broken_arguments_get_an_error_result_and_are_replayed_empty(serve, arguments):
    server = serve([stream(piece(arguments, "echo", id="x")), "done"])
    outcome, echoed = await ask(server)
    assert (outcome.result.text, echoed) == ("done", [])
    assert messages(server.requests[1], "assistant")[0]["tool_calls"][0]["function"]["arguments"] == "{}"
    assert json.loads(messages(server.requests[1], "tool")[0]["content"])["error"]["type"] == "invalid_arguments"


@pytest.mark.parametrize("tool_calls", [[], None, [{}], [{"index": 0, "function": {"name": "", "arguments": ""}}]])
async def test_a_finish_reason_or_an_empty_piece_is_not_a_call(serve, tool_calls):
    outcome, _ = await ask(serve([stream(delta("tool_calls", content="Hi", tool_calls=tool_calls))]))
    assert (outcome.result.stop_reason, outcome.result.text) == ("end_turn", "Hi")


async def test_no_call_of_a_reply_cut_by_the_output_limit_runs_and_the_model_is_told_why(serve):
    cut = stream(piece(A, "echo", id="x"), piece(B[:-3], "echo", id="y"), delta("length"))
    server = serve([cut, calls("c"), "done"])
    _, echoed = await ask(server)
    assert echoed == ["c"]
    assert ["output token limit" in result["content"] for result in messages(server.requests[1], "tool")] == [True] * 2


@pytest.mark.parametrize(
    ("chunk", "stop_reason"),
    [
        (delta("length", content="No"), "max_output_tokens"),
        (delta("content_filter", content="No"), "refused"),
        (delta("stop", refusal="No"), "refused"),
        (delta("eos", content="No"), "end_turn"),
    ],
)
async def test_the_finish_reason_gives_the_stop_reason(serve, chunk, stop_reason):
    outcome, _ = await ask(serve([stream(chunk)]))
    assert (outcome.result.stop_reason, outcome.result.text) == (stop_reason, "No")


@pytest.mark.parametrize(
    ("contents", "reasoning", "text"),
    [
        (["\n<th", "ink>a < b</", "think", ">\n\n", " Hi <think>"], "a < b", "Hi <think>"),
        (["<th", "ead>"], "", "<thead>"),
        (["<thi"], "", "<thi"),
        (["<think>never closed </th"], "never closed </th", ""),
        (
            [[{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}], [{"type": "text", "text": "Hi"}]],
            "Hm",
            "Hi",
        ),
        (["\ud83d", "\ude00 \ud83d", " \ude00 \ud83d"], "", "😀 \ufffd \ufffd \ufffd"),
    ],
    ids=["think block", "another tag", "half a tag", "open block", "list of parts", "surrogates"],
)
async def test_content_is_sorted_into_reasoning_and_text(serve, contents, reasoning, text):
    outcome, _ = await ask(serve([stream(*(delta(content=content) for content in contents))]))
    assert (outcome.reasoning, outcome.result.text) == (reasoning, text)


async def test_odd_characters_are_streamed_stored_and_sent_back(serve, tmp_path):
    odd = "a\u2028b\u0085c\x00d"
    raw = b'data: {"choices":[{"delta":{"content":"%s \xff \\ud800"}}]}\r\n\r\n' % odd.encode()
    server = serve([stream(raw, piece('{"text":"\u2028\udc80"}', "echo", id="x\ud800")), "one", "two"])
    await ask(server, f"{odd} \udcff", durability=libfx.local(tmp_path), instructions="\ud800")
    outcome, _ = await ask(server, durability=libfx.local(tmp_path), instructions="\ud800")
    assert outcome.result.text == "two"
    sent = [message["content"] for message in json.loads(server.requests[-1].body.decode())["messages"]]
    assert sent == ["\ufffd", f"{odd} \ufffd", f"{odd} \ufffd \ufffd", "\u2028\ufffd", "one", "Go."]


async def test_comments_unknown_events_and_a_wrong_content_type_are_ignored(serve):
    step = stream(b": PROCESSING\n\n", b"event: ping\ndata: x\n\n", b"id: 1\ndata:\n\n", delta(content="Hi"))
    outcome, _ = await ask(serve([step | {"headers": {"content-type": "text/plain"}}]))
    assert outcome.result.text == "Hi"


async def test_an_event_may_take_megabytes(serve):
    text = "é" * 1_500_000
    outcome, _ = await ask(serve([text]))
    assert outcome.result.text == text


async def test_usage_is_read_past_the_finish_reason_and_the_last_wins(serve):
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "prompt_tokens_details": {"cached_tokens": 60}}
    usage["completion_tokens_details"] = {"reasoning_tokens": 5}
    early = delta("stop", content="Hi") | {"usage": {"prompt_tokens": 1}}
    step = stream({"choices": []}, early, {"choices": [], "usage": usage}, {"usage": {"cost": 1}})
    outcome, _ = await ask(serve([step]))
    assert outcome.result.usage == libfx.Usage(100, 20, cache_read_tokens=60, reasoning_tokens=5, cost=1)


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 0, "completion_tokens": 0}])
async def test_usage_is_estimated_when_none_is_reported(serve, usage):
    outcome, _ = await ask(serve([stream(delta("stop", content="word " * 80) | {"usage": usage})]), "word " * 800)
    usage = outcome.result.usage
    assert usage.estimated and 800 < usage.input_tokens < 1600 and 80 < usage.output_tokens < 160


@pytest.mark.parametrize("end", [{}, {"cut": 99}, {"stall": 99}], ids=["closed", "dropped", "silent"])
async def test_a_finish_reason_is_enough_without_the_terminal_event(serve, end):
    server = serve(lambda _: {"raw": sse(delta("stop", content="Hi")), **end})
    outcome, _ = await ask(server, provider={"idle_timeout": 0.5}, attempts=20)
    assert (outcome.result.stop_reason, outcome.result.text) == ("end_turn", "Hi")


async def test_a_stream_left_open_after_the_terminal_event_is_not_waited_for(serve):
    outcome, _ = await ask(serve([stream(delta(content="Hi")) | {"stall": 99}]))
    assert outcome.result.text == "Hi"


async def test_nothing_after_the_terminal_event_counts(serve):
    outcome, _ = await ask(serve([{"body": sse(delta(content="Hi"), DONE, b"event: error\ndata: late\n\n")}]))
    assert (outcome.result.text, outcome.retried) == ("Hi", [])


@pytest.mark.parametrize(
    ("end", "more", "code"),
    [
        (b"", {}, "FX_MODEL_CUT"),
        (b"", {"cut": 99}, "FX_MODEL_UNREACHABLE"),
        (b'data: {"choi', {}, "FX_MODEL_BAD_REPLY"),
        (sse(delta("tool_calls"), {"error": {"code": 502, "message": "Gone"}}), {}, "FX_MODEL_UNAVAILABLE"),
        (sse({"error": {"code": "rate_limit_exceeded"}}), {}, "FX_MODEL_RATE_LIMITED"),
        (sse([{"error": {"code": 429}}]), {}, "FX_MODEL_RATE_LIMITED"),
        (b"event: error\ndata: not JSON\n\n", {}, "FX_MODEL_UNAVAILABLE"),
        (sse(delta("error"), DONE), {}, "FX_MODEL_UNAVAILABLE"),
    ],
    ids=["ended", "dropped", "half a chunk", "error after finish", "named code", "list", "error event", "error finish"],
)
async def test_a_broken_stream_is_retried_and_leaves_no_text_or_call_behind(serve, end, more, code):
    server = serve([{"raw": sse(delta(content="Lost"), piece(A, "echo", id="x"), end), **more}, "Kept"])
    outcome, echoed = await ask(server)
    assert (outcome.retried, outcome.result.text, echoed) == ([code], "Kept", [])
    assert server.requests[1].body == server.requests[0].body


@pytest.mark.parametrize(
    ("event", "code"),
    [
        (sse({"error": {"code": 402, "message": "No"}}), "FX_MODEL_QUOTA"),
        (sse({"choices": [{"error": {"code": "401", "message": "No"}}]}), "FX_MODEL_AUTH"),
        (sse({"error": {"type": "authentication_error", "message": "No"}}), "FX_MODEL_AUTH"),
        (sse({"error": {"code": "context_length_exceeded", "message": "No"}}), "FX_MODEL_CONTEXT_OVERFLOW"),
        (b"event: error\n" + sse({"error": {"type": "invalid_request_error", "message": "No"}}), "FX_MODEL_REJECTED"),
        (b"event: error\n" + sse([{"error": {"code": 400, "message": "No"}}]), "FX_MODEL_REJECTED"),
    ],
    ids=["quota", "in a choice", "named type", "overflow", "error event", "list"],
)
async def test_an_error_in_a_stream_is_judged_by_its_inner_code(serve, event, code):
    outcome, _ = await ask(serve([stream(event)]))
    assert (outcome.result.error.code, outcome.retried) == (code, [])
    assert outcome.result.error.message.startswith("acme reported an error: No.")


@pytest.mark.parametrize("finish", ["stop", None])
async def test_a_server_that_does_not_stream_is_understood(serve, finish):
    def whole(**message):
        body = {"choices": [{"message": message, "finish_reason": finish}], "usage": {"prompt_tokens": 7}}
        return {"body": json.dumps(body, indent=2).encode()}

    made = [{"id": id, "function": {"name": "echo", "arguments": text}} for id, text in (("x", A), ("y", B))]
    outcome, echoed = await ask(serve([whole(content=None, tool_calls=made), whole(content="done")]))
    assert (outcome.result.text, echoed, outcome.result.usage.input_tokens) == ("done", ["a", "b"], 14)
