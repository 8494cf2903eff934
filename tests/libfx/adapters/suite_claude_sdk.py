"""What is particular to the Claude Agent SDK: Claude Code's own tools, its rules and hooks, and its transcript."""

import os
from pathlib import Path

import pytest
from claude_agent_sdk import HookMatcher, PermissionResultAllow, PermissionResultDeny

import libfx
from support.frameworks.claude_sdk import options
from support.fx import is_running, together
from support.sdk import until
from support.waiting import wait_until


def calls(**inputs):
    return {"tools": [{"name": name, "arguments": input} for name, input in inputs.items()]}


def test_the_example(shop, monkeypatch):
    shop.script(shop.call("lookup", order="17"), shop.call("refund", order="17"), "It is refunded.")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", shop.server.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    assert shop.example("Refund", "17") == "Approve or deny: refund {'order': '17'}\n"
    assert shop.example("approve") == "Refunding order 17.\nIt is refunded.\n"
    assert "was lost in the post" in shop.sent()
    assert not shop.server.others


async def test_claude_codes_own_tools_are_recorded_steps_under_its_rules_and_hooks(shop):
    (note := shop.folder / "note.txt").write_text("old\n")
    hooked = []

    async def hook(input, call, context):
        hooked.append(input["tool_name"])
        return {}

    def adapter():
        own = {"tools": ["Read", "Edit", "Bash"], "allowed_tools": ["Bash(echo *)", "mcp__shop__*"], "cwd": shop.folder}
        hooks = {"PreToolUse": [HookMatcher(hooks=[hook])]}
        return libfx.adapters.claude_sdk(options(shop.server.url, shop.desk, hooks=hooks, **own))

    first = calls(Read={"file_path": str(note)}, mcp__shop__lookup={"order": "17"})
    edit = {"file_path": str(note), "old_string": "old", "new_string": "new"}
    shop.script(first, calls(Edit=edit, Bash={"command": "rm note.txt"}), "Done.")
    async with shop.session(adapter=adapter()) as session:
        asked = await until(session.prompt("Go."), "interrupt_raised")
    assert (asked.call.name, note.read_text(), shop.desk.runs) == ("Edit", "old\n", ["lookup 17"])
    async with shop.session(adapter=adapter()) as session:
        await session.resolve_interrupt(asked.id, True)
        async for event in (turn := session.prompt("Go.", message_id=asked.message_id)):
            if event.type == "interrupt_raised" and event.call.name == "Bash":
                await session.resolve_interrupt(event.id, False)
        assert (await turn.result).text == "Done."
        ended = [(m.name, m.status) for m in (await session.snapshot()).messages if m.role == "tool"]
    assert sorted(ended) == [
        ("Bash", "rejected"),
        ("Edit", "succeeded"),
        ("Read", "succeeded"),
        ("lookup", "succeeded"),
    ]
    assert (note.read_text(), len(shop.server.requests)) == ("new\n", 3)
    assert sorted(hooked) == ["Bash", "Edit", "Read", "mcp__shop__lookup"]


async def test_can_use_tool_changes_or_denies_a_call_and_a_write_that_then_raises_is_unknown(shop):
    async def judge(name, input, context):
        return PermissionResultDeny(message="Not 18.") if input["order"] == "18" else PermissionResultAllow(**changed)

    async def run(tool, order):
        raise ConnectionError(f"Order {order} got no answer.")

    changed, shop.desk._run = {"updated_input": {"order": "71"}}, run
    shop.script(together(shop.call("lookup", order="18"), shop.call("refund", order="17")), "Oh.")
    own = options(shop.server.url, shop.desk, allowed_tools=[], can_use_tool=judge)
    assert (await shop.prompt(adapter=libfx.adapters.claude_sdk(own))).text == "Oh."
    assert await shop.results() == [("lookup", "failed"), ("refund", "outcome_unknown")]
    assert ["Not 18." in shop.sent(), "Order 71 got no answer." in shop.sent()] == [True, True]


