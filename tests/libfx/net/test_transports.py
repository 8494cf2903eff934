"""Each HTTP client behaves alike: the usual one, and a host's own."""

import asyncio
import contextlib
import os
import socket
import subprocess
import sys

import httpx2
import pytest

import libfx
from support.waiting import PATIENCE, eventually, require_module
from support.wire import Client, ask, calls

either_client = pytest.mark.parametrize("kind", ["usual", "host's"])


@contextlib.asynccontextmanager
async def connect(kind, url, **options):
    async with contextlib.AsyncExitStack() as stack:
        if kind == "host's":
            options["http_client"] = await stack.enter_async_context(httpx2.AsyncClient(follow_redirects=True))
        yield await stack.enter_async_context(Client(url, **options))


@either_client
async def test_one_connection_serves_many_steps_turns_and_errors(serve, kind):
    server = serve([*(calls(str(step)) for step in range(50)), "one", {"status": 500}, "two"])
    async with connect(kind, server.url) as client:
        assert [(await client.ask()).result.text for _ in range(2)] == ["one", "two"]
    assert [request.connection for request in server.requests] == [1] * 53


@either_client
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_it_connects_streams_and_reconnects_on_uvloop(serve, kind, host):
    """uvicorn picks that loop where it is installed."""
    require_module("uvloop")
    import uvloop

    server = serve([calls("one"), {"text": "Lost", "cut": 2}, "Kept"])

    async def converse():
        async with connect(kind, server.url.replace("127.0.0.1", host)) as client:
            return await client.ask()

    outcome = uvloop.run(converse())
    assert (outcome.retried, outcome.result.text) == (["FX_MODEL_UNREACHABLE"], "Kept")
    assert [request.connection for request in server.requests] == [1, 1, 2]


@either_client
async def test_sessions_do_not_wait_for_one_another(serve, kind):
    server = serve(lambda _: server.wait(20) and "Hi")
    async with connect(kind, server.url) as client:
        outcomes = await asyncio.gather(*(client.ask(session=str(number)) for number in range(20)))
    assert [(outcome.result.text, outcome.retried) for outcome in outcomes] == [("Hi", [])] * 20


@either_client
async def test_a_dropped_connection_is_replaced(serve, kind):
    async with connect(kind, serve([{"text": "Lost", "cut": 2}, "Kept"]).url) as client:
        outcome = await client.ask()
    assert (outcome.retried, outcome.result.text) == (["FX_MODEL_UNREACHABLE"], "Kept")


@either_client
async def test_a_server_that_is_down_is_a_model_error(kind):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        async with connect(kind, f"http://127.0.0.1:{deaf.getsockname()[1]}", attempts=1) as client:
            assert (await client.ask()).result.error.code == "FX_MODEL_UNREACHABLE"


@either_client
@pytest.mark.parametrize("status", [302, 307])
async def test_a_redirect_is_not_followed(serve, kind, status):
    elsewhere = serve(["Hi"])
    server = serve([{"status": status, "headers": {"location": f"{elsewhere.url}/v1/chat/completions"}}])
    async with connect(kind, server.url, provider={"api_key": "key"}) as client:
        assert "Redirects are not followed" in (await client.ask()).result.error.message
    assert elsewhere.requests + elsewhere.others == []


@either_client
@pytest.mark.parametrize("answer", [b"", b"HTTP/1.1 200 OK\r\n\r\n: wait\n\n"], ids=["before headers", "in the body"])
async def test_a_cancel_hangs_up_on_a_silent_server_so_that_it_stops_generating(kind, answer):
    asked, left = asyncio.Event(), asyncio.Event()

    async def stay_silent(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            await reader.readuntil(b"Go.")
            writer.write(answer)
            asked.set()
            await reader.read()
        left.set()

    async with (
        await asyncio.start_server(stay_silent, "127.0.0.1", 0) as server,
        connect(kind, f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}") as client,
    ):
        assert (await client.agent.session().prompt("Go.", signal=asked).result).stop_reason == "cancelled"
        await eventually(left.is_set)


@either_client
async def test_a_session_goes_on_after_a_cancel_in_mid_stream(serve, kind):
    async with connect(kind, serve([{"text": "Half", "stall": 2}, "Whole"]).url) as client:
        session = client.agent.session("s")
        turn = session.prompt("Go.")
        async for event in turn:
            if isinstance(event, libfx.TextDelta):
                await session.cancel()
        assert ((await turn.result).stop_reason, (await client.ask()).result.text) == ("cancelled", "Whole")


async def test_a_hosts_client_adds_its_headers_and_is_left_open(serve):
    server = serve([{"text": "Hi", "delay": 0.05}])
    async with httpx2.AsyncClient(headers={"x-tenant": "7"}, timeout=0.001) as http:
        outcome, _ = await ask(server, http_client=http, provider={"api_key": "key"})
        assert (outcome.result.text, http.is_closed) == ("Hi", False)
    assert (server.requests[0].headers["x-tenant"], server.requests[0].headers["authorization"]) == ("7", "Bearer key")


async def test_the_environments_proxy_is_used_except_for_loopback(serve, monkeypatch):
    proxy, server = serve(["Proxied"]), serve(["Direct"])
    monkeypatch.setenv("http_proxy", proxy.url)
    outcome, _ = await ask(server, provider={"api_key": "key"})
    assert outcome.result.text == "Direct"
    async with Client(server.url.replace("127.0.0.1", "127.1")) as client:  # A spelling that passes for remote.
        assert (await client.ask()).result.text == "Proxied"


FORKS = """
import asyncio, os, signal, sys, warnings, libfx

warnings.simplefilter("ignore", DeprecationWarning)  # Of forking a process that has threads.
agent = libfx.create_agent(model="m", provider=libfx.Provider("p", sys.argv[1]), durability=libfx.memory())

async def ask(*, last):
    result = await agent.session().prompt("Go.").result
    print(result.error or result.text, flush=True)
    if last:
        await agent.close()

asyncio.run(ask(last=False))
if child := os.fork():
    assert os.waitpid(child, 0)[1] == 0
signal.alarm(int(sys.argv[2]))
asyncio.run(ask(last=True))
"""


def test_an_agent_works_in_a_forked_child_and_on_a_later_event_loop(serve):
    server, proxy = serve(["before", "child", "parent"]), serve([])
    command = [sys.executable, "-c", FORKS, f"{server.url}/v1", str(PATIENCE // 2)]
    env = os.environ | {"http_proxy": proxy.url}
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, env=env)
    assert (done.stdout.split(), done.stderr, done.returncode) == (["before", "child", "parent"], "", 0)
    assert [request.connection for request in server.requests] == [1, 2, 3]


async def test_an_untrusted_certificate_is_not_retried():
    def refuse(request):
        raise httpx2.ConnectError("certificate verify failed")

    async with (
        httpx2.AsyncClient(transport=httpx2.MockTransport(refuse)) as http,
        Client("https://127.0.0.1", http_client=http) as client,
    ):
        outcome = await client.ask()
    assert outcome.retried == [] and "SSL_CERT_FILE" in outcome.result.error.message
