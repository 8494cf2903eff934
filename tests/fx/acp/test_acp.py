"""Most of these share one `fx acp`, since it takes seconds to start."""

import asyncio
import base64
import contextlib
import json
import os
import signal
import stat
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import libfx
from fx import __version__
from fx.agent.store import AGENT
from model_server import ModelServer
from support.editor import Editor, Refused, Scripts, meta, pick, text
from support.fx import ROOMY, Fx, call, error_of, is_running, together, tool_results
from support.mcp_remote import Remote
from support.mcp_server import COMMAND, LONG, PIXEL, heard
from support.sandboxes import require_sandbox
from support.slash import Slash
from support.waiting import PATIENCE, wait_until

CAN = {"fs": {"readTextFile": True, "writeTextFile": True}, "elicitation": {"form": {}}}
ASKS = "session/request_permission"
PIECES = b'{"jsonrpc":"2.0"', b',"id":', b',"method":', b',"error":', b',"result":', b"{}", b"1", b'"\xff"', b"[", b"}"
FANCY = {
    "context_window": 5000000,
    "efforts": ["low", "high"],
    "prices": {"input": 1, "output": 2},
}


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        fx = Fx(tmp_path_factory.mktemp("acp"), lambda *a, **k: stack.enter_context(ModelServer(*a, **k)))
        stack.callback(fx.close)
        pages = {"/second/v1/models": {"data": [{"id": "fancy", "additional_speed_tiers": ["fast"]}]}}
        server = fx.model(scripts := Scripts(), models=["mock", "other", "gpt-5"], pages=pages)
        fx.env |= ROOMY
        second = {
            "protocol": "openai-chat-completions",
            "base_url": f"{server.url}/second/v1",
            "auth": {"type": "none"},
        }
        fx.settings(
            {"providers": {"second": second | {"model_metadata": {"fancy": FANCY}}}, "models": {"second": "fancy"}}
        )
        editor = Editor(fx, "--yolo", "--log-file", str(fx.home / "acp.log"), scripts=scripts)
        with pytest.raises(Refused, match="-32600 Send initialize first"):
            editor.call("session/new", cwd="/", mcpServers=[])
        editor.introduction = editor.initialize(CAN)
        yield editor
        assert editor.leave() == 0


@pytest.fixture
def work(tmp_path):
    (folder := tmp_path.resolve() / "project").mkdir()
    return folder


def told(request, role="user"):
    return [message["content"] for message in request.json["messages"] if message["role"] == role]


def shown(call):
    return "".join(each["content"]["text"] for each in call["content"] if each["type"] == "content")


def recoveries(thread):
    metas = (update.get("_meta") for update in thread.updates("session_info_update"))
    return [each["fx"]["modelResponseRecovery"] for each in metas if each]


def test_it_introduces_itself_once_and_a_session_before_its_commands(editor, work):
    assert editor.introduction["agentInfo"] == {"name": "fx", "title": "fx", "version": __version__}
    assert editor.introduction["agentCapabilities"]["_meta"] == {"fx": {"steering": True}}
    with pytest.raises(Refused, match="only once"):
        editor.initialize()
    thread = editor.open(work)
    [update] = wait_until(thread.updates)
    reply, after = editor.messages[thread.since :]
    assert "result" in reply and after["params"]["update"] == update
    names = {command["name"] for command in update["availableCommands"]}
    assert names >= {"compact", "status", "mcp", "undo", "plan"} and not names & {"quit", "settings", "model"}
    manual = (Path(__file__).parents[3] / "docs/acp.md").read_text()
    assert [name for name in names if f"`/{name}`" not in manual] == []
    assert [each["sessionId"] for each in editor.call("session/list", cwd=str(work))["sessions"]] == [thread.id]
    assert thread.call("session/close") == {}
    assert editor.call("session/list", cwd=str(work))["sessions"] == []
    with pytest.raises(Refused, match=r"-32002 .* is not open"):
        thread.prompt("Go.")
    with pytest.raises(Refused, match="-32002 There is no session"):
        editor.open(work, method="session/load", sessionId=thread.id)


