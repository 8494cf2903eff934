import json
import shlex
import signal

import pytest

from support.fx import call, error_of, is_running
from support.mcp_server import COMMAND, heard
from support.slash import Slash
from support.waiting import wait_until


def configure(fx, path=None, *quirks, **more):
    """The toy server, as it would be pasted. Returns its log."""
    log = fx.home / "log"
    toy = {"command": COMMAND[0], "args": [*COMMAND[1:], *quirks], "env": {"MCP_LOG": str(log)}}
    fx.profile.mkdir(exist_ok=True)
    (path or fx.profile / "mcp.json").write_text(json.dumps({"mcpServers": {"toy": toy} | more}))
    return log


def offered(request):
    return {tool["function"]["name"]: tool["function"]["description"] for tool in request.json["tools"]}


def test_tools_are_found_loaded_and_called_and_then_known_without_a_start(fx):
    log = configure(fx, bad={"command": ["sh", "-c", "echo no licence >&2; exit 2"]})
    found, echoed, failure, _, grown = fx.results(
        call("capability_search", query="repeat a bad message"),
        call("mcp_toy_echo", message="hi"),
        call("capability_search", query="x", server="bad"),
        call("mcp_toy_grow"),
        call("mcp_select_tool", name="mcp_toy_grown"),
    )
    first, second, *_, last = map(offered, fx.server.requests)
    assert [name for name in first if name.startswith("mcp_")] == ["mcp_select_tool"]
    assert "toy (not started), bad (not started)" in first["mcp_select_tool"]
    assert "toy (13 tools), bad (unavailable)" in second["mcp_select_tool"]
    assert "mcp_toy_echo" in second and "mcp_toy_grow" not in second and "mcp_toy_grown" in last
    assert "Echo before you refund." in found and "licence" not in found
    assert (echoed, error_of(failure)["type"]) == ("echo: hi", "unavailable")
    assert "exited with code 2 before it answered initialize; stderr: no licence" in failure
    assert grown.startswith("You can now call mcp_toy_grown.")
    assert not any(map(is_running, heard(log)))

    # The gate stops this call, so there is no need of the server.
    server = fx.model([call("mcp_toy_echo"), "Done."])
    assert fx.json("ask", "--ask", "Go.")["tool_calls"] == [{"name": "mcp_toy_echo", "status": "error"}]
    assert "toy (14 tools)" in offered(server.requests[0])["mcp_select_tool"]
    assert len(heard(log)) == 1
    fx.results(call("mcp_select_tool", name="mcp_toy_echo"))
    assert fx.server.requests[1].json["tools"][-1]["function"]["parameters"]["properties"].keys() == {"message"}
    assert len(heard(log)) == 1


@pytest.mark.parametrize("is_configured", [False, True])
def test_an_unused_server_is_not_imported(fx, is_configured):
    if is_configured:
        configure(fx)
    server = fx.model(["Done."])
    imports = fx.run("ask", "Go.", env=fx.env | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "pydantic" not in imports
    assert ("mcp" in imports, "mcp_" in json.dumps(server.requests[0].json["tools"])) == (is_configured,) * 2


def test_a_required_server_that_fails_stops_the_first_request(fx):
    configure(fx, db={"command": ["sh", "-c", "echo no database >&2; exit 1"], "required": True})
    server = fx.model(["Done."])
    done = fx.run("ask", "Go.")
    assert (done.returncode, server.requests) == (1, [])
    assert "MCP server db: it exited with code 1 before it answered initialize; stderr: no database." in done.stderr


def test_a_server_dies_with_fx(fx):
    log = configure(fx, None, "stubborn")
    fx.model([call("mcp_select_tool", name="mcp_toy_hang"), call("mcp_toy_hang")])
    process = fx.start("ask", "--yolo", "Go.")
    wait_until(lambda: heard(log, "tools/call"))
    process.send_signal(signal.SIGKILL)
    wait_until(lambda: not is_running(*heard(log)))


def test_a_project_starts_nothing_until_it_is_approved_and_again_once_it_changes(fx):
    def state():
        return fx.json("mcp", "list")["servers"][0]["state"]

    log = configure(fx, fx.work / ".mcp.json")
    fx.model([call("capability_search", query="echo"), "Done."])
    assert "server toy is not approved" in fx.run("ask", "--yolo", "Go.").stderr
    assert not log.exists()
    assert fx.run("mcp", "trust", "approve", "toy").stdout == "Approved toy.\n"
    fx.env["FX_API_KEY"] = "the-model-key"
    steps = call("mcp_select_tool", name="mcp_toy_env"), call("mcp_toy_env", name="FX_API_KEY")
    assert fx.results(*steps)[1] == "unset"
    configure(fx, fx.work / ".mcp.json", "noisy")
    assert state() == "changed"
    fx.run("mcp", "trust", "reject", "toy")
    assert state() == "rejected"
    fx.run("mcp", "trust", "reset")
    assert state() == "unapproved"


def test_servers_are_added_and_removed(fx):
    assert fx.run("mcp", "add", "a", "npx", "-y", "--json", "thing").returncode == 0
    assert fx.run("mcp", "add", "--transport", "http", "b", "https://example.com/mcp?key=abc").returncode == 0
    assert "must be https" in fx.run("mcp", "add", "--transport", "http", "c", "http://example.com").stderr
    saved = json.loads((fx.profile / "mcp.json").read_text())["mcp"]
    assert (list(saved), saved["a"]["command"]) == (["a", "b"], ["npx", "-y", "--json", "thing"])
    assert "url: https://example.com/mcp?***" in fx.run("mcp", "show", "b").stdout
    fx.run("mcp", "remove", "a")
    assert fx.run("mcp").stdout == "b  profile  http  idle\n"


def test_a_broken_file_is_reported_and_stops_no_turn(fx):
    fx.profile.mkdir()
    (fx.profile / "mcp.json").write_text('{"mcp": {\n"a" 1}}')
    fx.model(["Done."])
    assert "mcp.json, line 2, column 5" in fx.json("status")["mcp_config_error"]
    assert {check["name"]: check["status"] for check in fx.json("doctor")["checks"]}["mcp_config"] == "fail"
    done = fx.run("ask", "Go.")
    assert (done.stdout, done.stderr.count("mcp.json, line 2")) == ("Done.\n", 1)


def test_a_server_added_in_the_shell_serves_the_next_turn(fx):
    fx.model(["First.", call("mcp_select_tool", name="mcp_toy_echo"), "Second."])
    with Slash(fx) as shell:
        shell.ready().turn("Go.", "First.")
        shell.run(f"/mcp add toy {shlex.join(COMMAND)}", "Saved toy")
        shell.turn("Again.", "Second.")
        assert "Buy \u241b[2Jmilk" in shell.run("/mcp resource read toy toy://notes", "milk")
    assert "mcp_toy_echo" in offered(fx.server.requests[-1])
