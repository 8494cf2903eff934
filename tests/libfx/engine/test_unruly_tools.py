"""Whatever a tool does, its call gets a result and the session goes on."""

import asyncio
import threading
from pathlib import Path

import pytest

import libfx
from libfx.engine import invocation
from support.restarts import App
from support.sdk import Gated, call, error_in, play, results_seen, scripted, until


class UnprintableError(Exception):
    def __str__(self):
        raise RuntimeError

    __repr__ = __str__


class Stop(BaseException):
    pass


@pytest.mark.parametrize("threaded", [False, True])
@pytest.mark.parametrize(
    ("error", "says"),
    [
        (SystemExit(3), "SystemExit: 3"),
        (Stop("now"), "Stop: now"),
        (GeneratorExit(), "GeneratorExit"),
        (StopIteration(), "StopIteration"),
        (UnprintableError(), "UnprintableError"),
        (FileNotFoundError(2, "No such file", "notes.txt"), "notes.txt"),
        (ExceptionGroup("in a TaskGroup", [KeyError("user")]), "KeyError: 'user'"),
        (ValueError("\ud800" + "x" * 10**5), "left out"),
        (libfx.ToolExecutionError("No.", suggestion=object()), "No."),
    ],
    ids=lambda each: type(each).__name__,
)
async def test_anything_that_a_tool_raises_is_described_to_the_model(error, says, threaded):
    def fail():
        raise error

    async def fail_on_loop():
        fail()

    tool = libfx.tool(name="t", idempotent=False)(fail if threaded else fail_on_loop)
    result, [message] = await play([call("t"), "done"], tools=[tool])
    assert result.text == "done"
    assert says in error_in(message)["message"]


def nested(depth):
    value = {}
    for _ in range(depth):
        value = {"in": value}
    return value


(CYCLE := []).append(CYCLE)


@pytest.mark.parametrize(
    ("value", "says"),
    [
        (CYCLE, "could not be encoded"),
        ({(1, 2): 3}, "could not be encoded"),
        ({"path": Path("a"), "n": 10**30}, '{"path":"a","n":1000000000000000000000000000000}'),
        ("a\ud800\0", "a\ufffd\0"),
        (libfx.ToolResult({"a": 1}), '{"a":1}'),
        (libfx.ToolResult("kept", detail=[1]), "kept"),
        (libfx.ToolResult("kept", detail={"a": object()}), "kept"),
        (libfx.ToolResult("kept", detail={"n": 10**30, "x": float("nan")}), "kept"),
        (libfx.ToolResult("kept", detail=nested(400)), "kept"),
        (libfx.ToolResult("kept", images=5), "kept\n[An image was left out"),
        (libfx.ToolResult("kept", images=[b"no image"]), "kept\n[An image was left out"),
    ],
    ids=lambda each: type(each).__name__,
)
async def test_anything_that_a_tool_returns_is_a_success_that_reads_back_from_the_disk(tmp_path, value, says):
    app = App(tmp_path, [call("t"), "done"], tools=[libfx.tool(name="t", idempotent=False)(lambda: value)])
    _, _, result, reply = (await app.start()).messages
    assert (result.status, reply.text) == ("succeeded", "done")
    assert says in result.text


async def test_progress_that_is_not_text_is_shown_as_text():
    @libfx.tool(idempotent=False)
    def count(ctx: libfx.ToolContext):
        ctx.progress(50)

    agent, _ = scripted([call("count"), "done"], tools=[count])
    async with agent:
        assert (await until(agent.prompt("Go."), "tool_progress")).text == "50"


@pytest.mark.parametrize("threaded", [False, True])
async def test_a_tool_that_will_not_stop_is_left_behind_by_a_cancel(monkeypatch, threaded):
    monkeypatch.setattr(invocation, "GRACE_SECONDS", 0.01)
    over = threading.Event()

    def blocks(ctx: libfx.ToolContext):
        ctx.progress("stuck")
        over.wait()

    async def ignores_cancels(ctx: libfx.ToolContext):
        ctx.progress("stuck")
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await asyncio.Event().wait()

    tool = libfx.tool(name="t", idempotent=False)(blocks if threaded else ignores_cancels)
    agent, model = scripted([call("t"), "next"], tools=[tool])
    async with agent:
        await until(turn := agent.prompt("Go."), "tool_progress")
        await turn.cancel()
        assert (await agent.prompt("Again.").result).text == "next"
    over.set()
    assert results_seen(model)[0].status == "outcome_unknown"


@pytest.mark.parametrize("effect", ["idempotent_write", "non_idempotent_write", "unclassified"])
async def test_a_write_starts_only_once_its_start_is_synced(tmp_path, monkeypatch, effect):
    synced = []

    @libfx.tool(effect=effect, requires_approval=False)
    async def write():
        return "CallStarted" in synced

    app = App(tmp_path, [call("write"), "done"], tools=[write])
    async with app.run() as session:
        append = app.store.append

        async def noting(lease, after, records, *, sync):
            entries = await append(lease, after, records, sync=sync)
            synced.extend(type(record).__name__ for record in records if sync)
            return entries

        monkeypatch.setattr(app.store, "append", noting)
        await session.prompt("Go.").result
    assert app.results[0].text == "true"


async def test_no_two_calls_share_an_execution_id_even_if_the_model_reuses_its_ids(tmp_path):
    ids = []

    @libfx.tool(effect="read")
    async def note(ctx: libfx.ToolContext):
        ids.append(ctx.execution_id)

    twice = [libfx.ToolCall("note", id="call_0")] * 2
    async with App(tmp_path, [twice, "done"] * 4, tools=[note]).agent() as agent:
        for session in "abab":
            await agent.session(session).prompt("Go.").result
    assert len(set(ids)) == 8


async def test_a_call_that_was_cut_is_not_said_not_to_have_run_when_its_schema_has_changed(tmp_path):
    slow = Gated(effect="idempotent_write")
    app = App(tmp_path, [call("slow"), "done"], tools=[slow.tool])
    agent = app.agent()
    agent.session("s").prompt("Go.")
    await slow.started.wait()
    await agent.close(timeout=0)
    await app.finish(tools=[libfx.tool(name="slow", effect="idempotent_write")(lambda added: added)])
    assert app.results[0].status == "outcome_unknown"