def test_a_turn_shows_thoughts_calls_diffs_a_plan_and_usage_and_a_load_shows_the_same(editor, work):
    (work / "a.py").write_text("".join(f"line {number}\n" for number in range(1, 21)))
    (work / "AGENTS.md").write_text("Rule of this folder.")
    first = together(
        call("read_file", path="a.py", start_line=3),
        call("edit_file", path="a.py", old_string="line 10\n", new_string="ten\n"),
        call("write_file", path="new/b.txt", content="b" * 9000),
        call("shell", command="echo '```![x](y)'; exit 3"),
        call("read_file", path="none"),
        call("write_todos", todos=[{"content": "Fix it", "status": "completed"}]),
        call("capability_search", query="install"),
    )
    last = {"text": ["All ", "done.\u2028"], "usage": [700, 30]}
    thread = editor.open(work, first | {"reasoning": "Hmm.", "text": "Looking."}, last)
    link = {"type": "resource_link", "name": "a b", "uri": "file:///x/a%20b.py"}
    embedded = {"type": "resource", "resource": {"uri": "file:///x/c.py", "text": "unsaved c"}}
    image = {"type": "image", "mimeType": "image/png", "data": PIXEL}
    assert thread.answer("Fix ", link, " as in ", embedded, image) == "Looking.All done."
    body = thread.requests[0].body.decode()
    assert all(part in body for part in ("Fix `/x/a b.py` as in `/x/c.py`", "unsaved c", PIXEL, "Rule of this folder."))
    assert thread.said("agent_thought_chunk") == "Hmm."
    read, edit, write, run, missing, _, search = calls = thread.calls()
    assert [each["kind"] for each in calls] == ["read", "edit", "edit", "execute", "read", "think", "search"]
    assert [each["status"] == "failed" for each in calls] == [False, False, False, True, True, False, False]
    assert (read["title"], read["locations"]) == ("Read a.py", [{"path": str(work / "a.py"), "line": 3}])
    sides = [f"line 8\nline 9\n{line}\nline 11\nline 12\n" for line in ("line 10", "ten")]
    assert edit["content"] == [{"type": "diff", "path": str(work / "a.py"), "oldText": sides[0], "newText": sides[1]}]
    assert edit["locations"] == [{"path": str(work / "a.py"), "line": 10}]
    assert (write["content"][0]["oldText"], write["content"][0]["newText"]) == (None, "b" * 9000)
    assert shown(run).startswith("````\n```![x](y)") and "Cannot read none" in shown(missing)
    assert [each["_meta"]["fx"]["toolCall"]["internal"] for each in (read, search)] == [False, True]
    statuses = [each.get("status") for each in thread.updates() if each.get("toolCallId") == edit["toolCallId"]]
    assert statuses == ["pending", "in_progress", "completed"]
    assert thread.updates("plan")[0]["entries"] == [{"content": "Fix it", "status": "completed", "priority": "medium"}]
    assert thread.updates("usage_update")[-1] == {"sessionUpdate": "usage_update", "used": 730, "size": 10**6}
    [listed] = editor.call("session/list", cwd=str(work))["sessions"]
    assert thread.updates("session_info_update")[-1]["title"] == listed["title"] == "Fix `/x/a b.py` as in `/x/c.py`"

    again = editor.open(work, method="session/load", sessionId=thread.id)
    wait_until(lambda: again.updates("usage_update"))
    assert again.calls() == calls and again.updates("plan") == thread.updates("plan")[:1]
    assert [each["content"]["text"] for each in again.updates("agent_message_chunk")] == ["Looking.", "All done.\u2028"]
    assert [each["content"] for each in again.updates("user_message_chunk")] == [text(listed["title"]), embedded, image]
    kinds = [
        it["params"]["update"]["sessionUpdate"] if "params" in it else "reply" for it in editor.messages[again.since :]
    ]
    assert kinds[-5:] == [
        "agent_message_chunk",
        "reply",
        "available_commands_update",
        "session_info_update",
        "usage_update",
    ]
    quiet = editor.open(work, "Still here.", method="session/resume", sessionId=thread.id)
    assert quiet.answer("More.") == "Still here." == quiet.said() and not quiet.calls()
    assert "Looking." in told(quiet.requests[-1], "assistant")


def test_approvals_show_what_is_at_stake_and_only_an_offered_answer_allows(editor, work):
    long = "touch ran #" + "x" * 300
    steps = [call("write_file", path=name, content="new\n") for name in "abcdef"]
    thread = editor.open(work, call("shell", command=long), *steps, "Done.")
    thread.call("session/set_mode", modeId="ask")
    answers = [
        *map(pick, ["reject_once", "allow_network"]),
        lambda _: {"outcome": {"outcome": "cancelled"}},
        lambda _: [],
    ]
    answers += map(pick, ["allow_once", "allow_always"])
    thread.handlers[ASKS] = lambda params: answers.pop(0)(params)
    assert thread.answer("Go.") == "Done."
    assert sorted(os.listdir(work)) == ["d", "e", "f"] and not answers
    run, write, *_ = (each["params"] for each in thread.sent(ASKS))
    assert long in shown(run["toolCall"])
    assert [(it["optionId"], it["kind"]) for it in write["options"]] == [
        (it, it) for it in ("allow_once", "allow_always", "reject_once")
    ]
    assert write["toolCall"]["content"][0] == {
        "type": "diff",
        "path": str(work / "a"),
        "oldText": None,
        "newText": "new\n",
    }
    mentions = [it["method"] for it in editor.messages[thread.since :] if run["toolCall"]["toolCallId"] in str(it)]
    assert mentions[:2] == ["session/update", ASKS]


