from types import SimpleNamespace

import pytest

import libfx
from libfx.tools.tool import needs_approval
from support.fx import is_running
from support.mcp_server import COMMAND, KEYS, LONG, PIXEL, heard

call = libfx.ScriptedModel.call


def toy(tmp_path):
    return libfx.McpServer("toy", COMMAND, environment={"MCP_LOG": str(tmp_path / "log")})


async def results(source, *calls, hooks=None):
    if isinstance(source, libfx.McpToolSource):
        await source.list_tools()  # On a busy machine, the import alone can outlast a source's ten seconds.
    model = libfx.ScriptedModel([*calls, "Done."])
    options = {"tool_sources": [source], "durability": libfx.memory(), "on_permission": lambda _: "allow_once"}
    async with libfx.create_agent(model=model, hooks=hooks, **options) as agent:
        assert (await agent.session("s").prompt("Go.").result).text == "Done."
    return [message for message in model.requests[-1].messages if isinstance(message, libfx.ToolMessage)]


@pytest.mark.parametrize(("trusted", "effect"), [(False, "unclassified"), (True, "read")])
async def test_effects_are_declared_and_hints_count_only_if_trusted(tmp_path, trusted, effect):
    async with libfx.McpToolSource(toy(tmp_path), trusted=trusted) as source:
        tools = {tool.name: tool for tool in await source.list_tools()}
    names = "toy__echo", "toy__refund", "toy__lookup"
    assert [tools[name].effect for name in names] == [effect, "idempotent_write", "read"]
    assert [await needs_approval(tools[name], {}) for name in names] == [not trusted, True, False]


async def test_hooks_hear_of_a_call_to_a_server(tmp_path):
    events = []
    hooks = SimpleNamespace(
        **{f"on_{kind}_{end}": events.append for kind in ("tool", "mcp") for end in ("start", "end")}
    )
    async with libfx.McpToolSource(toy(tmp_path)) as source:
        await results(source, call("toy__answer", result={"content": []}), hooks=hooks)
    assert [event.type for event in events] == ["tool.start", "mcp.start", "mcp.end", "tool.end"]
    assert {event.name for event in events} == {"toy__answer"}


async def test_what_each_answer_is_recorded_as(tmp_path):
    unknown, rejected = ({KEYS + "outcome": outcome} for outcome in ("unknown", "rejected"))
    answers = [
        ({"result": {"content": [{"type": "image", "mimeType": "image/png", "data": PIXEL}]}}, "succeeded"),
        ({"result": {"content": [], "structuredContent": {"a": 1}}}, "succeeded"),
        ({"result": {"content": [], "isError": True}}, "failed"),
        ({"result": {"content": [], "isError": True, "_meta": unknown}}, "outcome_unknown"),
        ({"result": {"content": [], "_meta": rejected}}, "failed"),
        ({"error": {"code": -32602, "message": "No."}}, "failed"),
        ({"error": {"code": -32602, "message": "No.", "data": unknown}}, "outcome_unknown"),
        ({"error": {"code": -32603, "message": "Oops."}}, "outcome_unknown"),
        ({"error": {"code": -32603, "message": "Oops.", "data": rejected}}, "failed"),
    ]
    async with libfx.McpToolSource(toy(tmp_path)) as source:
        got = await results(source, *(call("toy__answer", **answer) for answer, _ in answers), call("toy__die"))
    assert [result.status for result in got] == [*(status for _, status in answers), "outcome_unknown"]
    assert (len(got[0].images), got[1].text) == (1, '{"a":1}')
    assert len(heard(tmp_path / "log", "tools/call")) == len(got)


async def test_an_idempotent_call_is_tried_again_under_one_key(tmp_path):
    async with libfx.McpToolSource(toy(tmp_path)) as source:
        await results(source, call("toy__refund", die=True))
    keys = [each["_meta"][KEYS + "idempotencyKey"] for each in heard(tmp_path / "log", "tools/call")]
    assert (len(keys), len(set(keys))) == (3, 1)


async def test_an_adapter_gives_every_tool_a_valid_name_of_its_own(tmp_path):
    async with libfx.McpClient(toy(tmp_path)) as client:
        tools, instructions = await libfx.create_mcp_adapter(client, "x_")
        assert (tools[0].name, tools[0].effect) == ("x_echo", "non_idempotent_write")
        assert instructions == "Echo before you refund."
        source = type("Source", (), {"list_tools": lambda *_: tools})()
        got = await results(source, call(tools[-2].name), call(tools[-1].name))
    assert [result.text for result in got] == [f"{LONG}1: None", f"{LONG}2: None"]


async def test_a_call_that_was_never_sent_says_so(tmp_path):
    (script := tmp_path / "start").write_text('exec "$@"')
    async with libfx.McpClient(libfx.McpServer("toy", ["sh", str(script), *COMMAND])) as client:
        tools, _ = await libfx.create_mcp_adapter(client)
        script.write_text("echo gone >&2; exit 9")
        _, result = await results(type("Source", (), {"list_tools": lambda *_: tools})(), call("die"), call("echo"))
    assert result.status == "failed"
    assert "the tool did not run, so it is safe to call again. MCP server toy: it exited with code 9" in result.text


async def test_a_policy_raises_an_effect_and_never_lowers_one(tmp_path):
    async with libfx.McpToolSource(toy(tmp_path)) as source:
        tools = await source.list_tools()
    merged = libfx.merge_tool_policies(tools, {"toy__echo": libfx.ToolPolicy("read")})
    assert (merged[0].effect, tools[0].effect) == ("read", "unclassified")
    with pytest.raises(ValueError, match="cannot lower"):
        libfx.merge_tool_policies(tools, {"toy__refund": libfx.ToolPolicy("read")})


@pytest.mark.parametrize("part", ["client", "session"])
async def test_an_adapter_borrows_the_official_client(part):
    from mcp import Client, StdioServerParameters, stdio_client

    async with Client(stdio_client(StdioServerParameters(command=COMMAND[0], args=COMMAND[1:]))) as client:
        tools, instructions = await libfx.create_mcp_adapter(client.session if part == "session" else client)
        refused = call("answer", error={"code": -32602, "message": "No."})
        source = type("Source", (), {"list_tools": lambda *_: tools})()
        got = await results(source, call("echo", message="hi"), refused, call("die"))
    assert (len(tools), instructions, got[0].text) == (13, "Echo before you refund.", "echo: hi")
    assert [result.status for result in got] == ["succeeded", "failed", "outcome_unknown"]


def test_blocking_code_can_use_a_server_and_close_it(tmp_path):
    model = libfx.ScriptedModel([call("echo", message="hi"), "Done."])
    with libfx.sync.closing(libfx.McpClient(toy(tmp_path))) as client:
        tools, _ = libfx.sync.create_mcp_adapter(client)
        with libfx.sync.create_agent(model=model, tools=tools, durability=libfx.memory()) as agent:
            assert agent.prompt("Go.").result.text == "Done."
    assert model.requests[-1].messages[-1].text == "echo: hi" and not is_running(*heard(tmp_path / "log"))
