import json
import os
from base64 import b64encode

from hypothesis import given
from hypothesis import strategies as st

import libfx
from libfx.core import records as r
from libfx.core.conversation import Conversation
from libfx.core.fold import fold
from libfx.core.salvage import salvage
from libfx.core.scribe import Scribe
from libfx.core.state import State
from support.fx import call
from support.saved import SLOW, said, sql, store, wait_for_slow_command
from support.tool_calls import patch_fx, plant

AT = 1_700_000_000_000
STEP = {
    "assistant": None,
    "tool_calls": [{"id": "c", "name": "terminal", "arguments_json": '{"command":"make"}'}],
    "tool_results": [{"tool_call_id": "c", "status": "failure", "output": {"encoding": "base64", "data": "bm//"}}],
}


def turn(prompt, reply, *steps):
    return {"kind": "assistant", "user": {"text": prompt}, "assistant": reply, "execution": {"tool_steps": steps}}


def log(*events):
    return "".join(json.dumps({"kind": kind, "timestamp_ms": AT, "payload": data}) + "\n" for kind, data in events)


def files(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def test_an_import_goes_on_where_it_was_and_is_never_charged(fx):
    state = {"created_at_ms": AT, "workspace_root": str(fx.work), "history": [turn("One", "Un", STEP)]}
    events = log(
        ("session_started", {}),
        ("history_turn_committed", {"turn": turn("Replaced", "")}),
        ("state_replacement_started", {}),
        ("state_replacement_chunk", {"base64": b64encode(json.dumps(state).encode()).decode()}),
        ("state_replacement_committed", {}),
        ("history_turn_committed", {"turn": turn("Two", "Deux", STEP)}),
        ("recovery_checkpoint_set", {"checkpoint": {"user": {"text": "Cut"}, "assistant_source": "Tr"}}),
    )
    folder = fx.profile / "sessions/old-1"
    plant(folder, {"events.jsonl": events + '{"kind": "hist', "session.json": "{}", "display.json": '{"title": "Old"}'})
    before, server = files(folder), fx.model(["Quatre"])
    assert "fx session migrate old-1" in fx.run("session", "old-1").stderr
    assert [fx.json("session", "migrate", "old-1")["status"] for _ in "12"] == ["migrated", "already_current"]
    [listed] = fx.json("sessions")["sessions"]
    assert (listed["title"], listed["history_len"], listed["updated_at_ms"]) == ("Old", 3, AT)
    assert sql(fx, "SELECT * FROM ledger") == []
    assert fx.run("ask", "--resume", "last", "Four").stdout == "Quatre\n"
    [request] = server.requests
    assert said(request, "user") == ["One", "Two", "Cut", "Four"]
    assert list(filter(None, said(request, "assistant"))) == ["Un", "Deux", "Tr"]
    assert said(request, "tool") == ["no\ufffd"] * 2
    assert files(folder) == before


def test_one_session_that_cannot_be_imported_does_not_stop_the_rest(fx):
    plant(
        fx.profile / "sessions",
        {
            "a/events.jsonl": log(("from_the_future", {})),
            "b/session.json": json.dumps({"schema_version": 2, "history": [turn("One", "Un")]}),
            "c/events.jsonl": b"\0\xff",
            "d/session.json": '{"history": [{"user": 1}]}',
            "e/session.json": '{"schema_version": 4, "history": []}',
        },
    )
    results = fx.json("session", "migrate", "--all")["sessions"]
    assert [each["status"] for each in results] == ["failed", "migrated", "failed", "failed", "failed"]
    size = (fx.profile / "sessions/b/session.json").stat().st_size
    assert (results[1]["source_schema_version"], results[1]["source_bytes"]) == (2, size)
    assert "reads up to 3" in results[4]["error"]
    assert "from_the_future" in results[0]["error"]


def test_a_session_with_a_hole_is_recovered_and_its_source_is_untouched(fx):
    server = fx.model([call("shell", command="echo ran >> runs; seq 20000"), "One.", "Two.", "Three."])
    id = fx.json("ask", "--yolo", "a")["session_id"]
    fx.run("ask", "--resume", id, "b")
    sql(fx, "UPDATE records SET body = zeroblob(20) WHERE instr(CAST(body AS TEXT), 'One.')")
    before, charged = sql(fx, "SELECT * FROM records"), sql(fx, "SELECT * FROM ledger")
    assert f"fx session recover {id}" in fx.run("session", id).stderr
    copy = fx.json("session", "recover", id)
    assert (copy["history_turns"], copy["lost_records"]) == (2, 1)
    assert (sql(fx, "SELECT * FROM records")[: len(before)], sql(fx, "SELECT * FROM ledger")) == (before, charged)
    fx.run("session", "delete", id)
    assert sql(fx, "SELECT count(*) FROM blobs") == [(1,)]
    assert fx.run("ask", "--resume", "last", "c").stdout == "Three.\n"
    first, note, *rest = said(server.requests[-1], "user")
    assert (first, rest, "were lost" in note) == ("a", ["b", "c"], True)
    assert (fx.work / "runs").read_text() == "ran\n"


@given(st.sets(st.integers(1, 30)))
def test_whatever_is_lost_the_copy_is_whole_and_keeps_the_rest(lost):
    source = Scribe("fx", None, 1)
    for n in "12":
        source.prompt(f"prompt{n}")
        source.reply(f"look{n}", [libfx.ToolCall("shell", "{}", n + each) for each in "ab"])
        for each in "ab":
            source.result(n + each, "shell", f"result{n}{each}", "succeeded")
        source.steer(f"steer{n}")
        source.reply(f"answer{n}")
        source.end("end_turn")
    entries = [r.Entry(e.position, 0, 0, r.Damaged()) if e.position in lost else e for e in source.entries]
    salvage(entries, copy := Scribe("fx", None, 1), ())
    state, conversation = State(), Conversation()
    for entry in copy.finish():
        state = fold(state, entry)
        conversation.add(entry)
    assert not (state.turn or state.queue)
    waiting = set()
    for message in conversation.messages:
        assert bool(waiting) == (message.role == "tool")
        waiting = waiting - {message.call_id} if waiting else {each.id for each in getattr(message, "calls", ())}
    text = " ".join(message.text for message in conversation.messages)
    for record in (entry.record for entry in entries):
        assert (record.content if isinstance(record, r.CallEnded) else getattr(record, "text", "")) in text


def test_an_export_holds_every_step(fx):
    fx.model([{"text": "Looking.", **call("shell", command="echo '```'")}, "Done\u2028."])
    fx.run("ask", "--yolo", "# Go")
    lines = [json.loads(line) for line in fx.run("session", "export", "last", "--format=jsonl").stdout.splitlines()]
    assert [line["type"] for line in lines] == ["session", "user", "assistant", "tool_call", "assistant", "turn_end"]
    assert (lines[3]["input"], lines[4]["text"]) == ({"command": "echo '```'"}, "Done\u2028.")
    assert [fx.run("session", "export", "last", "--output", "a.md").returncode for _ in "12"] == [0, 1]
    markdown = (fx.work / "a.md").read_text()
    assert "> # Go" in markdown and "````text\n```" in markdown


def test_delete_gives_the_space_back_and_leaves_no_trace(fx):
    (fx.work / "big").write_bytes(os.urandom(400_000))
    fx.model(["Kept.", call("shell", command="od big; rm big"), "UNWANTED"])
    kept, id = (fx.json("ask", "--yolo", "Go.")["session_id"] for _ in "12")
    assert (
        store(fx).stat().st_size > 500_000
        and sum(len(data) for data, _ in files(fx.profile / "snapshots").values()) > 400_000
    )
    assert fx.json("session", "delete", "last")["deleted"] == [id]
    left = b"".join(data for data, _ in files(fx.profile).values())
    assert len(left) < 300_000 and b"UNWANTED" not in left
    assert [each["id"] for each in fx.json("sessions")["sessions"]] == [kept]
    assert sql(fx, "SELECT sum(requests) FROM ledger") == [(3,)]


def test_a_delete_that_is_killed_leaves_no_snapshots_without_their_session(fx):
    (fx.work / "big").write_bytes(os.urandom(400_000))
    fx.model([call("shell", command="rm big"), "Done."])
    fx.run("ask", "--yolo", "Go.")
    [snapshots] = fx.profile.glob("snapshots/*/snapshots.db")
    assert snapshots.stat().st_size > 400_000
    patch_fx(
        fx,
        "import os, libfx.stores.sqlite.upkeep as upkeep; purge = upkeep.purge\n"
        "upkeep.purge = lambda *given: (purge(*given), os.kill(os.getpid(), 9))",
    )
    assert fx.run("session", "delete", "last").returncode == -9
    assert sql(fx, "SELECT count(*) FROM records") == [(0,)] and snapshots.stat().st_size < 100_000


def test_delete_takes_the_subagents_too(fx):
    def script(request):
        is_first = said(request, "user") == ["Go."] and not said(request, "tool")
        return call("subagent", action="run", task="Look.") if is_first else "Done."

    fx.model(script)
    fx.run("ask", "--yolo", "Go.")
    assert len(fx.json("session", "delete", "last")["deleted"]) == 2
    assert sql(fx, "SELECT count(*) FROM records") == [(0,)]


def test_a_running_session_is_not_deleted(fx):
    fx.model([SLOW])
    fx.start("ask", "--yolo", "Go.")
    wait_for_slow_command(fx)
    assert fx.json("session", "delete", "last")["code"] == "FX_SESSION_BUSY"