def test_sessions_run_at_once_and_a_cancel_ends_one_with_its_open_question(editor, work, tmp_path):
    waiting = editor.open(work, call("write_file", path="a", content="a"), "Next.")
    waiting.call("session/set_config_option", configId="mode", value="ask")
    waiting.handlers[ASKS] = lambda _: None
    turn = waiting.start("Go.")
    [question] = wait_until(lambda: waiting.sent(ASKS))
    with pytest.raises(Refused, match="-32600 A turn is running"):
        waiting.prompt("Another.")
    other = editor.open(tmp_path.resolve(), call("write_file", path="b", content="b"), "Free.")
    other.call("session/set_mode", modeId="ask")
    other.handlers[ASKS] = pick("allow_once")
    assert other.answer("Go.") == "Free." and (tmp_path / "b").exists()
    steer = waiting.start("Never read.", steer=True)
    waiting.cancel()
    after = waiting.start("After.")
    assert turn.result(PATIENCE) == {"stopReason": "cancelled"}
    assert steer.result(PATIENCE) == {"stopReason": "cancelled"} | meta(steering="dropped")
    assert after.result(PATIENCE) == {"stopReason": "end_turn"}
    waiting.until_given_up(question)
    assert [each["status"] for each in waiting.calls()] == ["failed"] and not os.listdir(work)
    assert b"Never read." not in waiting.requests[-1].body

    editor.scripts.steps[str(work)] = [{"text": ["Slow", "ly"], "stall": 2}]
    turn = waiting.start("Go on.")
    wait_until(lambda: waiting.said().endswith("Slow"))
    editor.write({"method": "$/cancel_request", "params": {"requestId": turn.id}})
    assert turn.exception(PATIENCE).code == -32800
    assert waiting.answer("/version") == f"fx {__version__}"
    editor.scripts.steps[str(work)] = [{"text": "Never.", "stall": 1}]
    at_once = waiting.start("Go.")
    waiting.cancel()
    assert at_once.result(PATIENCE) == {"stopReason": "cancelled"}


def test_a_steer_joins_the_turn_or_fails_if_that_ends_without_it(editor, work):
    go_on, fail = threading.Event(), threading.Event()
    thread = editor.open(work, {"text": "First.", "hold": (2, go_on)}, "Steered.")
    turn = thread.start("Go.", steer=True)
    wait_until(thread.said)
    steer = thread.start("Use tabs.", steer=True)
    with pytest.raises(Refused, match="-32602 A steer cannot hold an image"):
        thread.prompt({"type": "image", "mimeType": "image/png", "data": PIXEL}, steer=True)
    thread.editor.call("session/list")  # It goes through the store, behind the steer.
    go_on.set()
    assert steer.result(PATIENCE) == {"stopReason": "end_turn"} | meta(steering="absorbed")
    assert turn.result(PATIENCE) == {"stopReason": "end_turn"} and told(thread.requests[1])[-1].endswith("Use tabs.")
    [echo] = thread.updates("user_message_chunk")
    assert (echo["content"], echo["_meta"]["fx"]) == (text("Use tabs."), {"steering": {"requestId": steer.id}})

    thread = editor.open(work, "Fresh.", method="session/load", sessionId=thread.id)
    assert thread.updates("user_message_chunk")[1]["_meta"]["fx"] == {"steering": {"requestId": None}}

    def refuse(_):
        wait_until(fail.is_set)
        return {"status": 400, "text": "no good"}

    editor.scripts.steps[str(work)].insert(0, refuse)
    turn = thread.start("Again.")
    wait_until(lambda: len(thread.requests) == 3)
    late = thread.start("Too late.", steer=True)
    thread.editor.call("session/list")
    fail.set()
    assert "no good" in turn.exception(PATIENCE).message and "before it read this" in late.exception(PATIENCE).message
    assert thread.answer("Next.") == "Fresh." and b"Too late." not in thread.requests[-1].body


def test_stop_reasons_retries_and_recovery(editor, work):
    thread = editor.open(
        work,
        {"text": "No.", "finish": "content_filter"},
        {"text": "Long", "finish": "length"},
        {"status": 429, "headers": {"retry-after": "0"}},
        "Back.",
        {"status": 401},
        "Recovered.",
    )
    with pytest.raises(Refused, match="no unfinished turn"):
        thread.prompt(continueRecovery=True)
    assert [thread.prompt("Go."), thread.prompt("Go.")] == ["refusal", "max_tokens"]
    assert thread.answer("Go.") == "Back."
    with pytest.raises(Refused, match="-32000"):
        thread.prompt("Go.")
    retrying, recovered, paused = recoveries(thread)
    assert retrying.keys() >= {"kind", "action", "requiredAction", "attemptLimit", "delaySeconds", "message"}
    assert (
        retrying.items()
        >= {"state": "retrying", "cause": "FX_MODEL_RATE_LIMITED", "attempt": 2, "durable": True}.items()
    )
    assert (recovered["state"], paused["state"], paused["requiredAction"]) == (
        "recovered",
        "paused",
        "continue_recovery",
    )
    assert thread.answer(continueRecovery=True) == "Recovered."


