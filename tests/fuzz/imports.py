"""The original fx's sessions, as `fx session migrate` reads them."""

import asyncio
import json
import os
import tempfile
from base64 import b64encode
from pathlib import Path
from unittest import mock

import libfx
from fuzz.answers import PATHS, ask
from fx.agent.store import saved_sessions
from fx.commands.report import json_line
from fx.commands.sessions import list_sessions, show_session
from fx.commands.upkeep.export import export
from fx.commands.upkeep.migration import migrate
from fx.commands.upkeep.original import read_original
from fx.workspace.paths import Workspace
from libfx.api.durability import opened
from libfx.core.conversation import Conversation
from support.tool_calls import plant


def session(data):
    """It is refused, and nothing is stored. Or it is listed, shown and exported, and a model can be sent all of it.

    The first line is session.json, the second display.json, and the rest the log.
    """
    files = dict(zip(["session.json", "display.json", "events.jsonl"], data.split(b"\n", 2), strict=False))
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, FX_HOME=home):
        plant(folder := Path(home, "sessions/old"), files)
        if messages := asyncio.run(_imported(folder, Workspace(home))):
            ask(list(PATHS)[len(data) % len(PATHS)], messages, b"", [])
        assert {path.name: path.read_bytes() for path in folder.iterdir()} == files


async def _imported(folder, workspace):
    try:
        report = await migrate("old", workspace, allow_large=False)
    except libfx.FxError as error:
        assert error.code == "InvalidSessionFormat" and not (await list_sessions(None, 1, None)).data["count"]
        return None
    conversation, waiting = Conversation(), set()
    async with opened(saved_sessions()) as store:
        listed, shown = await list_sessions(None, 1, None), await show_session(workspace, "old")
        for each in report, listed, shown, await export(workspace, "old", "markdown", None):
            assert json.loads(json_line(each.data)) and each.text.encode()
        assert not (await store.describe("old")).unfinished
        for entry in await store.read("old"):
            conversation.add(entry)
    for message in conversation.messages:  # Every call has its result, and nothing stands between them.
        assert bool(waiting) == (message.role == "tool")
        waiting = waiting - {message.call_id} if waiting else {each.id for each in getattr(message, "calls", ())}
    assert not waiting
    original, text = read_original(str(folder)), "".join(message.text for message in conversation.messages)
    turns = list(filter(None, [*original.history, original.recovery_checkpoint]))
    assert shown.data["history_len"] == len(turns)
    for turn in turns:
        steps = turn.execution.tool_steps if turn.execution else []
        said = [turn.assistant, *(step.assistant for step in steps), *(r.output for s in steps for r in s.tool_results)]
        said += [turn.user.text] if turn.user and turn.kind != "compacted_summary" else []
        assert all(each.strip() in text for each in said)
    return conversation.messages


def sessions():
    calls = [{"id": id, "name": "shell", "arguments_json": '{"command":"make"}'} for id in "ab"]
    output = {"encoding": "base64", "data": "bm//"}
    results = [{"tool_call_id": "a", "tool_name": "shell", "status": "failure", "output": output, "preview": "no"}]
    execution = {"tool_steps": [{"assistant": "Looking.", "tool_calls": calls, "tool_results": results}]}
    turn = {"kind": "assistant", "user": {"text": "One", "images": [{}]}, "assistant": "Un", "execution": execution}
    cut = {"user": {"text": "Two"}, "assistant_source": "De", "tool_call": calls[0], "tool_state": "uncertain"}
    summary = {"kind": "compacted_summary", "summary": "So far."}
    state = {"schema_version": 2, "created_at_ms": 1, "updated_at_ms": 2, "workspace_root": "/a", "history": [summary]}
    plain = [
        ("session_started", {"created_at_ms": 1}),
        ("workspace_rebound", {"workspace_root": "/b"}),
        ("history_turn_committed", {"turn": turn}),
        ("recovery_checkpoint_set", {"checkpoint": cut}),
    ]
    replaced = [
        ("state_replacement_started", {}),
        ("state_replacement_chunk", {"base64": b64encode(json.dumps(state).encode()).decode()}),
        ("state_replacement_committed", {}),
        ("recovery_checkpoint_cleared", {}),
    ]
    for manifest, log in (
        (state | {"history": [summary, turn, cut]}, []),
        ({}, plain),
        ({"schema_version": 3}, replaced),
    ):
        events = [{"kind": kind, "timestamp_ms": 1_700_000_000_000, "payload": payload} for kind, payload in log]
        yield "\n".join(map(json.dumps, [manifest, {"title": "Old"}, *events])).encode()
