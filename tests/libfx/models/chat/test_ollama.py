import pytest

import libfx
from support.wire import Client, delta, stream

LONG = "word " * 5000


def answer(_):
    return stream(delta("stop", content="Hi") | {"system_fingerprint": "fp_ollama"})


def loaded(window):
    return {"models": [{"name": "other", "context_length": 1}, {"name": "m:latest", "context_length": window}]}


@pytest.mark.parametrize(("window", "notices"), [(4096, 1), (64000, 0)])
async def test_the_window_is_read_once_and_a_small_one_is_pointed_out(serve, window, notices):
    server = serve(answer, pages={"/api/ps": loaded(window)})
    async with Client(server.url) as client:
        heard = [*(await client.ask()).of(libfx.Notice), *(await client.ask()).of(libfx.Notice)]
    assert ["OLLAMA_CONTEXT_LENGTH=64000" in notice.text for notice in heard] == [True] * notices
    assert [request.path for request in server.others] == ["/api/ps"]


@pytest.mark.parametrize("restarted", [loaded(64000), {"models": []}], ids=["loaded again", "not yet loaded"])
async def test_a_request_that_would_be_cut_silently_is_refused_until_the_window_grows(serve, restarted):
    server = serve(answer, pages={"/api/ps": loaded(4096)})
    async with Client(server.url) as client:
        await client.ask()
        error = (await client.ask(LONG)).result.error
        assert (error.code, len(server.requests)) == ("FX_MODEL_CONTEXT_OVERFLOW", 1)
        assert "4096" in error.message and "OLLAMA_CONTEXT_LENGTH" in error.message
        server.pages["/api/ps"] = restarted
        assert (await client.ask()).result.text == "Hi"


@pytest.mark.parametrize("page", [b"<html>", [], {"models": None}, loaded(None), loaded(-1), loaded(float("inf"))])
async def test_a_window_that_cannot_be_read_limits_nothing(serve, page):
    async with Client(serve(answer, pages={"/api/ps": page}).url) as client:
        assert [(await client.ask(LONG)).result.text for _ in range(2)] == ["Hi", "Hi"]