def test_options_belong_to_one_session_and_reach_its_next_request(editor, work):
    def change(id, value):
        options = thread.call("session/set_config_option", configId=id, value=value)["configOptions"]
        return {option["id"]: option["currentValue"] for option in options}

    thread = editor.open(work, "One.", {"text": "Two.", "usage": [1000000, 0]}, "Three.")
    provider, model, mode = thread.reply["configOptions"]
    assert [each["value"] for each in model["options"]] == ["gpt-5", "mock", "other"]
    assert {"second", "anthropic", provider["currentValue"]} <= {each["value"] for each in provider["options"]}
    assert [it["_meta"]["fx"]["permissionMode"] for it in mode["options"]] == ["auto", "ask", "yolo"]
    assert thread.reply["modes"]["currentModeId"] == mode["currentValue"] == "full-access"
    thread.call("session/set_mode", modeId="code")
    assert thread.updates("current_mode_update")[-1]["currentModeId"] == change("model", "other")["mode"] == "auto"
    thread.prompt("Go.")
    assert change("provider", "second").items() >= {"model": "fancy", "effort": "auto", "fast": "false"}.items()
    change("effort", "high")
    assert change("fast", "true").items() >= {"effort": "high", "fast": "true"}.items()
    thread.prompt("Go.")
    assert thread.updates("usage_update")[-1]["size"] == 5000000
    assert "effort" not in change("provider", provider["currentValue"])
    for id, value, why in [
        ("effort", "high", "no option"),
        ("model", "x", "no model"),
        ("provider", "openai", "API key"),
        ("mode", "x", "no mode"),
    ]:
        with pytest.raises(Refused, match=f"-32602 .*{why}"):
            change(id, value)
    thread.prompt("Go.")
    asked = [(it.path.split("/")[1], it.json["model"], it.json.get("reasoning_effort")) for it in thread.requests]
    assert asked == [("v1", "other", None), ("second", "fancy", "high"), ("v1", "other", None)]
    priced = editor.open(work, {"text": "Paid.", "usage": [1000000, 0]})
    assert priced.reply["configOptions"] == [provider, model, mode]
    priced.call("session/set_config_option", configId="provider", value="second")
    priced.prompt("Go.")
    assert priced.updates("usage_update")[-1]["cost"] == {"amount": 1, "currency": "USD"}


def test_a_system_prompt_follows_the_rest_and_is_kept(editor, work):
    blocks, before = [text("Be a pirate."), text("Say arr.")], editor.call("session/list")
    for bad in (
        [],
        "words",
        [text("")],
        [text("a\0")],
        [text("x" * 65537)],
        [{"type": "image"}],
        {"mode": "override", "content": blocks},
    ):
        with pytest.raises(Refused, match="-32602"):
            editor.open(work, systemPrompt=bad)
    with pytest.raises(Refused, match="append"):
        editor.open(work, systemPrompt=blocks, systemPromptMode="replace")
    assert editor.call("session/list") == before
    for form in (
        {"systemPrompt": blocks},
        {"systemPrompt": {"mode": "append", "content": blocks}},
        meta(systemPrompt=blocks),
    ):
        (thread := editor.open(work, **form)).call("session/close")
        editor.open(work, "Arr.", method="session/resume", sessionId=thread.id).prompt("Go.")
        [system] = told(thread.requests[-1], "system")
        assert system.startswith("You are fx") and system.endswith("\n\nBe a pirate.\n\nSay arr.")
        assert "read in a terminal" in system


def test_file_tools_see_unsaved_buffers_and_write_through_the_editor(editor, work, tmp_path):
    (link := tmp_path / "link").symlink_to(work)
    for name, data in {
        "a.txt": b"saved\n",
        "old.txt": b"caf\xe9\n",
        "huge": b"x",
        "locked": b"x",
        "../out": b"out",
    }.items():
        (work / name).write_bytes(data)
    buffers = {str(link / "a.txt"): "unsaved\nline\n", str(link / "huge"): "x" * (9 << 20)}

    def read(params):
        if params["path"] not in buffers:
            raise Refused(-32603, "Not yours") if params["path"].endswith("locked") else Refused(-32002, "Not found")
        return {"content": buffers[params["path"]]}

    def write(params):
        if params["path"].endswith("no"):
            raise Refused(-32603, "Read-only")
        buffers[params["path"]] = params["content"]
        return {}

    thread = editor.open(link)
    editor.scripts.steps[str(work)] = [
        call("read_file", path="a.txt"),
        call("edit_file", path="a.txt", old_string="line", new_string="edited"),
        call("write_file", path="d/new.txt", content="new"),
        call("edit_file", path="old.txt", old_string="caf", new_string="th"),
        *(call("read_file", path=path) for path in ("../out", "huge", "locked")),
        call("write_file", path="no", content="x"),
        "Done.",
    ]
    thread.handlers = {"fs/read_text_file": read, "fs/write_text_file": write}
    thread.prompt("Go.")
    seen, _, _, _, outside, *failures = tool_results(editor.scripts.requests[str(work)][-1])
    assert (seen, outside) == ("1\tunsaved\n2\tline", "1\tout")
    assert (buffers[str(link / "a.txt")], buffers[str(link / "d/new.txt")]) == ("unsaved\nedited\n", "new")
    assert ((work / "a.txt").read_text(), (work / "old.txt").read_bytes()) == ("saved\n", b"th\xe9\n")
    for failure, why in zip(failures, ["larger than 8 mib", "not yours", "read-only"], strict=True):
        assert why in error_of(failure)["message"]


def test_the_model_asks_in_a_form_and_a_subagent_asks_for_leave(editor, work):
    questions = [{"question": "Which?", "options": [{"label": "Red"}, {"label": "Blue"}]}, {"question": "Why?"}]
    delegate = call("subagent", action="run", task="Write a.")
    steps = call("write_file", path="a", content="a"), "Written.", "Done."
    thread = editor.open(work, call("ask_user_question", questions=questions), delegate, *steps)
    thread.call("session/set_mode", modeId="ask")
    thread.handlers["elicitation/create"] = lambda _: {
        "action": "accept",
        "content": {"answer0": "Blue", "answer1": "Sky"},
    }
    thread.handlers[ASKS] = pick("allow_once")
    thread.prompt("Go.")
    assert tool_results(thread.requests[1]) == ["Which?\nAnswer: Blue\n\nWhy?\nAnswer: Sky"]
    assert thread.sent(ASKS)[-1]["params"]["toolCall"]["title"].endswith(": Write a") and (work / "a").exists()
    assert {each["status"] for each in thread.calls()} == {"completed"}


