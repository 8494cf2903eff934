import asyncio
import contextlib
import json

import pytest

import libfx
from libfx.core.clock import Clock
from libfx.host import HostOptions
from support.pictures import name_of, png
from support.sdk import Gated, call, scripted, until
from support.speech import Halting, halting


class Hasty(Clock):
    async def sleep(self, seconds):
        await asyncio.sleep(0 if seconds < 2 else seconds)


async def read(stream, *, turns=1):
    lines = []
    async with contextlib.aclosing(stream):
        while turns:
            lines.append(await anext(stream))
            turns -= lines[-1].type == "turn_end"
    return lines


async def test_each_line_has_exactly_its_keys(process, serve):
    look = libfx.tool(name="look", effect="read")(lambda at: libfx.ToolResult("seen", images=[png()]))
    thought = b'data: {"choices":[{"delta":{"reasoning":"Hm.","content":"Done."},"finish_reason":"stop"}]}\n\n'
    usage = b'data: {"choices":[],"usage":{"prompt_tokens":5,"completion_tokens":1}}\n\ndata: [DONE]\n\n'
    first = {"tools": [{"name": "look", "arguments": {"at": "x"}, "id": "c"}], "usage": [10, 2]}
    provider = libfx.Provider("mock", f"{serve([first, {'raw': thought + usage}]).url}/v1")
    async with libfx.create_agent(model="m", provider=provider, tools=[look], durability=(here := process())) as agent:
        claiming = here.pause_before("claim")
        turn = (session := agent.session("s")).prompt("Go.", message_id="m")
        await session.steer("Now.", message_id="n")
        claiming.go.set()
        raw = [line async for line in turn.ndjson()]
        events = [event.type async for event in turn if event.type != "notice"]
        [idle] = [line async for line in session.resume().ndjson()]
    assert [line async for line in session.ndjson()] == [*raw, idle]
    lines = [json.loads(line) for line in raw if b'"notice"' not in line]
    cursors = [line.pop("cursor") for line in lines]
    assert cursors == sorted(set(cursors))
    assert {(line.pop("messageId"), line.pop("epoch")) for line in lines} == {("m", 1)}

    def tokens(input, output):
        rest = {"cacheReadTokens": 0, "cacheWriteTokens": 0, "reasoningTokens": 0, "estimated": False}
        return {"inputTokens": input, "outputTokens": output, "cost": None, **rest}

    name = name_of(png())
    picture = {"type": "image", "sha256": name, "mimeType": "image/png", "sizeBytes": 15, "uri": f"sha256/{name}"}
    ended = {"status": "succeeded", "isError": False, "detail": None, "images": [picture]}
    result = {"stopReason": "end_turn", "usage": tokens(15, 3), "error": None, "endedBySteer": False, "repeated": False}
    assert lines == [
        {"type": "turn_start", "sessionId": "s", "input": "Go.", "images": []},
        {"type": "user_message", "id": "n", "text": "Now."},
        {"type": "tool_start", "id": "c", "name": "look", "input": {"at": "x"}},
        {"type": "reply_end", "complete": True, "usage": tokens(10, 2)},
        {"type": "tool_run", "id": "c"},
        {"type": "tool_end", "id": "c", "name": "look", "content": "seen", **ended},
        {"type": "reasoning_delta", "delta": "Hm."},
        {"type": "text_delta", "delta": "Done."},
        {"type": "reply_end", "complete": True, "usage": tokens(5, 1)},
        {"type": "turn_end", **result},
    ]
    assert events == ["user_message", "tool_start", "tool_end", "reasoning_delta", "text_delta"]
    assert json.loads(idle).keys() == {"type", "cursor", "epoch", "messageId", "requestId"}


async def test_a_line_previews_a_large_input_and_holds_no_line_break():
    odd, tool = "a\nb\u2028c\u2029d\x85e\r", libfx.tool(name="t", effect="read")(lambda text: "ok")
    agent, _ = scripted([[call("t", text="x" * 65_000), call("t", text="é" * 33_000)], odd], tools=[tool])
    async with agent:
        text = b"".join([line async for line in agent.prompt("Go.").ndjson()]).decode()
    lines = [json.loads(line) for line in text.splitlines()]
    small, large = (line for line in lines if line["type"] == "tool_start")
    assert (len(small["input"]["text"]), "inputPreview" in small, "input" in large) == (65_000, False, False)
    assert (large["inputPreview"][:11], lines[-3]["delta"]) == ('{"text":"éé', odd)


