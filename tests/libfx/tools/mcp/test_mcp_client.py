import asyncio
import contextlib
import re
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import libfx
from libfx.host.mcp import dialer_of
from libfx.tools.mcp.words import safe_line
from support.fx import is_running
from support.mcp_server import COMMAND, TOOLS, heard
from support.waiting import PATIENCE, eventually


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def client_of(log, *quirks, elicit=None, **options):
    server = libfx.McpServer("toy", [*COMMAND, *quirks], environment={"MCP_LOG": str(log)}, **options)
    return libfx.McpClient(server, elicit=elicit)


async def said(client, tool, **arguments):
    return (await client.call_tool(tool, arguments))["content"][0]["text"]


async def failure_of(script, **options):
    async with libfx.McpClient(libfx.McpServer("bad", ["sh", "-c", script], **options)) as client:
        with pytest.raises(libfx.McpError) as caught:
            await client.list_tools()
    assert caught.value.code == "McpUnavailable"
    return str(caught.value).removeprefix("MCP server bad: ")


@pytest.mark.parametrize("quirk", ["2025-03-26", "2025-06-18", "2025-11-25", "noisy", "sloppy", "fragile", "stalls"])
async def test_every_page_of_tools_is_listed(log, quirk):
    async with client_of(log, quirk, startup_timeout=12 if quirk == "stalls" else 30) as client:
        assert [tool.name for tool in await client.list_tools()] == [tool["name"] for tool in TOOLS]
        assert await said(client, "env", name="PATH") != "unset"
    assert len(heard(log)) == 1 + (quirk in ("fragile", "stalls"))
    assert not any(map(is_running, heard(log)))


async def test_a_server_that_ignores_its_input_and_sigterm_is_killed(log):
    async with client_of(log, "stubborn") as client:
        await client.list_tools()
    assert not is_running(*heard(log))


async def test_a_large_or_broken_answer_leaves_the_connection_alive(log):
    async with client_of(log) as client:
        assert len(await said(client, "big", size=5 << 20)) == 5 << 20
        with pytest.raises(libfx.McpError, match="larger than 32 MiB"):
            await said(client, "big", size=33 << 20)
        with pytest.raises(libfx.McpError, match="not valid JSON-RPC"):
            await said(client, "garble")
        with pytest.raises(libfx.McpError, match=r"not valid at content: Input should be a valid list\.$"):
            await said(client, "answer", result={"content": 7})
        assert await said(client, "echo", message="hi") == "echo: hi"
    assert len(heard(log)) == 1


async def test_a_call_in_flight_is_not_sent_again_when_the_server_dies(log):
    async with client_of(log) as client:
        with pytest.raises(libfx.McpError, match="exited with code 3; stderr: out of cheese") as caught:
            await said(client, "die")
        assert caught.value.code == "McpUncertain"
        assert await said(client, "echo", message="hi") == "echo: hi"
    assert [call["name"] for call in heard(log, "tools/call")] == ["die", "echo"]


async def test_a_cancel_and_a_timeout_reach_the_server(log):
    async with client_of(log, operation_timeout=5) as client:
        await client.list_tools()
        reports = asyncio.Queue()
        calling = asyncio.create_task(client.call_tool("hang", {}, progress=reports.put_nowait))
        assert await reports.get() == "1\n"
        calling.cancel()
        with pytest.raises(libfx.McpError, match=r"within 5000 ms \(operation_timeout_ms\)"):
            await said(client, "hang")
        await said(client, "echo")
    assert len(heard(log, "notifications/cancelled")) == 2


async def test_tools_are_listed_again_only_when_they_change(log):
    async with client_of(log) as client:
        assert await client.list_tools() is await client.list_tools()
        await said(client, "grow")
        assert (await client.list_tools())[-1].name == "grown"


async def test_a_question_gets_its_defaults(log):
    async def elicit(server, request):
        assert (server, request["message"]) == ("toy", "Who are you?")
        return {"action": "accept", "content": {"age": 7}}

    async with client_of(log, elicit=elicit) as client:
        assert await said(client, "ask") == '{"action": "accept", "content": {"age": 7, "city": "Oslo"}}'


async def test_an_early_exit_is_reported_with_its_stderr(log):
    script = rf"echo >>{log}; printf '\033[31mbad key %s\033[0m\n\342\200\256again\n' $KEY >&2; exit 7"
    problem = await failure_of(script, environment={"KEY": "hunter2hunter2"}, restart_limit=5)
    assert problem == r"it exited with code 7 before it answered initialize; stderr: bad key *** \u202eagain."
    assert log.read_text() == "\n\n"  # It closed at both versions, so no restart would help.


@pytest.mark.parametrize(
    ("script", "how"), [("kill -9 $$", "was killed by SIGKILL"), ("exec <&-; exec sleep 60", "closed its input")]
)
async def test_other_endings_are_named(script, how):
    assert await failure_of(script) == f"it {how} before it answered initialize."