def test_slash_commands(editor, work):
    plan = call("write_todos", todos=[{"content": "Write a"}])
    done = call("write_todos", todos=[{"content": "Write a", "status": "completed"}])
    thread = editor.open(work, plan, "Planned.", call("write_file", path="a", content="one\n"), done, "Done.", "Fine.")
    thread.handlers[ASKS] = pick("yes")
    assert thread.answer("/compact") == "There is nothing to compact yet."
    assert thread.answer("/plan Write a file") == "Planned.Done." and (work / "a").exists()
    assert "+one" in thread.answer("/diff")
    assert "Took the files" in thread.answer("/undo") and not (work / "a").exists()
    thread.answer("/redo")
    assert (work / "a").exists()
    assert str(work) in thread.answer("/status") and "/compact" in thread.answer("/help")
    assert "this session" in thread.answer("/cost") and "of 5,000,000" in thread.answer("/budget tokens 5m")
    thread.answer("/permissions ask")
    assert thread.updates("current_mode_update")[-1]["currentModeId"] == "ask"
    thread.answer("/rename Mine")
    assert thread.updates("session_info_update")[-1]["title"] == "Mine"
    assert "Use: /sandbox" in thread.answer("/sandbox wrong") and "only in the terminal" in thread.answer("/settings")
    assert "a.md" in thread.answer("/export a.md") and "Write a file" in (work / "a.md").read_text()
    thread.answer("/skills create tidy")
    assert "tidy" in thread.answer("/skills") and "tidy" in thread.answer("/skills remove tidy")
    shared = {"allowlist": "no rules", "background": "No command", "connectors": "no connectors", "credits": "API key"}
    for line, part in (
        shared | {"shell reload": "now run with", "stats": "tool calls", "workspace": "primary"}
    ).items():
        assert part in thread.answer(f"/{line}")
    assert "was reset" in thread.answer("/reset")
    assert thread.answer("/etc is a folder") == "Fine." and "Write a file" not in thread.requests[-1].body.decode()


def toy(name, log, *quirks, **fx):
    variables = [{"name": "MCP_LOG", "value": str(log)}]
    return {"name": name, "command": COMMAND[0], "args": [*COMMAND[1:], *quirks], "env": variables} | meta(**fx)


def offered(request):
    return {tool["function"]["name"] for tool in request.json["tools"]}


def test_an_editors_servers_belong_to_their_session(editor, work, tmp_path):
    log = tmp_path / "log"
    own = {name: {"command": [*COMMAND]} for name in ("toy", "mine")}
    (editor.fx.profile / "mcp.json").write_text(json.dumps({"mcp": own}))
    (work / ".mcp.json").write_text(json.dumps({"mcpServers": {"theirs": {"command": "false"}}}))
    servers = [toy("toy", log), toy("lazy", log, alwaysLoaded=False), {"name": "gone", "command": "/no/such/program"}]
    steps = (
        call("mcp_toy_echo", message="hi"),
        call("mcp_select_tool", name="mcp_lazy_lookup"),
        call("mcp_lazy_echo", message="x"),
    )
    thread = editor.open(
        work, *steps, call("mcp_toy_die"), call("mcp_toy_env", name="PATH"), "Done.", mcpServers=servers
    )
    assert not heard(log) and "theirs is not approved" in thread.answer("Go.")
    assert "mcp_toy_echo" in (tools := offered(thread.requests[0])) and "mcp_lazy_echo" not in tools
    assert b"gone (unavailable)" in thread.requests[0].body and b"mine (" not in thread.requests[0].body
    assert [each["status"] for each in thread.calls()] == ["completed"] * 3 + ["failed", "completed"]
    assert tool_results(thread.requests[-1])[-1] == os.defpath
    echo = thread.calls()[0]
    assert (echo["title"], echo["_meta"]["fx"]["toolCall"]["mcp"]) == ("Echo", {"server": "toy", "tool": "echo"})
    assert "lazy" in thread.answer("/mcp") and "from the editor" in thread.answer("/mcp show lazy")
    assert all("the editor's server" in thread.answer(f"/mcp {verb} lazy") for verb in ("remove", "login"))
    assert "acp_profile_servers" in thread.answer("/mcp add more true")
    thread.call("session/close")
    assert len(heard(log)) >= 3 and not any(map(is_running, heard(log)))

    def listed(**more):
        again = editor.open(work, method="session/load", sessionId=thread.id, mcpServers=servers[:1], **more)
        assert again.calls()[0] == echo
        return [row.split()[:2] for row in again.answer("/mcp").split("\n") if row.startswith(("toy", "mine"))]

    both, settings = [["toy", "client"], ["mine", "profile"]], (editor.fx.profile / "settings.json").read_text()
    assert listed(**meta(profileMcpServers=True)) == both
    editor.fx.settings(json.loads(settings) | {"acp_profile_servers": True})
    assert (listed(), listed(**meta(profileMcpServers=False))) == (both, both[:1])
    editor.fx.settings(settings)
    (editor.fx.profile / "mcp.json").unlink()
    for bad in ([{"name": "a"}], "a"):
        with pytest.raises(Refused, match="-32602"):
            editor.open(work, mcpServers=bad)