@pytest.mark.parametrize("during", ["a model call", "a command"])
def test_a_program_that_outlives_its_parent_begins_nothing(shop, during):
    began, killed, log = (shop.folder / name for name in ("began", "killed", "log"))
    children = []

    def answer(request):
        if during == "a command" and len(shop.server.requests) == 1:
            return calls(Bash={"command": "touch began; until [ -e killed ]; do sleep 0.05; done; echo first >> log"})
        began.touch()
        wait_until(killed.exists)
        return calls(Bash={"command": "echo unrecorded >> log"})

    def kill(pid, signal):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            children.extend(map(int, listing.read_text().split()))
        os.kill(pid, signal)

    log.touch()
    shop.script(answer)
    own = options(shop.server.url, shop.desk, tools=["Bash"], allowed_tools=["Bash"], cwd=shop.folder)
    shop.kill_when(began.exists, kill=kill, adapter=libfx.adapters.claude_sdk(own))
    killed.touch()
    assert children
    wait_until(lambda: not any(map(is_running, children)))
    assert (log.read_text(), len(shop.server.requests)) == ("first\n" if during == "a command" else "", 1)


async def test_a_file_that_changed_after_it_was_read_is_not_overwritten(shop):
    (note := shop.folder / "note.txt").write_text("old\n")

    def answer(request):
        if len(shop.server.requests) == 1:
            return calls(Read={"file_path": str(note)})
        if len(shop.server.requests) == 2:
            note.write_text("The user's own.\n")
            return calls(Write={"file_path": str(note), "content": "new"})
        return "Oh."

    shop.script(answer)
    own = options(shop.server.url, shop.desk, tools=["Read", "Write"], allowed_tools=["Write"], cwd=shop.folder)
    await shop.prompt(adapter=libfx.adapters.claude_sdk(own))
    assert (note.read_text(), "modified since read" in shop.sent()) == ("The user's own.\n", True)


async def test_each_request_starts_with_the_last_and_a_prompt_stays_text(shop):
    def blocks(request):
        contents = (message["content"] for message in request.json["messages"])
        parts = (
            part for each in contents for part in ([{"type": "text", "text": each}] if isinstance(each, str) else each)
        )
        return [{key: value for key, value in part.items() if key != "cache_control"} for part in parts]

    thought = {"reasoning": "Hm.", "signature": "sealed"}
    shop.script(shop.call("lookup", order="17") | thought, "Shipped.", {"text": "It is a lo", "finish": "length"})
    assert (await shop.prompt("/clear")).text == "Shipped."
    result = await shop.prompt("And then?")
    assert (result.text, result.stop_reason) == ("It is a lo", "max_output_tokens")
    first, second, third = map(blocks, shop.server.requests[:3])
    assert (second[: len(first)], third[: len(second)]) == (first, second)
    assert {"type": "text", "text": "/clear"} in first
    assert {"type": "thinking", "thinking": "Hm.", "signature": "sealed"} in third


def test_what_cannot_be_stepped_is_refused_when_it_is_defined(shop):
    refused = {
        "option resume": {"resume": "an-id"},
        "hook Stop": {"hooks": {"Stop": []}},
        "tool Agent": {"allowed_tools": ["Agent"]},
        "MCP server outside": {"mcp_servers": {"files": {"command": "files-server"}}},
    }
    for named, more in refused.items():
        with pytest.raises(libfx.FxError, match=named):
            libfx.adapters.claude_sdk(options("", shop.desk, **more))
    with pytest.raises(libfx.FxError, match="speaks anthropic-messages"):
        shop.agent(adapter=libfx.adapters.claude_sdk(), provider="openai", model="any", api_key="key")


async def test_what_each_release_stored_goes_on_with_its_reasoning(shop):
    assert {sent.count("c2lnbmVk") async for sent in shop.go_on_from_stored("anthropic-messages")} == {1}
