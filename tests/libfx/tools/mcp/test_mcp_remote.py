"""Only a call that surely did not run may be reported so, since the model will then send it again."""

import asyncio

import pytest

import libfx
from support.mcp_remote import Remote
from support.waiting import PATIENCE, eventually


@pytest.fixture
def remote():
    with Remote() as remote:
        yield remote


def client_of(remote, kind="http"):
    url = f"{remote.url}/{'sse' if kind == 'sse' else 'mcp'}"
    return libfx.McpClient(libfx.McpServer("far", url=url, type=kind, operation_timeout=PATIENCE))


async def code_of(client, how):
    with pytest.raises(libfx.McpError) as caught:
        await client.call_tool("trouble", {"how": how})
    assert "did not answer within" not in str(caught.value)
    return caught.value.code


async def test_a_call_that_was_taken_is_uncertain_however_it_is_lost(remote):
    ways = {400: "McpRefused", 403: "McpUnauthorized", 429: "McpRefused"}
    ways |= dict.fromkeys([200, 202, 500, 504, "unanswered", "cut", "huge", "dies"], "McpUncertain")
    async with client_of(remote) as client:
        assert {how: await code_of(client, how) for how in ways} == ways
        assert await code_of(client, "never sent") == "McpUnavailable"
    assert len(remote.calls) == len(ways)


async def test_one_calls_refusal_says_nothing_of_another(remote):
    async with client_of(remote) as client:
        running = asyncio.create_task(code_of(client, "held"))
        await eventually(lambda: remote.calls)
        assert await code_of(client, 403) == "McpUnauthorized"
        remote.held.set()
        assert await running == "McpUncertain"


async def test_an_sse_server_that_hangs_up_or_forgets_is_connected_to_again(remote):
    async with client_of(remote, "sse") as client:
        await client.list_tools()
        remote.end_streams()
        await eventually(lambda: not client.is_connected)
        assert [await code_of(client, how) for how in (404, 500)] == ["McpUnavailable", "McpUncertain"]
        assert (await client.call_tool("echo", {"message": "hi"}))["content"][0]["text"] == "echo: hi"
    assert len(remote.calls) == 3