async def test_a_stream_from_any_cursor_gives_the_rest_and_reads_nothing_before_it(process):
    slow = Gated(idempotent=False)
    agent, _ = scripted([["Hm.", call("slow")], "first", "second"], process(), tools=[slow.tool])
    async with agent:
        agent.session("s").prompt("1")
        await slow.started.wait()
        agent.session("s").prompt("2")
        await agent.session("s").steer("Also.")
        slow.go.set()
    reader, _ = scripted([], there := process())
    await reader.close()
    whole = [line async for line in reader.session("s").stream()]
    for cursor in range(whole[-1].cursor + 2):
        there.done.clear()
        assert [line async for line in reader.session("s").stream(cursor)] == [x for x in whole if x.cursor > cursor]
        assert all(entry.position >= cursor for entries in there.results("read") for entry in entries)


async def test_readers_wait_for_a_session_to_exist_and_stay_for_later_turns(process):
    (agent, _), (other, _) = scripted(lambda _: "ok", process()), scripted([], process())
    async with agent, other:
        readers = [asyncio.create_task(read(each.session("s").stream(), turns=3)) for each in (agent, other)]
        await other.list_sessions()
        turns = []
        for text in "123":
            turns += [line async for line in agent.session("s").prompt(text).lines()]
        assert await asyncio.gather(*readers) == [turns, turns]


async def test_a_reader_that_falls_far_behind_misses_nothing(process):
    tool = libfx.tool(name="t", effect="read")(lambda: "ok")
    agent, _ = scripted([first := "Hi.", [call("t")] * 200, "done"], process(), tools=[tool])
    async with agent:
        await (session := agent.session("s")).prompt("1").result
        stream = session.stream()
        lines = [await anext(stream)]
        await session.prompt("2").result
        lines += await read(stream, turns=2)
    assert (lines, lines[1].delta) == ([line async for line in session.stream()], first)
    assert [line.type for line in lines].count("tool_end") == 200


async def test_a_replaced_workers_late_text_shows_to_nobody(process):
    async def unnoticed(real, *arguments, **options):
        await thaw.wait()
        return await real(*arguments, **options)

    thaw, reply = asyncio.Event(), Halting("Early.", " Late.")
    (frozen, _), (successor, _) = halting([reply], here := process()), scripted(["Theirs."], there := process())
    async with frozen, successor:
        await until(turn := frozen.session("s").prompt("Go."), "text_delta")
        own = asyncio.create_task(read(turn.lines()))
        here.intercept["append"] = unnoticed
        reply.go.set()
        await there.store.release(here.results("claim")[0], None, 0)  # Its lease lapses.
        await successor.session("s").resume().result
        thaw.set()
        lines = await own
    assert [(line.epoch, line.delta) for line in lines if line.type == "text_delta"] == [(1, "Early."), (2, "Theirs.")]
    assert lines == [line async for line in successor.session("s").stream()]


async def test_a_turns_end_shows_only_once_it_is_stored(process):
    agent, _ = scripted(["done"], here := process())
    saving = here.pause_before("append", "TurnEnded")
    async with agent:
        result = asyncio.ensure_future(agent.session("s").prompt("Go.").result)
        await saving.reached.wait()
        shown, _ = await asyncio.wait([result], timeout=0.02)
        saving.go.set()
        assert (shown, (await result).text) == (set(), "done")


@pytest.mark.parametrize("failures", [5, 6])
async def test_a_reader_tries_a_failing_store_five_more_times(process, failures):
    async def flaky(real, *arguments):
        if left:
            raise left.pop()
        return await real(*arguments)

    async with scripted(["done"], process())[0] as agent:
        await agent.session("s").prompt("Go.").result
    left = [libfx.FxStoreError("Not now.")] * failures
    reader, _ = scripted([], there := process(), host=HostOptions(clock=Hasty()))
    there.intercept["read"] = flaky
    async with reader:
        with pytest.raises(libfx.FxStoreError) if failures > 5 else contextlib.nullcontext():
            assert len(await read(reader.session("s").stream())) == 4
    assert not left


async def test_a_reader_hears_that_its_session_was_removed_even_if_the_id_is_used_again(process):
    agent, _ = scripted(lambda _: "ok", process())
    async with agent:
        await (session := agent.session("s")).prompt("Old.").result
        stream = session.stream()
        while (await anext(stream)).type != "turn_end":
            pass
        await session.remove()
        for _ in range(2):
            await session.prompt("New.").result
        with pytest.raises(libfx.FxSessionNotFoundError):
            await anext(stream)


async def test_closing_the_agent_ends_its_streams(process):
    agent, _ = scripted([], process())
    async with agent:
        reader = asyncio.ensure_future(anext(agent.session("s").stream(), "ended"))
        await agent.list_sessions()
    assert await reader == "ended"


@pytest.mark.parametrize("cursor", [-1, "3", 1.0, True, None, 1 << 70])
async def test_a_bad_cursor_is_refused_at_once(cursor):
    async with scripted([])[0] as agent:
        with pytest.raises(ValueError, match="cursor"):
            agent.session().ndjson(cursor)
