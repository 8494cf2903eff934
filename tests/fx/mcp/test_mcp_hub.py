import asyncio
import json
import os
import time

import pytest

import libfx
from fx.agent.launch import Launch
from fx.commands.mcp import McpCommand
from fx.mcp.catalog import Catalog, save_catalog
from fx.mcp.hub import Attached
from libfx.host import deferred_among
from support.mcp_server import COMMAND


@pytest.fixture
def launch(tmp_path, monkeypatch):
    monkeypatch.setenv("FX_HOME", str(tmp_path / "profile"))
    monkeypatch.chdir(tmp_path)
    return Launch([])


async def test_resources_prompts_and_a_failed_reload(launch, tmp_path):
    hub = launch.mcp_hub()

    async def said(*words):
        return (await McpCommand(launch, hub, None).run(list(words))).text

    with pytest.raises(libfx.FxError, match="straight after the name"):
        await said("add", "toy", "-e", "KEY=1", "--", *COMMAND)
    with pytest.raises(libfx.FxError, match="cannot name a server"):
        await said("add", "", *COMMAND)
    await said("add", "toy", *COMMAND)
    assert await said("resource", "list", "toy") == "toy://notes"
    assert await said("resource", "templates", "toy") == "toy://users/{id}"
    assert "milk" in await said("resource", "read", "toy", "toy://notes")
    assert await said("resource", "complete", "toy", "toy://users/{id}", "id", "a") == "ada"
    assert await said("prompt", "list", "toy") == "greet <who>"
    assert await said("prompt", "get", "toy", "greet", '{"who": "Ada"}') == "user: Greet Ada"
    assert await said("prompt", "complete", "toy", "greet", "who", "A") == "Ada"
    assert "ready" in await said("reload")
    (tmp_path / "profile/mcp.json").write_text("{")
    with pytest.raises(libfx.FxError, match="run on as before"):
        await said("reload")
    assert "ready" in await said("list")
    await hub.close()


async def test_an_attached_server_is_loaded_at_once_and_asks_the_user(launch):
    answers, asked = iter(["Go on", "seven", "Yes", "Leave it out", "7"]), []

    async def inquire(questions):
        asked.append(questions[0].question)
        return [next(answers) for _ in questions]

    hub, root = launch.mcp_hub(inquirer=inquire), launch.workspace.root
    hub.attach([Attached(libfx.McpServer("my toy", COMMAND))])
    await (roster := hub.roster(root)).prepare(asyncio.Event())
    assert not deferred_among([roster.tools()["mcp_my-toy_echo"]])
    assert hub.identify("mcp_my-toy_echo") == ("my-toy", "echo", "Echo")
    result = await roster.members["my-toy"].client.call_tool("ask", {})
    assert json.loads(result["content"][0]["text"])["content"] == {"age": 7, "sure": True, "city": "Oslo"}
    assert asked[:3] == ["MCP server my-toy asks: Who are you?", "age", "age (give a whole number)"]
    await hub.close()


async def test_an_attached_server_that_never_answers_holds_up_one_turn_at_most(launch, monkeypatch):
    monkeypatch.setattr("fx.mcp.member.PATIENCE_SECONDS", 0.01)
    hub = launch.mcp_hub()
    hub.attach([Attached(libfx.McpServer("mute", ["sleep", "600"], startup_timeout=600))])
    await (roster := hub.roster(launch.workspace.root)).prepare(asyncio.Event())
    monkeypatch.setattr("fx.mcp.member.PATIENCE_SECONDS", 600)
    await roster.prepare(asyncio.Event())
    assert roster.summary() == "mute (not started)"
    await hub.close()


def test_saving_a_catalog_removes_those_unused_for_a_month(launch, tmp_path):
    (folder := tmp_path / "profile/mcp-catalogs").mkdir(parents=True)
    for name, days in {"recent": 29, "old": 31}.items():
        (folder / name).touch()
        os.utime(folder / name, (time.time() - days * 86_400,) * 2)
    save_catalog(str(folder / "new"), Catalog([], "", time.time()))
    assert sorted(os.listdir(folder)) == ["new", "recent"]
