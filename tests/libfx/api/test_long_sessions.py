"""What a long session costs, counted in records and bytes."""

import asyncio

import pytest

import libfx
from libfx.stores.memory import MemoryStore
from libfx.stores.sqlite.store import SqliteStore
from support.processes import Process
from support.sdk import call, scripted

TURNS = 1000


@libfx.tool(effect="read")
async def look():
    return "seen"


def respond(request):
    return [call("look")] * 2 if request.messages[-1].role == "user" else f"reply {len(request.messages):04}"


@pytest.fixture(scope="module")
def writer():
    """The process that wrote a session of 1,000 turns."""

    async def talk():
        agent, model = scripted(respond, here, tools=[look])
        async with agent:
            for start in range(0, TURNS, 100):
                turns = [agent.session("s").prompt(f"prompt {n:04}") for n in range(start, start + 100)]
                await turns[-1].result
                model.requests.clear()

    here = Process(MemoryStore())
    asyncio.run(talk())
    return here


@pytest.fixture(scope="module", params=["memory", "sqlite"])
def store(request, writer, tmp_path_factory):
    """SQLite is given the same writes all at once, so that they share a few syncs and not thousands."""

    async def replay():
        writes = ("submit", "claim", "append", "release", "save_checkpoint")
        await asyncio.gather(*(repeat(each) for each in writer.done if each.name in writes))
        await copy.close()

    async def repeat(operation):
        return await getattr(copy, operation.name)(*operation.arguments, **operation.options)

    if request.param == "memory":
        return writer.store
    copy = SqliteStore(str(tmp_path_factory.mktemp("long")))
    asyncio.run(replay())
    return copy


def records_read(process):
    return sum(map(len, process.results("read"))) + sum(len(entries) for _, entries in process.results("open"))


async def test_a_worker_opens_ten_thousand_records_by_one_checkpoint_and_those_after_it(store, writer):
    head, saved = (
        len(await Process(store).records()),
        [each for each in writer.done if each.name == "save_checkpoint"][-1],
    )
    agent, _ = scripted([], here := Process(store), tools=[look])
    async with agent:
        await agent.session("s").cancel()
    [(checkpoint, entries)] = here.results("open")
    assert head > 10_000
    assert (checkpoint, here.results("read")) == (saved.arguments[2], [])
    assert (entries[0].position, entries[-1].position > head) == (saved.arguments[1] + 1, True)
    assert len(entries) < 1024


async def test_opening_it_reads_only_as_far_back_as_its_history_goes(store):
    agent, _ = scripted([], here := Process(store))
    async with agent:
        history = (await agent.open_session("s")).history
    assert (len(history), history[0].text, history[-1].text) == (200, "prompt 0960", "reply 4999")
    assert len(here.results("open")) == 1
    assert records_read(here) < 2000


async def test_its_messages_come_in_pages_with_no_gap_that_are_read_in_chunks(store):
    agent, _ = scripted([], here := Process(store))
    async with agent:
        pages = [await agent.session("s").messages(limit=999)]
        while pages[0].before:
            pages.insert(0, await agent.session("s").messages(before=pages[0].before, limit=999))
    texts = [message.text for page in pages for message in page.messages]
    assert texts == [
        text for n in range(TURNS) for text in (f"prompt {n:04}", "", "seen", "seen", f"reply {5 * n + 4:04}")
    ]
    assert max(map(len, here.results("read"))) <= 128


def test_its_last_turns_write_no_more_than_its_first(writer):
    writes = [each.arguments[1:] for each in writer.done if each.name in ("submit", "append", "save_checkpoint")]
    submits = [n for n, arguments in enumerate(writes) if type(arguments[0]).__name__ == "Prompt"]
    first, last = (len(str(part)) for part in (writes[: submits[200]], writes[submits[-200] :]))
    assert last < first * 1.1


async def test_listing_reads_no_transcript(store):
    agent, _ = scripted([], here := Process(store))
    async with agent:
        [info] = await agent.list_sessions()
    assert (info.turns, info.title, info.preview) == (TURNS, "prompt 0000", "prompt 0999")
    assert [each.name for each in here.done] == ["sessions"]


async def test_a_session_past_its_state_limit_fails_with_a_reason_and_stays_readable(process):
    big = libfx.tool(name="big", effect="read")(lambda: "x" * 2000)
    agent, model = scripted([call("big")], here := process(), tools=[big], limits=libfx.Limits(state_bytes=1000))
    claiming = here.pause_before("claim")
    async with agent:
        session = agent.session("s")
        turns = [session.prompt("1", message_id="m"), session.prompt("2")]
        await turns[1].accepted
        claiming.go.set()
        assert [(await turn.result).error.code for turn in turns] == ["FX_SESSION_FAILED"] * 2
        assert len(model.requests) == 1
    async with scripted([], process())[0] as agent:
        session = await agent.open_session("s")
        snapshot = await session.snapshot()
        assert (snapshot.status, "1000 bytes" in snapshot.failure, len(session.history[2].text)) == (
            "failed",
            True,
            2000,
        )
        for refused in (session.prompt("3").accepted, session.steer("4")):
            with pytest.raises(libfx.AgentSessionFailedError, match="start a new one"):
                await refused
        assert (await session.prompt("1", message_id="m").result).repeated
        assert b"xxx" in await session.checkpoint()
