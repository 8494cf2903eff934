import asyncio
import json
import os

import pytest

import libfx
from support.fx import call
from support.saved import sql, store


def save(fx, prompts, *, agent="fx", scope=None):
    async def run():
        model, durability = libfx.ScriptedModel(["ok"] * len(prompts)), libfx.local(store(fx).parent)
        async with libfx.create_agent(name=agent, model=model, durability=durability) as saver:
            for prompt in prompts:
                await saver.session(prompt, scope=scope or str(fx.work)).prompt(prompt).result

    asyncio.run(run())


def ids(data):
    return [session["id"] for session in data["sessions"]]


def test_with_nothing_saved_the_list_is_empty_and_no_store_is_made(fx):
    assert fx.json("sessions") == {"kind": "sessions", "count": 0, "sessions": []}
    done = fx.run("session", "last", "--json")
    failure = json.loads(done.stdout)
    assert (done.returncode, failure["kind"], failure["code"]) == (1, "session", "NoSavedSessions")
    assert not fx.profile.exists()


def test_sessions_come_latest_first_a_page_at_a_time(fx):
    save(fx, names := [f"s{number:03}" for number in range(103)])
    first = fx.json("sessions")
    second = fx.json("sessions", "--limit", "2", "--cursor", first["next_cursor"])
    third = fx.json("sessions", "--cursor", second["next_cursor"])
    assert [(page["count"], page.get("has_more")) for page in (first, second, third)] == [
        (100, True),
        (2, True),
        (1, None),
    ]
    assert ids(first) + ids(second) + ids(third) == names[::-1]
    assert f"--cursor {first['next_cursor']}" in fx.run("sessions").stdout


def test_only_this_folders_are_listed_unless_all_are_asked_for(fx):
    save(fx, ["here"])
    save(fx, ["there"], scope="/elsewhere")
    save(fx, ["foreign"], agent="another-program", scope="tenant 7")
    assert ids(fx.json("sessions")) == ["here"]
    assert ids(fx.json("sessions", "--all")) == ["there", "here"]
    assert "[/elsewhere]" in fx.run("sessions", "--all").stdout
    assert fx.json("session", "foreign")["code"] == "SessionNotFound"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("sessions --limit 0", "UsageError"),
        ("sessions --limit 101", "UsageError"),
        ("sessions --cursor nonsense", "InvalidCursor"),
        ("session", "UsageError"),
        ("session a b", "UsageError"),
    ],
)
def test_wrong_arguments_are_refused(fx, arguments, code):
    assert fx.json(*arguments.split())["code"] == code


def test_a_session_is_shown_whole_by_its_id(fx):
    fx.model([{"text": "Looking."} | call("read_file", path="missing.txt"), "It is gone.", {"status": 401}])
    id = fx.json("ask", "Find\nit. \x1b[2J")["session_id"]
    fx.run("ask", "--resume", "last", "Again.", cwd=fx.work)
    detail = fx.json("session", "--id", id)
    first, second = detail["history"]
    assert (detail["kind"], first["kind"], second["kind"]) == ("session_detail", "assistant", "interrupted")
    assert (first["user"], first["assistant"]) == (
        {"text": "Find\nit. \x1b[2J", "images": []},
        "Looking.\n\nIt is gone.",
    )
    [read] = first["execution"]["tool_calls"]
    assert (read["name"], read["input"], read["status"]) == ("read_file", {"path": "missing.txt"}, "error")
    assert "┃ Find\n┃ it. ␛[2J\nLooking.\n● Read missing.txt (error)\nIt is gone.\n" in fx.run("session", id).stdout


def test_a_session_resumed_elsewhere_moves_there(fx):
    fx.model(["One.", call("write_file", path="a.txt", content="a"), "Two."])
    id = fx.json("ask", "First.")["session_id"]
    (other := fx.work / "other").mkdir()
    fx.run("ask", "--resume", id, "Second.", cwd=other)
    summary = fx.json("session", "last", cwd=other)
    assert 1e12 < summary.pop("created_at_ms") <= summary.pop("updated_at_ms")
    assert summary == {
        "kind": "session_summary",
        "id": id,
        "title": "First.",
        "preview": "Second.",
        "history_len": 2,
        "workspace_root": str(other),
        "origin_workspace_root": str(fx.work),
        "conversation_language": "und",
    }
    assert (other / "a.txt").exists()


def test_a_folder_whose_name_is_not_utf8_keeps_its_sessions(fx):
    try:
        (folder := fx.work / os.fsdecode(b"caf\xe9")).mkdir()
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    fx.model([call("write_file", path="a.txt", content="a"), "One.", "Two."])
    id = fx.json("ask", "Go.", cwd=folder)["session_id"]
    assert fx.json("ask", "--resume", "last", "More.", cwd=folder)["session_id"] == id
    assert id in fx.run("sessions", "--all").stdout
    assert (folder / "a.txt").exists()


def test_listing_and_starting_read_no_transcript(fx):
    save(fx, ["old"])
    sql(fx, "DELETE FROM records")
    fx.model(["Hi."])
    assert fx.json("session", "last")["title"] == "old"
    assert fx.run("ask", "New.").stdout == "Hi.\n"
    assert fx.json("sessions")["count"] == 2


def test_storage_grows_with_what_is_new_and_not_with_the_history(fx):
    def script(request):
        return call("shell", command="yes 0123456789 | head -c 5000000") if len(server.requests) == 1 else "ok"

    def stored():
        return sql(fx, "SELECT sum(length(body)) FROM records")[0][0]

    server = fx.model(script)
    fx.run("ask", "--yolo", "x" * 20_000)
    before = stored()
    assert fx.run("ask", "--resume", "last", "More.").stdout == "ok\n"
    assert before < 200_000
    assert stored() - before < 2000
    assert len(server.requests[-1].body) < 60_000
