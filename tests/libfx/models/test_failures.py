"""Which failures are retried, after how long, and what the user is told."""

import asyncio
import socket
import time
from email.utils import formatdate

import pytest

import libfx
from support.waiting import eventually
from support.wire import Client, ask, calls, delta, sse, stream

KEY = "sk-0123456789abcdefghijklmnop"


async def final_error(server, **options):
    """The error of a turn that must end at its first request."""
    outcome, _ = await ask(server, **options)
    assert (outcome.result.stop_reason, outcome.retried, len(server.requests)) == ("error", [], 1)
    return outcome.result.error


@pytest.mark.parametrize("status", [408, 409, 429, 500, 503, 529])
async def test_a_passing_failure_is_retried(serve, status):
    outcome, _ = await ask(serve([{"status": status, "text": "Busy"}, "Hi"]))
    [retry] = outcome.of(libfx.ModelRetry)
    assert (retry.error.message, outcome.result.text) == (f"acme answered HTTP {status}: Busy.", "Hi")


async def test_attempts_are_bounded_and_the_waits_grow(serve):
    server = serve(lambda _: {"status": 500})
    outcome, _ = await ask(server, attempts=4)
    retries = outcome.of(libfx.ModelRetry)
    assert [(retry.attempt, retry.attempt_limit) for retry in retries] == [(1, 4), (2, 4), (3, 4)]
    assert 0 < retries[0].delay < retries[1].delay < retries[2].delay
    assert len(server.requests) == 4 and "Gave up after 4 attempts" in outcome.result.error.message


async def test_each_step_has_its_own_attempts(serve):
    outcome, echoed = await ask(serve([{"status": 500}, calls("a"), {"status": 500}, "done"]), attempts=2)
    assert (outcome.result.text, echoed) == ("done", ["a"])


async def delay_after(serve, headers):
    outcome, _ = await ask(serve([{"status": 429, "headers": headers}, "Hi"]))
    [retry] = outcome.of(libfx.ModelRetry)
    return retry.delay


@pytest.mark.parametrize(
    ("headers", "delay"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "0"}, 0),
        ({"retry-after": "2.5"}, 2.5),
        ({"retry-after-ms": "1500", "retry-after": "7"}, 1.5),
        ({"retry-after-ms": "soon", "retry-after": "7"}, 7),
        ({"retry-after": "Sun, 06 Nov 1994 08:49:37 GMT"}, 0),
    ],
)
async def test_the_wait_that_a_server_names_is_used(serve, headers, delay):
    assert await delay_after(serve, headers) == delay


@pytest.fixture
def far_from_greenwich():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("far_from_greenwich")
@pytest.mark.parametrize(
    "write",
    [
        lambda at: formatdate(at, usegmt=True),
        lambda at: time.strftime("%A, %d-%b-%y %H:%M:%S GMT", time.gmtime(at)),
        lambda at: time.asctime(time.gmtime(at)),
    ],
    ids=["usual", "RFC 850", "asctime"],
)
async def test_a_date_to_wait_for_is_read_as_gmt(serve, write):
    assert 30 < await delay_after(serve, {"retry-after": write(time.time() + 110)}) <= 110


@pytest.mark.parametrize("value", ["", "soon", "-5", "nan", "inf", "é", "Sun, 06 Nov 99999 08:49:37 GMT"])
async def test_a_wait_that_makes_no_sense_gives_the_usual_one(serve, value):
    assert 0 < await delay_after(serve, {"retry-after": value}) < 1


async def test_no_request_is_made_during_the_wait_and_a_cancel_ends_it(serve):
    server = serve([{"status": 429, "headers": {"retry-after": "110"}}])
    async with Client(server.url) as client:
        turn = client.agent.session("s").prompt("Go.", signal=(stop := asyncio.Event()))
        await eventually(lambda: any(seconds > 30 for seconds in client.clock.sleeps))
        stop.set()
        assert ((await turn.result).stop_reason, len(server.requests)) == ("cancelled", 1)


async def test_a_very_long_wait_is_reported_instead(serve):
    error = await final_error(serve([{"status": 429, "headers": {"retry-after": "3600"}}]))
    assert "3600 s" in error.message


async def test_a_server_may_say_whether_to_retry(serve):
    outcome, _ = await ask(serve([{"status": 400, "headers": {"x-should-retry": "true"}}, "Hi"]))
    assert outcome.result.text == "Hi"
    error = await final_error(serve([{"status": 503, "headers": {"x-should-retry": "false"}}]))
    assert error.code == "FX_MODEL_UNAVAILABLE"


@pytest.mark.parametrize(
    ("status", "code"),
    [
        (402, "anything"),
        (429, "insufficient_quota"),
        (400, "credit_balance_exhausted"),
        (429, "project_spend_limit_exceeded"),
        (429, "usage_limit_reached"),
        (429, "usage_not_included"),
        (429, "subscription_sharing_usage_limit_exceeded"),
        (500, "billing_error"),
    ],
)
async def test_spent_quota_is_never_retried(serve, status, code):
    headers = {"retry-after": "1", "x-should-retry": "true"}
    error = await final_error(serve([{"status": status, "body": {"error": {"code": code}}, "headers": headers}]))
    assert error.code == "FX_MODEL_QUOTA"


