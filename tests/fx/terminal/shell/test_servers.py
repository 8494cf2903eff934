"""MCP servers in the shell, on a real pseudo-terminal."""

import json

from support import mcp_server
from support.fx import call, tool_results
from support.shell import ENTER, ESC, Shell


def test_a_projects_server_is_asked_about_and_then_asks_the_user_itself(fx):
    def write(*quirks):
        toy = {"command": [*mcp_server.COMMAND, *quirks], "env": {"MCP_LOG": str(log)}}
        (fx.work / ".mcp.json").write_text(json.dumps({"mcpServers": {"toy": toy, "odd": {"command": ["a\x1b[2Jb"]}}}))

    log = fx.home / "log"
    write()
    select, ask = call("mcp_select_tool", name="mcp_toy_ask"), call("mcp_toy_ask")
    server = fx.model([select, ask, ask, "Done."])
    with Shell(fx, "--yolo", columns=160) as shell:
        shell.wait_for("MCP server toy is not approved yet\nA program runs as you")
        assert "mcp_server.py" in shell.text
        shell.type(ENTER)
        shell.wait_for("a\\x1b[2Jb")
        shell.type("3")
        shell.until(lambda: shell.status.endswith("MCP: toy unapproved"))
        write("noisy")
        shell.send("/mcp reload")
        shell.wait_for("mcp_server.py noisy")
        write("2025-06-18")  # What is approved is what was shown.
        shell.type("2")
        shell.wait_for("MCP server toy has changed since you approved it")
        shell.wait_for("mcp_server.py 2025-06-18")
        assert not log.exists()
        shell.send("/mcp reload\r/mcp trust approve toy")  # A command answers the question too.
        shell.until(lambda: shell.status == "yolo · mock" and shell.text.count("Approved toy.") == 2)
        shell.send("Go.")
        for question, keys in [
            ("MCP server toy asks: Who are you?", "1"),
            ("age (1 of 3)", "old" + ENTER),
            ("sure (2 of 3)", "1"),
            ("It will be Oslo", "1"),
            ("age (give a whole number)", "7" + ENTER),
            ("MCP server toy asks", ESC),
        ]:
            shell.wait_for(question)
            shell.type(keys)
        shell.wait_for("Done.")
        assert shell.quit() == 0
    accepted, cancelled = tool_results(server.requests[-1])[1:]
    assert '{"action": "accept", "content": {"age": 7, "city": "Oslo", "sure": true}}' in accepted
    assert '{"action": "cancel"}' in cancelled
    assert {each["name"]: each["state"] for each in fx.json("mcp", "list")["servers"]} == {
        "toy": "idle",
        "odd": "rejected",
    }
