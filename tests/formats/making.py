"""Sessions that use as much of each stored format as they can. Released fixtures rely on these tools and ids."""

import asyncio
import json
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

import libfx
from formats import samples
from formats.snapshots import make_snapshots
from libfx.host import write_memo
from support.pictures import image, png
from support.sdk import call, scripted, until

LONG = "".join(f"line {number}\n" for number in range(300))
PROMPT = ["Look: é\u2028🙂", {"type": "resource", "uri": "file:///a.log", "text": "log"}, image(png("prompt"))]
USAGE = libfx.Usage(input_tokens=7, output_tokens=3, cache_read_tokens=2)


def options(paid):
    """The agent that every fixture was made by. `paid` gets what each run of `pay` was for."""

    @libfx.tool(effect="read", inline_bytes=512)
    def look(ctx: libfx.ToolContext):
        ctx.progress("looking")
        return libfx.ToolResult(LONG, {"lines": 300}, [png("result")])

    @libfx.tool(idempotent=False, requires_approval=lambda input: input["cents"] > 100)
    def pay(cents: int):
        paid.append(cents)
        return "paid"

    built_in = ["ask_user", "durable_wait", "write_todos", "read_tool_result"]
    return {"tools": [look, pay], "built_in_tools": built_in}


async def make(folder):
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as store:
        crash = multiprocessing.get_context("spawn").Process(target=die_in_a_write, args=(store,))
        crash.start()
        await asyncio.to_thread(crash.join)
        export = await _sessions(store)
        await _reply(store, "copy", ["Copied."], checkpoint=export)
        await _compacted(store)
        seen = await shown(libfx.local(store))
        shutil.copy(Path(store, "sessions.db"), folder)
    make_snapshots(folder)
    (folder / "records.json").write_bytes(samples.records())
    (folder / "export.json").write_bytes(export)
    (folder / "engine.json").write_bytes(await _engine())
    (folder / "shown.json").write_bytes(msgspec.json.encode(seen))


def dump(folder, server):
    """The same sessions in Postgres, with its queue, as `pg_dump` writes them."""
    dsn = server.new_database()
    with tempfile.TemporaryDirectory() as store:
        shutil.copy(folder / "sessions.db", store)
        subprocess.run([sys.executable, "-m", "libfx", "copy", store, dsn], check=True, capture_output=True)
    text = server.run("pg_dump", "--no-owner", "--schema=libfx", dsn)
    text = re.sub(r"(?m)^\\(un)?restrict .*\n", "", text)  # An older psql does not know these.
    (folder / "postgres.sql").write_text(text, encoding="utf-8")


async def shown(durability):
    """All that a program can read of each session, as JSON."""
    agent, _ = scripted([], durability)
    await agent.close()  # So that its streams end.
    seen = {}
    for info in await agent.list_sessions():
        session = agent.session(info.id)
        events = [json.loads(line) async for line in session.ndjson()]
        seen[info.id] = {"info": info, "snapshot": await session.snapshot(), "events": events}
    return json.loads(msgspec.json.encode(seen))


def die_in_a_write(store):
    class Fatal(list):
        def append(self, _):
            os._exit(1)

    asyncio.run(_reply(store, "cut", [call("pay", cents=1)], Fatal()))


async def _reply(store, id, answers, paid=None, **more):
    async with scripted(answers, libfx.local(store), **options([] if paid is None else paid), **more)[0] as agent:
        return await agent.session(id).prompt("Go.", message_id="m1").result


async def _sessions(store):
    """Returns an export of the one that is whole."""
    answers = [
        libfx.ModelError("Busy.", retryable=True, retry_after=0),
        ["Looking.", call("look"), call("write_todos", todos=[{"content": "Pay", "status": "pending"}]), USAGE],
        call("ask_user", question="Which?", choices=["a", "b"]),
        call("durable_wait", duration_seconds=600, reason="Later."),
        "Looked.",
        "No type.",
        call("final_output", answer=7),
        call("pay", cents=500),
    ]
    small = libfx.Limits(checkpoint_after_bytes=1000)
    async with scripted(answers, libfx.local(store), limits=small, **options([]))[0] as agent:
        session = agent.session("whole", context={"user": "ada"}, instructions="Be brief.", scope="shop")
        turn = session.prompt(PROMPT, message_id="m1")
        await session.answer_question((await until(turn, "interrupt_raised")).id, "a")
        await until(turn, "timer_started")
        await session.prompt("Never.", message_id="m2").cancel()
        await session.steer("Stop waiting.")
        await turn.result
        await session.prompt("A number?", output=int).result
        await write_memo(session, "note", {"kept": True})
        await session.resume().result
        await until(agent.session("waiting").prompt("Go.", message_id="m1"), "interrupt_raised")
        return await session.checkpoint()


async def _compacted(store):
    answers = [call("look"), "Looked.", "", "I looked.", call("look"), "Looked again.", "I looked twice."]
    policy = libfx.CompactionPolicy(retained_message_limit=4)
    async with scripted(answers, libfx.local(store), compaction=policy, **options([]))[0] as agent:
        session = agent.session("compacted")
        await session.prompt("Look.").result
        await session.compact().result
        await session.compact("the lines").result
        await session.prompt("Again.").result
        await session.compact().result


async def _engine():
    """A checkpoint, and after it the records of a turn that has yielded."""
    host, model = libfx.create_memory_persistence(), libfx.ScriptedModel([call("look"), "Looked."])
    for threshold, prompt, yield_at in ((1, PROMPT, None), (1 << 20, "Go on.", 0)):
        more = {"persistence": host, "checkpoint_after_bytes": threshold}
        async with await libfx.create_engine(model=model, **more, **options([])) as engine:
            await engine.prompt(prompt, yield_at=yield_at).result
    through, checkpoint = host.checkpoint
    records = [record.decode() for record in host.records]
    return msgspec.json.encode(
        {"records": records, "through": through, "checkpoint": checkpoint.decode(), "images": host.images}
    )
