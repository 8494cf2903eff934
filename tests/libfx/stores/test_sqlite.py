import asyncio
import contextlib
import random
import re
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

import libfx
from libfx.core import records as r
from libfx.host import Archive, Query
from libfx.host.upkeep import delete_session
from libfx.stores.sqlite import schema, upkeep
from libfx.stores.sqlite.store import SqliteStore
from support.waiting import eventually, require

call = libfx.ScriptedModel.call
ORIGIN, PROMPT = [r.Created("default")], r.Prompt("m1", (r.Text("hello"),))


def sql(folder, statement):
    with contextlib.closing(sqlite3.connect(folder / "sessions.db", isolation_level=None)) as db:
        return db.execute(statement).fetchall()


async def ask(folder, text, answers=("ok",), **options):
    model = libfx.ScriptedModel(answers)
    async with libfx.create_agent(model=model, durability=libfx.local(folder), **options) as agent:
        turn = agent.session("s").prompt(text)
        return [event async for event in turn], await turn.result, model


async def test_reading_creates_nothing_and_writing_creates_private_files(tmp_path):
    store = SqliteStore(str(folder := tmp_path / "sessions"))
    assert await store.describe("s") is None
    assert not folder.exists()
    await store.submit("s", PROMPT, ORIGIN)
    await store.claim("s", 15)
    assert {path.stat().st_mode & 0o077 for path in [folder, *folder.rglob("*")]} == {0}
    await store.close()


HOLDER = """
import asyncio, sys
from libfx.stores.sqlite.store import SqliteStore

async def main():
    store = SqliteStore(sys.argv[1])
    print(await store.claim("s", 3600), flush=True)
    await asyncio.Event().wait()

asyncio.run(main())
"""


async def test_a_dead_holder_is_replaced_without_waiting_for_its_lease(tmp_path):
    store = SqliteStore(str(tmp_path))
    await store.submit("s", PROMPT, ORIGIN)
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], stdout=subprocess.PIPE) as holder:
        try:
            assert b"epoch=1" in holder.stdout.readline()
            assert (await store.claim("s", 15)).held
        finally:
            holder.kill()
    assert (await store.claim("s", 15)).epoch == 2
    await store.close()
    assert list((tmp_path / "holders").iterdir()) == []


async def test_a_watcher_hears_another_connection(tmp_path):
    ours, theirs, heads = SqliteStore(str(tmp_path)), SqliteStore(str(tmp_path)), []
    await ours.submit("s", PROMPT, ORIGIN)
    stop = ours.watch("s", lambda head, _: heads.append(head))
    await theirs.submit("s", r.Cancel("c"), ORIGIN)
    await eventually(lambda: 3 in heads)
    stop()
    await asyncio.gather(ours.close(), theirs.close())


async def test_writes_that_wait_share_one_commit_and_leave_the_loop_free(tmp_path):
    store, statements, entered, go = SqliteStore(str(tmp_path)), [], threading.Event(), threading.Event()

    def slow_disk(db):
        db.set_trace_callback(statements.append)
        entered.set()
        go.wait()

    first = store._writer.run("sync", slow_disk)
    await eventually(entered.is_set)
    submits = asyncio.gather(*(store.submit(f"s{n}", PROMPT, ORIGIN) for n in range(50)))
    await eventually(lambda: store._writer._jobs.qsize() == 50)
    go.set()
    await asyncio.gather(first, submits)
    assert statements.count("COMMIT") == 2
    await store.close()