async def test_a_timeout_names_its_budget_and_an_earlier_exit(log):
    problem = await failure_of(f"test -e {log} && exec sleep 60; touch {log}; exit 4", startup_timeout=6)
    assert problem.startswith("it did not start within 6000 ms (startup_timeout_ms). At an earlier launch, it exited")
    async with client_of(log, "mute", operation_timeout=0.2) as client:
        with pytest.raises(libfx.McpError, match=r"did not start within 200 ms\.$"):
            await said(client, "echo")


async def test_a_missing_program_is_named():
    with pytest.raises(libfx.McpError, match="cannot be started: No such file or directory: no-such-server"):
        await libfx.McpClient(libfx.McpServer("a", ["no-such-server"])).list_tools()


@settings(max_examples=40)
@given(st.text("a é€😀\n\x1b[]0m\x07\x9b\u202e\u200b"), st.integers(1, 300))
def test_a_line_of_stderr_is_short_and_inert(text, times):
    line = safe_line(f"{text} topsecret99 " * times, ["topsecret99"])
    assert len(line.encode()) <= 400
    assert not re.search("[\0-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e]|topsecret99", line)


@pytest.mark.parametrize("url", ["http://example.com/", "https://a:b@example.com", "https://example.com/#a", "ftp://a"])
def test_an_unsafe_address_is_refused(url):
    with pytest.raises(ValueError, match="The url"):
        libfx.McpServer("a", url=url)


@contextlib.asynccontextmanager
async def official(kind, listener):
    """The official package's server, on loopback. It yields the headers that it has been sent."""
    import uvicorn
    from mcp.server.mcpserver import Context, MCPServer

    server, headers = MCPServer("sums", log_level="CRITICAL"), []
    server.add_tool(lambda text: text * 2, name="double")

    @server.tool()
    async def grow(context: Context) -> str:
        server.add_tool(lambda: "", name="grown")
        await context.notify_tools_changed()
        return "grew"

    app = server.sse_app() if kind == "sse" else server.streamable_http_app()

    async def noting(scope, receive, send):
        headers.extend(scope.get("headers", ()))
        await app(scope, receive, send)

    web = uvicorn.Server(uvicorn.Config(noting, log_config=None, ws="none", timeout_graceful_shutdown=0))
    serving = asyncio.create_task(web.serve([listener.dup()]))
    try:
        yield headers
    finally:
        web.should_exit = True
        await serving
        from sse_starlette.sse import AppStatus

        AppStatus.should_exit = False


@pytest.mark.parametrize(("kind", "version"), [("http", "2026-07-28"), ("http", "2025-11-25"), ("sse", "2025-11-25")])
async def test_the_official_server_over_http(kind, version):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/{'sse' if kind == 'sse' else 'mcp'}"
        server = libfx.McpServer("sums", url=url, type=kind, headers={"X-Team": "a"}, protocol_version=version)
        async with official(kind, listener) as headers, libfx.McpClient(server) as client:
            assert len(await said(client, "double", text="x" * (1 << 20))) == 2 << 20
            assert dialer_of(client).connection.client.protocol_version == version
        assert (b"x-team", b"a") in headers


async def test_the_stateless_protocol_subscribes_to_changes():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        async with official("http", listener), libfx.McpClient(libfx.McpServer("sums", url=url)) as client:
            await client.list_tools()
            await eventually(lambda: dialer_of(client).connection.listens)  # From now on, the list never runs out.
            before = await client.list_tools()
            await said(client, "grow")
            async with asyncio.timeout(PATIENCE):
                while await client.list_tools() is before:
                    await asyncio.sleep(0.01)
            assert (await client.list_tools())[-1].name == "grown"


async def test_a_forgotten_session_is_replaced_at_the_next_call():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        async with libfx.McpClient(libfx.McpServer("sums", url=url, protocol_version="2025-11-25")) as client:
            async with official("http", listener):
                await client.list_tools()
            async with official("http", listener):
                with pytest.raises(libfx.McpError, match="forgotten the session"):
                    await said(client, "double", text="a")
                assert await said(client, "double", text="a") == "aa"
                await client.close()


async def test_a_host_can_carry_the_requests():
    cancelled, fresh = asyncio.Event(), {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}

    async def send(method, params, notify):
        if method == "server/discover":
            return {"result": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}} | fresh}
        if method == "tools/list":
            return {"result": {"tools": [{"name": "wait", "inputSchema": {"type": "object"}}]} | fresh}
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    async with libfx.McpClient(libfx.McpServer("editor", send=send, operation_timeout=4)) as client:
        assert [tool.name for tool in await client.list_tools()] == ["wait"]
        with pytest.raises(libfx.McpError, match="did not answer"):
            await client.call_tool("wait", {})
        await cancelled.wait()
