import zlib

import pytest

import libfx
from support.sdk import call, scripted, texts_seen

SMALL = libfx.Limits(checkpoint_after_bytes=2000)


def about_checkpoints(events):
    return [event.type for event in events if event.type.startswith("checkpoint.")]


async def test_a_checkpoint_is_saved_at_the_end_of_the_turn_that_passes_the_threshold(process):
    events, look = [], libfx.tool(name="look", effect="read")(lambda: "x" * 40_000)
    agent, _ = scripted([call("look"), "a"] * 2 + ["c"], here := process(), tools=[look], on_event=events.append)
    async with agent:
        ends = [[line async for line in agent.session("s").prompt("Go.").lines()][-1].cursor for _ in range(3)]
    assert [each.arguments[1] for each in here.done if each.name == "save_checkpoint"] == [ends[1]]
    assert [event.cursor for event in events if event.type == "checkpoint.save"] == [ends[1]]


async def test_a_checkpoint_is_saved_when_a_turn_yields():
    events = []
    options = {"model": libfx.ScriptedModel([]), "on_event": events.append, "checkpoint_after_bytes": 1}
    async with await libfx.create_engine(**options) as engine:
        assert (await engine.prompt("Go.", yield_at=0).result).stop_reason == "yielded"
    assert about_checkpoints(events) == ["checkpoint.save"]


@pytest.mark.parametrize(
    ("error", "event"),
    [(OSError("full"), "checkpoint.error"), (libfx.FxError("", code="FX_CHECKPOINT_TOO_LARGE"), "checkpoint.skipped")],
)
async def test_a_checkpoint_that_is_not_saved_is_reported_and_costs_nothing(process, error, event):
    async def refuse(*_):
        raise error

    events = []
    agent, model = scripted(["a", "b"], here := process(), limits=SMALL, on_event=events.append)
    here.intercept["save_checkpoint"] = refuse
    async with agent:
        results = [(await agent.session("s").prompt(text).result).text for text in ("x" * 2000, "2")]
    assert (results, len(texts_seen(model)), about_checkpoints(events)[0]) == (["a", "b"], 3, event)


def of_another_format(data):
    return zlib.compress(zlib.decompress(data).replace(b'"format":', b'"format":9', 1))


@pytest.mark.parametrize("harm", [lambda data: data[:-1], of_another_format])
async def test_a_checkpoint_that_cannot_be_read_is_skipped_for_the_journal(process, harm):
    events = []
    agent, model = scripted(["a", "b"], here := process(), limits=SMALL, on_event=events.append)
    here.intercept["save_checkpoint"] = lambda real, lease, position, data: real(lease, position, harm(data))
    async with agent:
        await agent.session("s").prompt("x" * 2000).result
    agent, model = scripted(["b"], process(), on_event=events.append)
    async with agent:
        await agent.session("s").prompt("2").result
    assert texts_seen(model)[1:] == ["a", "2"]
    assert about_checkpoints(events) == ["checkpoint.save", "checkpoint.skipped", "checkpoint.save"]


async def test_a_session_saved_with_other_tools_goes_on_and_the_change_is_named_once(process):
    async with scripted(["a"], process(), limits=SMALL, built_in_tools=["ask_user"])[0] as agent:
        await agent.session("s").prompt("x" * 2000).result
    events = []
    for _ in range(2):
        async with scripted(["b"], process(), on_event=events.append)[0] as agent:
            await agent.session("s").snapshot()
            assert (await agent.session("s").prompt("2").result).text == "b"
    assert [event.changed for event in events if event.type == "checkpoint.mismatch"] == [["tools"]]