def test_a_server_asks_in_one_form_has_long_names_and_serves_a_subagent(editor, work, tmp_path):
    def longest(request):
        return together(*map(call, sorted(name for name in offered(request) if len(name) == 64)))

    delegate = call("subagent", action="run", task="Echo."), call("mcp_toy_echo", message="below"), "Echoed."
    thread = editor.open(
        work, call("mcp_toy_ask"), longest, *delegate, "Done.", mcpServers=[toy("toy", tmp_path / "l")]
    )
    answers = [{"answer0": "Go on"}, {"answer0": "old", "answer1": "No"}, {"answer0": "7"}]
    thread.handlers["elicitation/create"] = lambda _: {"action": "accept", "content": answers.pop(0)}
    assert thread.answer("Go.") == "Done." and not answers
    asked, *long, _ = tool_results(thread.requests[-1])
    assert json.loads(asked)["content"] == {"age": 7, "sure": False, "city": "Oslo"}
    assert sorted(long) == [f"{LONG}1: None", f"{LONG}2: None"]
    assert tool_results(thread.requests[-2]) == ["echo: below"] and len(heard(tmp_path / "l")) == 1


def test_remote_servers_get_their_headers_and_one_that_cannot_be_used_spares_the_rest(editor, work):
    with Remote() as remote:
        headers, places = [{"name": "X-Token", "value": "t-1"}], {"http": "mcp", "sse": "sse"}
        servers = [
            {"type": it, "name": it, "url": f"{remote.url}/{at}", "headers": headers} for it, at in places.items()
        ]
        unfit = [servers[0], {"name": "ws", "type": "ws"}, {"type": "http", "name": "plain", "url": "x"}]
        steps = (call(f"mcp_{kind}_echo", message=kind) for kind in places)
        thread = editor.open(work, *steps, "Done.", mcpServers=servers + unfit)
        assert thread.answer("Go.").count("is left out") == 3
        thread.call("session/close")
    assert tool_results(thread.requests[-1]) == ["echo: http", "echo: sse"]
    assert {each["x-token"] for each in remote.headers} == {"t-1"}


def test_a_patch_in_an_added_folder_a_step_limit_and_a_compaction(editor, work, tmp_path):
    (extra := tmp_path.resolve() / "extra").mkdir()
    (extra / "a").write_text("".join(f"{number}\n" for number in range(1, 21)))
    (work / ".fx.json").write_text('{"max_agent_steps": 1}')
    patch = f"*** Begin Patch\n*** Update File: {extra}/a\n@@\n-2\n+two\n@@\n-19\n+nineteen\n*** End Patch"
    thread = editor.open(work, call("apply_patch", input=patch), "Long. " * 2000, additionalDirectories=[str(extra)])
    editor.scripts.steps[None] = ["The summary."]
    for id, value in {"mode": "auto", "model": "gpt-5"}.items():
        thread.call("session/set_config_option", configId=id, value=value)
    assert thread.prompt("Go.") == "max_turn_requests" and thread.sent("fs/write_text_file")
    assert [each["newText"] for each in thread.calls()[0]["content"]] == ["1\ntwo\n3\n4\n", "17\n18\nnineteen\n20\n"]
    thread.prompt("More.")
    editor.scripts.steps[str(work)] = ["The summary."]
    assert "were summarised" in thread.answer("/compact")


def test_a_server_that_the_editor_hosts(editor, work):
    def host(params):
        assert params["serverId"] == "id-1"
        match params["method"], params.get("params", {}).get("arguments"):
            case "server/discover", _:
                result = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
            case "tools/list", _:
                result = {"tools": [{"name": "act", "title": "Act now", "inputSchema": {"type": "object"}}]}
            case _, {"outer": code}:
                raise Refused(code, "trouble")
            case _, {"reply": reply}:
                return reply
        return {"result": result | {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}}

    fine = {"result": {"resultType": "complete", "content": [text("acted")]}}
    error = {"error": {"code": -32602, "message": "not so"}}
    tries = [
        {"reply": fine},
        {"reply": error},
        {"reply": fine | error},
        {"outer": -33001},
        {"outer": -33002},
        {"reply": None},
    ]
    steps = (call("mcp_ide_act", **arguments) for arguments in tries)
    thread = editor.open(work, *steps, mcpServers=[{"type": "acp", "name": "ide", "serverId": "id-1"}])
    assert not thread.sent("mcp/message")
    thread.handlers["mcp/message"] = lambda _: None
    turn = thread.start("Go.")
    [unanswered] = wait_until(lambda: thread.sent("mcp/message"))
    thread.cancel()
    assert turn.result(PATIENCE) == {"stopReason": "cancelled"}
    thread.until_given_up(unanswered)

    thread.handlers["mcp/message"] = host
    turn = thread.start("Go.")
    [hanging] = wait_until(lambda: [it for it in thread.sent("mcp/message") if '"reply": null' in json.dumps(it)])
    thread.cancel()
    assert turn.result(PATIENCE) == {"stopReason": "cancelled"}
    thread.until_given_up(hanging)
    acted, *failures = tool_results(thread.requests[-1])
    assert "acted" in acted and thread.calls()[0]["title"] == "Act now"
    assert ["outcome_unknown" in each for each in failures] == [False, True, False, True]
    assert len({each["params"]["requestId"] for each in thread.sent("mcp/message")}) == len(thread.sent("mcp/message"))