@pytest.mark.parametrize(
    "text",
    [
        "context_length_exceeded",
        "Your input exceeds the context window",
        "This model's Maximum Context Length is 8192",
        "prompt is too long: 9 > 8",
        "request_too_large",
        "The input token count (9) exceeds the maximum",
        "maximum prompt length is 8",
        "request exceeds the available context size",
        "tokens to keep is greater than the context length",
        "prompt too long",
        "input length exceeds the context length",
    ],
)
@pytest.mark.parametrize("status", [400, 500])
async def test_an_overflow_is_recognised_by_its_words(serve, status, text):
    error = await final_error(serve([{"status": status, "text": text}]))
    assert error.code == "FX_MODEL_CONTEXT_OVERFLOW" and text in error.message


async def test_a_rate_limit_is_not_taken_for_an_overflow(serve):
    outcome, _ = await ask(serve([{"status": 413, "text": "Rate limit: the prompt is too long for now"}, "Hi"]))
    assert outcome.retried == ["FX_MODEL_RATE_LIMITED"]


@pytest.mark.parametrize(
    ("status", "body", "code", "said"),
    [
        (401, {"error": {"message": "Unknown."}}, "AUTH", "HTTP 401: Unknown. Check the API key"),
        (403, b"", "AUTH", "HTTP 403. Check the API key"),
        (404, {"error": "no such model"}, "NOT_FOUND", "no such model. Check the model's id"),
        (413, b"<html>Too large</html>", "CONTEXT_OVERFLOW", "start a new session"),
        (400, [{"error": {"message": "In a list"}}], "REJECTED", ": In a list."),
        (422, {"detail": "In detail"}, "REJECTED", ": In detail."),
        (400, b"not\nJSON \xff", "REJECTED", ": not JSON \ufffd."),
        (400, b"[" * 700 + b"]" * 700, "REJECTED", "[[["),
        (400, {"message": "auto requires --enable-auto-tool-choice"}, "REJECTED", "Start vLLM with"),
        (400, {"message": "Function tools with reasoning_effort are not supported"}, "REJECTED", "effort 'none'"),
        (400, {"error": "m does not support tools"}, "REJECTED", "Choose a model that can call tools"),
        (200, b"\n<!doctype html><p>Sign in</p>", "NOT_FOUND", "a web page, not an API response. Check"),
        (200, b"It is running", "NOT_FOUND", "It is running. Check"),
        (200, {"message": "Welcome"}, "NOT_FOUND", "Welcome. Check"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_lasting_failure_gives_its_cause_and_what_to_do(serve, status, body, code, said):
    error = await final_error(serve([{"status": status, "body": body}]))
    assert error.code == f"FX_MODEL_{code}" and said in error.message
    assert len(error.message) < 600


@pytest.mark.parametrize("body", [b"", b": still here\n\n"])
async def test_a_stream_with_no_event_is_retried(serve, body):
    outcome, _ = await ask(serve([{"body": body}, "Hi"]))
    assert outcome.retried == ["FX_MODEL_CUT"]


async def test_a_server_that_is_down_is_named():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        async with Client(url := f"http://127.0.0.1:{deaf.getsockname()[1]}") as client:
            outcome = await client.ask()
    assert outcome.retried == ["FX_MODEL_UNREACHABLE"] * 2
    assert outcome.result.error.message.startswith(f"Could not reach {url}/v1: Connection refused")


@pytest.mark.parametrize("padding", [0, 380], ids=["whole", "where the message is shortened"])
async def test_no_part_of_the_key_is_repeated_from_an_error(serve, tmp_path, padding):
    text = f"{'x' * padding} {KEY} is wrong"
    server = serve([{"status": 500, "text": text}, stream({"error": text}), {"status": 401, "body": text.encode()}])
    outcome, _ = await ask(server, provider={"api_key": KEY}, durability=libfx.local(tmp_path))
    assert len(outcome.retried) == 2 and "[masked]" in outcome.result.error.message
    assert KEY[:8] not in repr(outcome)
    assert not any(KEY[:8].encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize("silence", [{"delay": 600}, {"stall": 0}, {"stall": 9}], ids=["at once", "headers", "late"])
async def test_a_silent_server_is_given_up_on_and_nothing_is_doubled(serve, silence):
    reply = calls("a") | {"text": "Look."}

    def script(request):  # On a busy machine, any request may time out as well.
        return reply | silence if request is server.requests[0] else "done" if b"Look." in request.body else reply

    server = serve(script)
    outcome, echoed = await ask(server, provider={"idle_timeout": 0.3}, attempts=20)
    assert (set(outcome.retried), echoed, outcome.result.text) == ({"FX_MODEL_TIMEOUT"}, ["a"], "done")
    assert server.requests[-1].body.count(b"Look.") == 1


async def test_comments_keep_a_slow_stream_alive(serve):
    comments = b": %s\n\n" % (b"." * 57) * 50
    server = serve([{"raw": sse(comments, delta("stop", content="Hi")), "event_delay": 0.05}])
    outcome, _ = await ask(server, provider={"idle_timeout": 2})
    assert (outcome.result.text, outcome.retried) == ("Hi", [])
