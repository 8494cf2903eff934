"""What any release stored opens whole, and its sessions go on."""

import asyncio
import base64
import contextlib
import json
import shutil
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import msgspec
import pytest

import libfx
from formats.making import LONG, USAGE, dump, make, options, shown
from formats.snapshots import BEFORE, MOVE, TURN, play
from fx.workspace.snapshots.restore import restore
from fx.workspace.snapshots.reversal import Reversal
from fx.workspace.snapshots.vault import open_vault
from libfx.core.records import Record
from libfx.engine.results import blobs_named_in
from support.pictures import png
from support.sdk import call, results_seen, scripted, texts_seen
from support.trees import picture

RELEASES = sorted(path.parent.name for path in Path(__file__).parent.glob("*/sessions.db"))
PICTURES = {png("prompt"), png("result")}


@pytest.fixture(scope="module", params=[*RELEASES, "today"])
def release(request, tmp_path_factory):
    if request.param in RELEASES:
        return Path(__file__).parent / request.param
    asyncio.run(make(folder := tmp_path_factory.mktemp("formats") / "today"))
    return folder


class Store(NamedTuple):
    durability: libfx.Durability
    delete_checkpoints: Callable[[], object]


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, release, tmp_path):
    if request.param == "sqlite":
        shutil.copy(release / "sessions.db", tmp_path)
        with contextlib.closing(sqlite3.connect(tmp_path / "sessions.db", isolation_level=None)) as db:
            yield Store(libfx.local(tmp_path), lambda: db.execute("DELETE FROM checkpoints").rowcount)
        return
    server = request.getfixturevalue("postgres")
    if release.name == "today" and not (release / "postgres.sql").exists():
        dump(release, server)
    server.sql(f"DROP SCHEMA IF EXISTS libfx CASCADE;\n{(release / 'postgres.sql').read_text(encoding='utf-8')}")
    yield Store(libfx.postgres(server.dsn), lambda: server.sql("DELETE FROM libfx.checkpoints RETURNING position"))


def narrowed(now, then):
    """`now`, without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: narrowed(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(narrowed, now, then))
    return now


def read_long_result(request):
    if request.messages[-1].role == "tool":
        return "Read."
    looked = next(message for message in request.messages if message.role == "tool" and message.name == "look")
    return call("read_tool_result", handle=f"result-{blobs_named_in(looked.text)[0]}")


def assert_nothing_is_missing(model):
    assert set(model.requests[-1].images.values()) == PICTURES
    assert texts_seen(model)[0].startswith("Look: é\u2028🙂") and "Looked." in texts_seen(model)
    assert LONG[1000:1100] in results_seen(model)[-1].text


def test_this_version_has_fixtures():
    names = {path.name for path in (Path(__file__).parent / libfx.__version__).glob("*")}
    assert names >= {"sessions.db", "editor.db", "profile.json"}, "Run `python -m formats` in tests/."


def test_every_record_is_read_and_none_of_its_fields_is_ignored(release):
    for record in json.loads((release / "records.json").read_bytes()):
        read = json.loads(msgspec.json.encode(msgspec.json.decode(json.dumps(record), type=Record)))
        assert narrowed(read, record) == record


@pytest.mark.parametrize("checkpoints", [True, False])
async def test_a_store_shows_what_it_showed(release, store, checkpoints):
    if not checkpoints:
        assert store.delete_checkpoints()
    then = json.loads((release / "shown.json").read_bytes())
    assert narrowed(await shown(store.durability), then) == then


async def test_a_stored_conversation_goes_on_and_remembers_its_ids(store):
    agent, model = scripted(read_long_result, store.durability, **options([]))
    async with agent:
        again = await agent.session("whole").prompt("Again.", message_id="m1").result
        assert (again.repeated, again.text, again.usage, model.requests) == (True, "Looked.", USAGE, [])
        await agent.session("whole").prompt("More.").result
    assert_nothing_is_missing(model)


async def test_a_stored_wait_goes_on_and_a_cut_write_is_not_repeated(store):
    agent, model = scripted(["Cut.", "Paid."], store.durability, **options(paid := []))
    async with agent:
        assert (await agent.session("cut").resume().result).text == "Cut."
        assert [message.status for message in results_seen(model)] == ["outcome_unknown"]
        [interrupt] = (await agent.session("waiting").snapshot()).interrupts
        assert await agent.session("waiting").resolve_interrupt(interrupt.id, approved=True)
    assert paid == [500]


async def test_a_worker_finds_the_turn_that_was_cut(store):
    agent, _ = scripted(["Cut."], store.durability, **options([]))
    serving = asyncio.create_task(agent.run_worker())
    async with agent, contextlib.aclosing(agent.session("cut").stream()) as events:
        assert (await anext(event async for event in events if event.type == "turn_end")).stop_reason == "end_turn"
    await serving


async def test_a_compacted_session_goes_on_from_its_summary(store):
    agent, model = scripted([call("read_tool_result", handle="T2"), "Read."], store.durability, **options([]))
    async with agent:
        await agent.session("compacted").prompt("More.").result
    assert texts_seen(model)[:2] == ["Look.", "Again."] and texts_seen(model)[2].endswith("I looked twice.")
    assert LONG[:50] in results_seen(model)[-1].text


async def test_an_export_starts_a_session(release):
    agent, model = scripted(read_long_result, checkpoint=(release / "export.json").read_bytes(), **options([]))
    async with agent:
        await agent.session("s").prompt("More.").result
        assert [task.content for task in (await agent.session("s").snapshot()).plan.tasks] == ["Pay"]
    assert_nothing_is_missing(model)


@pytest.mark.parametrize("checkpoint", [True, False])
async def test_an_engine_resumes_from_its_hosts_records(release, checkpoint):
    kept, host = json.loads((release / "engine.json").read_bytes()), libfx.create_memory_persistence()
    host.records = [record.encode() for record in kept["records"]]
    host.images = {name: base64.b64decode(data) for name, data in kept["images"].items()}
    if checkpoint:
        host.checkpoint = kept["through"], kept["checkpoint"].encode()
    model = libfx.ScriptedModel(read_long_result)
    async with await libfx.create_engine(model=model, persistence=host, **options([])) as engine:
        assert (await engine.resume().result).text == "Read."
    assert_nothing_is_missing(model)


def test_stored_snapshots_take_a_turn_back(release, tmp_path, monkeypatch):
    monkeypatch.setenv("FX_HOME", str(tmp_path))
    shutil.copy(release / "snapshots.db", tmp_path)
    (work := tmp_path.resolve() / "work").mkdir()
    play(BEFORE, work)
    start = picture(work)
    play(TURN, work)
    with open_vault(str(tmp_path)) as vault:
        turn, rewind = vault.steps("s")
        assert (turn.turn, rewind.move, vault.open_steps()) == ("m1", MOVE, [rewind])
        assert Reversal(vault, [turn]).changes == rewind.changes
        [root] = turn.roots
        rewind.changes = {path.replace(root, bytes(work) + b"/"): change for path, change in rewind.changes.items()}
        assert (restore(vault, rewind), picture(work)) == ({}, start)


def test_a_record_that_a_later_version_adds_is_not_taken_for_damage(release):
    export = (release / "export.json").read_bytes().replace(b'"plan_changed"', b'"yet_to_come"')
    with pytest.raises(libfx.FxJournalVersionError, match="Upgrade"):
        scripted([], checkpoint=export)