def test_a_hosted_server_reports_progress_and_new_tools(editor, work):
    def notify(request, method, **params):
        about = {"serverId": "id-1", "requestId": request["requestId"], "method": f"notifications/{method}"}
        editor.write({"method": "mcp/message", "params": about | {"params": params}})

    def host(request):
        match request["method"]:
            case "server/discover":
                result = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {"listChanged": True}}}
            case "tools/list":
                result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]}
            case "subscriptions/listen":
                listening.append(request)
                notify(request, "subscriptions/acknowledged", notifications={"toolsListChanged": True})
                return None
            case _:
                token = request["params"]["_meta"]["progressToken"]
                notify(request, "progress", progressToken=token, progress=1, total=2, message="Half")
                names.append("grown")
                notify(listening[0], "tools/list_changed")
                result = {"content": []}
        return {"result": result | {"resultType": "complete", "ttlMs": 10**6, "cacheScope": "private"}}

    names, listening = ["grow"], []
    thread = editor.open(
        work, call("mcp_ide_grow"), "Done.", mcpServers=[{"type": "acp", "name": "ide", "serverId": "id-1"}]
    )
    thread.handlers["mcp/message"] = host
    thread.prompt("Go.")
    assert any("1/2 Half" in shown(each) for each in thread.updates("tool_call_update") if "content" in each)
    assert ["mcp_ide_grown" in offered(each) for each in thread.requests] == [False, True]
    thread.call("session/close")
    thread.until_given_up(next(it for it in thread.sent("mcp/message") if it["params"] == listening[0]))


def test_the_network_can_be_allowed_for_good(editor, work):
    require_sandbox("bubblewrap")
    thread = editor.open(work, *[call("shell", command="pwd", network=True)] * 2, "Done.")
    thread.call("session/set_mode", modeId="ask")
    answers = [pick("allow_network"), pick("allow_once")]
    thread.handlers[ASKS] = lambda params: answers.pop(0)(params)
    thread.prompt("Go.")
    assert ["allow_network" in str(each["params"]["options"]) for each in thread.sent(ASKS)] == [True, False]
    assert [each["status"] for each in thread.calls()] == ["completed"] * 2
    assert '"network"' in (editor.fx.profile / "settings.json").read_text()


async def test_sessions_are_listed_in_pages(editor, work):
    model, store = libfx.ScriptedModel(lambda _: "Done."), libfx.local(editor.fx.profile / "sessions")
    async with libfx.create_agent(name=AGENT, model=model, durability=store) as agent:
        await asyncio.gather(*(agent.session(f"s{n}", scope=str(work)).prompt("Go.").result for n in range(101)))
    first = editor.call("session/list", cwd=str(work))
    second = editor.call("session/list", cwd=str(work), cursor=first["nextCursor"])
    assert len({each["sessionId"] for each in first["sessions"] + second["sessions"]}) == 101
    assert (len(first["sessions"]), list(second)) == (100, ["sessions"])
    with pytest.raises(Refused, match="-32602"):
        editor.call("session/list", cursor="nonsense")


def test_bad_messages_get_errors_and_the_connection_lives(editor, work):
    thread = editor.open(work, "Got it.")
    wait_until(thread.updates)
    since, huge = len(editor.messages), b"x" * (8 << 20)
    lines = {
        b"not json": (None, -32700),
        b"\xff\xfe\0": (None, -32700),
        b"[" * 100000: (None, -32700),
        b'{"jsonrpc":"2.0","id":"cut","method":"x","params":{': ("cut", -32700),
        b"[]": (None, -32600),
        b"7": (None, -32600),
        b'{"id":-1,"method":"session/list"}': (-1, -32600),
        b'{"jsonrpc":"2.0","id":-2,"method":5}': (-2, -32600),
        b'{"jsonrpc":"2.0","id":[],"method":"x"}': (None, -32600),
        b'{"jsonrpc":"2.0","id":-3,"method":"x","params":{"a":"%s"}}' % huge: (-3, -32000),
        b'{"jsonrpc":"2.0","method":"x","params":{"id":1,"a":"%s"},"id":-4}' % huge: (-4, -32000),
        huge * 2: (None, -32000),
    }
    ignored = b"", b" \r", b'{"jsonrpc":"2.0","id":99999,"error":"x"}', b'{"jsonrpc":"2.0","method":"x"}'
    for line in (*lines, *ignored, b'{"jsonrpc":"2.0","method":"session/cancel","params":[]}'):
        editor.write(line)
    editor.call("session/list")
    assert [(it["id"], it["error"]["code"]) for it in editor.messages[since:-1]] == list(lines.values())
    audio, image = (
        {"type": kind, "mimeType": f"{kind}/png", "data": base64.b64encode(b"no").decode()}
        for kind in ("audio", "image")
    )
    for blocks in ([], [" "], [audio], [image], [image | {"data": "?"}], [{"type": "video"}]):
        with pytest.raises(Refused, match="-32602"):
            thread.prompt(*blocks)
    for cwd in ("relative", str(work / "none"), "/\0", 5):
        with pytest.raises(Refused, match="-32602"):
            editor.call("session/new", cwd=cwd, mcpServers=[])
    with pytest.raises(Refused, match="-32601"):
        editor.call("session/invent")
    assert thread.answer("\ud800" + "y" * 5_000_000) == "Got it."
    log = editor.fx.home / "acp.log"
    assert "session/invent" in log.read_text() and "yyyy" not in log.read_text()
    assert stat.S_IMODE(log.stat().st_mode) == 0o600