TRACED = """
import asyncio, os, sys, libfx

def mark(name):
    os.path.exists(f"/mark-{name}")
    return name

@libfx.tool(effect="read")
async def look(): return mark("read")

@libfx.tool(idempotent=False)
async def act(): return mark("write")

async def main():
    call = libfx.ScriptedModel.call
    model = libfx.ScriptedModel(["warm", call("look"), call("look"), call("act"), call("look"), "done"])
    async with libfx.create_agent(model=model, tools=[look, act], durability=libfx.local(sys.argv[1])) as agent:
        await agent.session("warm").prompt("Create the file.").result
        mark("begin")
        await agent.session("s").prompt("Go.").result
        mark("end")

asyncio.run(main())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it traces Linux system calls")
def test_the_disk_is_awaited_for_an_input_a_write_and_the_end_and_for_nothing_else(tmp_path):
    trace = [require("strace"), "-f", "-o", tmp_path / "trace", "-e", "trace=fsync,fdatasync,%file"]
    subprocess.run([*trace, sys.executable, "-c", TRACED, tmp_path / "db"], check=True)
    seen = " ".join(a or b for a, b in re.findall(r"mark-(\w+)|f(?:data)?(sync)\(", (tmp_path / "trace").read_text()))
    assert "begin sync read read sync write read sync end" in seen


async def test_a_file_system_without_wal_gets_a_rollback_journal(tmp_path, monkeypatch):
    connect = sqlite3.connect  # This VFS has no shared memory, like a network file system.
    monkeypatch.setattr(sqlite3, "connect", lambda path, **o: connect(f"file:{path}?vfs=unix-dotfile", uri=True, **o))
    assert (await ask(tmp_path, "hi"))[1].text == "ok"
    monkeypatch.undo()
    assert sql(tmp_path, "PRAGMA journal_mode") == [("delete",)]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"not a database" * 100,
        lambda data: data[:1],
        lambda data: data[:5000],
        lambda data: bytes(len(data)),
    ],
    ids=["text", "stump", "cut short", "zeros"],
)
async def test_a_damaged_file_is_reported_and_left_alone(tmp_path, spoil):
    await ask(tmp_path, "hi")
    file = tmp_path / "sessions.db"
    file.write_bytes(damaged := spoil(file.read_bytes()))
    with pytest.raises(libfx.FxJournalInvalidError, match=r"sessions\.db is damaged"):
        await ask(tmp_path, "again")
    assert file.read_bytes() == damaged


@pytest.mark.parametrize(
    "spoil",
    [lambda data: b"", lambda data: b"x" * 100 + data[100:], lambda data: data[:4096] + b"x" * (len(data) - 4096)],
    ids=["empty", "header", "pages"],
)
async def test_a_damaged_file_that_a_crash_left_with_its_log_is_left_alone(tmp_path, spoil):
    await ask(tmp_path, "hi")
    crash = "import os, sqlite3; db = sqlite3.connect('sessions.db'); db.execute('UPDATE sessions SET epoch = 9')"
    subprocess.run([sys.executable, "-c", f"{crash}; db.commit(); os.kill(os.getpid(), 9)"], cwd=tmp_path)
    file, log = tmp_path / "sessions.db", tmp_path / "sessions.db-wal"
    file.write_bytes(spoil(file.read_bytes()))
    before = file.read_bytes(), log.read_bytes()
    with pytest.raises(libfx.FxJournalInvalidError, match="damaged"):
        await ask(tmp_path, "again")
    assert (file.read_bytes(), log.read_bytes()) == before


async def test_a_crashed_file_gets_its_first_look_whatever_its_folder_is_called(tmp_path):
    await ask(folder := tmp_path / "a?b#c%41 é", "hi")
    crash = "import os, sqlite3; db = sqlite3.connect('sessions.db'); db.execute('PRAGMA user_version = 99')"
    subprocess.run([sys.executable, "-c", f"{crash}; os.kill(os.getpid(), 9)"], cwd=folder)
    log = (folder / "sessions.db-wal").read_bytes()
    with pytest.raises(libfx.FxJournalVersionError):
        await ask(folder, "again")
    assert (folder / "sessions.db-wal").read_bytes() == log


async def test_another_programs_database_is_left_alone(tmp_path):
    sql(tmp_path, "CREATE TABLE theirs (a)")
    before = (tmp_path / "sessions.db").read_bytes()
    with pytest.raises(libfx.FxJournalInvalidError, match="another program"):
        await ask(tmp_path, "hi")
    assert (tmp_path / "sessions.db").read_bytes() == before


async def test_a_newer_format_is_refused(tmp_path):
    await ask(tmp_path, "hi")
    sql(tmp_path, f"PRAGMA user_version = {schema.FORMAT + 1}")
    with pytest.raises(libfx.FxJournalVersionError, match="Upgrade libfx") as refusal:
        await ask(tmp_path, "again")
    assert refusal.value.code == "FX_JOURNAL_VERSION"


async def test_an_older_format_is_migrated(tmp_path, monkeypatch):
    await ask(tmp_path, "before")
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "CREATE TABLE later (a);"])
    monkeypatch.setattr(schema, "FORMAT", schema.FORMAT + 1)
    *_, model = await ask(tmp_path, "after")
    assert [message.text for message in model.requests[0].messages] == ["before", "ok", "after"]
    assert sql(tmp_path, "SELECT count(*) FROM later") == [(0,)]


LAST = "position = (SELECT max(position) FROM records)"


@pytest.mark.parametrize(
    "damage",
    [
        f"UPDATE records SET body = substr(body, 1, 9) WHERE {LAST}",
        f"UPDATE records SET body = zeroblob(length(body)) WHERE {LAST}",
        f"UPDATE records SET at = 'soon' WHERE {LAST}",
        f"DELETE FROM records WHERE {LAST}",
    ],
)
async def test_a_damaged_last_record_is_reported_and_the_session_goes_on(tmp_path, damage):
    await ask(tmp_path, "first")
    sql(tmp_path, damage)
    events, _, model = await ask(tmp_path, "second")
    assert "1 of its records could not be read" in events[0].text
    assert [message.text for message in model.requests[0].messages][:2] == ["first", "ok"]
    events, result, _ = await ask(tmp_path, "third")
    assert (result.text, [event.type for event in events]) == ("ok", ["text_delta"])


async def test_a_call_whose_start_was_lost_is_not_run_again(tmp_path):
    runs = []

    @libfx.tool(idempotent=False)
    async def pay():
        runs.append(1)

    await ask(tmp_path, "pay", [call("pay"), "paid"], tools=[pay])
    started = "CAST(body AS TEXT) LIKE '%call_started%'"
    sql(
        tmp_path,
        f"DELETE FROM records WHERE position >= (SELECT position FROM records WHERE {started})",
    )
    *_, model = await ask(tmp_path, "next", ["checked", "ok"], tools=[pay])
    assert runs == [1]
    assert [m.status for m in model.requests[0].messages if m.role == "tool"] == ["outcome_unknown"]


async def test_damage_in_the_middle_stops_that_session_only(tmp_path):
    await ask(tmp_path, "first")
    sql(tmp_path, "UPDATE records SET body = 'spoiled' WHERE position = 4")
    with pytest.raises(libfx.FxJournalInvalidError, match="record 4"):
        await ask(tmp_path, "second")
    assert sql(tmp_path, "SELECT body FROM records WHERE position = 4") == [("spoiled",)]
    async with libfx.create_agent(model=libfx.ScriptedModel(["fine"]), durability=libfx.local(tmp_path)) as agent:
        assert (await agent.session("other").prompt("hi").result).text == "fine"


async def test_a_search_passes_over_a_damaged_record(tmp_path):
    await ask(tmp_path, "first")
    sql(tmp_path, """UPDATE records SET body = substr(body, 1, 20) WHERE CAST(body AS TEXT) LIKE '%"wrote"%'""")
    async with Archive(libfx.local(tmp_path)) as archive:
        [info] = await archive.sessions(Query())
        assert (await archive.spoken(info.id)).split() == ["first"]


def test_no_statement_has_a_numbered_placeholder():
    """Early releases of Python 3.12 warn of each one, which fails a program that makes warnings errors."""
    sources = [path for path in Path(libfx.__file__).parents[1].glob("*fx/**/*.py") if "sqlite3" in path.read_text()]
    assert sources
    assert [path.name for path in sources if re.search(r"\?[1-9]", path.read_text())] == []


async def test_a_deleted_session_leaves_no_text_among_the_pages_of_others(tmp_path):
    chance, ids = random.Random(3), [f"s{number}" for number in range(40)]
    async with libfx.create_agent(model=libfx.ScriptedModel(lambda _: "ok"), durability=libfx.local(tmp_path)) as agent:
        for id in chance.sample(ids * 8, 320):
            await agent.session(id).prompt(f"<{id}> " * chance.choice([2, 6, 40, 200, 1500])).result
    for id in ids:
        assert f"<{id}>".encode() in (tmp_path / "sessions.db").read_bytes()
        await delete_session(libfx.local(tmp_path), id)
        assert not [file for file in tmp_path.glob("sessions.db*") if f"<{id}>".encode() in file.read_bytes()]


async def test_a_delete_waits_for_a_checkpoint_elsewhere_and_empties_the_log(tmp_path, monkeypatch):
    # SQLite's checkpoint lock is byte 121 of the log's index.
    hold = "import fcntl; fcntl.lockf(file := open('sessions.db-shm', 'r+b'), fcntl.LOCK_EX, 1, 121); input('held\\n')"
    log = tmp_path / "sessions.db-wal"
    with contextlib.closing(schema.connect(str(tmp_path / "sessions.db"))):  # The log lasts while the store is open.
        async with libfx.create_agent(model=libfx.ScriptedModel(["ok"]), durability=libfx.local(tmp_path)) as agent:
            await agent.session("s").prompt("UNWANTED").result
        assert b"UNWANTED" in log.read_bytes()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, "-c", hold], cwd=tmp_path, **pipes) as other:
            assert other.stdout.readline() == b"held\n"
            clock = SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: (other.kill(), other.wait()))
            monkeypatch.setattr(upkeep, "time", clock)
            await delete_session(libfx.local(tmp_path), "s")
        assert b"UNWANTED" not in log.read_bytes()


@pytest.mark.parametrize(("limit", "is_rewritten"), [(0, False), (upkeep.MOST_REWRITTEN_BYTES, True)])
async def test_a_delete_shrinks_any_store_and_rewrites_only_a_small_one(tmp_path, monkeypatch, limit, is_rewritten):
    monkeypatch.setattr(upkeep, "MOST_REWRITTEN_BYTES", limit)
    async with libfx.create_agent(model=libfx.ScriptedModel(["ok"]), durability=libfx.local(tmp_path)) as agent:
        await agent.session("s").prompt("word " * 10_000).result
    size, version = (tmp_path / "sessions.db").stat().st_size, sql(tmp_path, "PRAGMA schema_version")
    await delete_session(libfx.local(tmp_path), "s")
    assert (tmp_path / "sessions.db").stat().st_size < size - 40_000
    assert (sql(tmp_path, "PRAGMA schema_version") != version) == is_rewritten  # A VACUUM raises it.