@given(st.binary(max_size=40) | st.lists(st.sampled_from(PIECES), max_size=14).map(b"".join))
def test_any_line_is_a_message_or_an_error_with_an_id_that_can_be_sent(line):
    from acp import RequestError

    from fx.acp.wire import _identify, _parse

    try:
        message = _parse(line)
        assert isinstance(message.get("method"), str) or "id" in message
    except RequestError as error:
        assert error.code in (-32700, -32600) and isinstance(_identify(line)[0], int | str | None)


def test_a_session_moves_between_the_terminal_and_the_editor(editor):
    work = editor.fx.work
    editor.scripts.steps[str(work)] = ["From the terminal."]
    with Slash(editor.fx) as shell:
        shell.ready().turn("One.", "From the terminal.")
        [id] = (each["sessionId"] for each in editor.call("session/list", cwd=str(work))["sessions"])
        thread = editor.open(work, "From the editor.", "Again.", "Last.", method="session/load", sessionId=id)
        assert (thread.said("user_message_chunk"), thread.said()) == ("One.", "From the terminal.")
        thread.prompt("Two.")
        shell.run("/new", "ew session")
        shell.run(f"/resume {id}", "From the editor.")
        shell.turn("Three.", "Again.")
    assert thread.answer("Four.") == "Last." and told(thread.requests[-1]) == ["One.", "Two.", "Three.", "Four."]
    editor.fx.run("session", "delete", id, "--yes")
    with pytest.raises(Refused, match="has been deleted"):
        thread.prompt("Five.")


def test_a_killed_fx_leaves_no_server_and_its_turn_is_finished_without_a_repeat(editor, work, tmp_path):
    (work / "dos.txt").write_bytes(b"\xef\xbb\xbfsaved\r\n")
    doomed = Editor(editor.fx, "--yolo", scripts=editor.scripts)
    doomed.initialize({"fs": {"readTextFile": True}}, **meta(terminal=False))
    edit = call("edit_file", path="dos.txt", old_string="unsaved", new_string="a\nb")
    run = call("shell", command="echo x >> count; echo $$ > pid; echo begun; exec sleep 600")
    thread = doomed.open(work, edit, run, mcpServers=[toy("toy", tmp_path / "log")])
    thread.handlers["fs/read_text_file"] = lambda _: {"content": "unsaved\n"}
    thread.start("Go.")
    wait_until(lambda: any("begun\n" in shown(each) for each in thread.calls() if "content" in each))
    assert b"read in a terminal" not in thread.requests[0].body
    assert (work / "dos.txt").read_bytes() == b"\xef\xbb\xbfa\r\nb\r\n"
    doomed.process.kill()
    assert doomed.leave() == -signal.SIGKILL
    children = [*heard(tmp_path / "log"), int((work / "pid").read_text())]
    wait_until(lambda: not any(map(is_running, children)))

    thread = editor.open(work, "Finished.", method="session/load", sessionId=thread.id)
    assert wait_until(lambda: recoveries(thread))[0]["state"] == "paused"
    assert [each["status"] for each in thread.calls()] == ["completed", "failed"]
    assert thread.answer(continueRecovery=True) == "Finished." and (work / "count").read_text() == "x\n"
    assert "begun" in shown(thread.calls()[1])


def test_with_no_model_it_says_how_to_set_one_up_and_on_leaving_it_saves_the_turn(fx, tmp_path):
    editor = Editor(fx)
    editor.initialize({"session": {"notices": {}}, "fs": "nonsense"})
    with pytest.raises(Refused, match=r"-32000 No model is set up\. Run `fx setup`"):
        editor.open(fx.work)
    server = fx.model([{"status": 500, "headers": {"retry-after": "0"}}, {"text": ["Half", "way"], "stall": 2}])
    connection = {"protocol": "openai-chat-completions", "base_url": f"{server.url}/v1", "auth": {"type": "none"}}
    fx.settings({"providers": {"mine": connection}, "model": "mock"})
    thread = editor.open(fx.work, mcpServers=[toy("toy", tmp_path / "log")])
    turn = thread.start("Go.")
    assert wait_until(thread.said) == "Half" and "500" in thread.updates("notice")[-1]["title"]
    assert editor.leave() == 0 and turn.result() == {"stopReason": "cancelled"}
    assert not any(map(is_running, heard(tmp_path / "log")))
    assert "Half" in fx.run("session", thread.id).stdout
