"""Limits that the docs state, where no test of their own feature reaches them."""

import pytest

import libfx
from support.sdk import call, error_in, play, scripted, texts_seen


@pytest.mark.parametrize(
    ("make", "allowed", "refused", "says"),
    [
        (lambda size: libfx.tool(name="t" * size, effect="read")(lambda: 1), [64], [65], "1 to 64"),
        (lambda size: libfx.tool(name="t", effect="read", inline_bytes=size)(lambda: 1), [512], [511], "at least 512"),
        (lambda seconds: libfx.ToolTaskStarted("job", seconds), [1, 86_400], [0.9, 86_401], "1 second to 1 day"),
    ],
    ids=["tool name", "inline_bytes", "task interval"],
)
def test_a_value_is_taken_up_to_its_limit_and_no_further(make, allowed, refused, says):
    for value in allowed:
        make(value)
    for value in refused:
        with pytest.raises((ValueError, libfx.FxError), match=says):
            make(value)


@pytest.mark.parametrize(
    ("tool", "argument", "item", "most"),
    [("write_todos", "todos", {"content": "Sweep"}, 200), ("read_tool_result", "search", "port", 3)],
)
async def test_a_list_that_is_too_long_is_refused_with_its_limit(tool, argument, item, most):
    calls = [call(tool, **{argument: [item] * count}) for count in (most, most + 1)]
    _, (taken, refused) = await play([*calls, "done"], built_in_tools=[tool])
    assert "invalid_arguments" not in taken.text
    assert error_in(refused)["type"] == "invalid_arguments" and f"<= {most}" in refused.text


async def test_a_turn_takes_at_most_64_steps_by_default():
    look = libfx.tool(name="look", effect="read")(lambda: 1)
    agent, model = scripted(lambda _: call("look"), tools=[look])
    async with agent:
        await agent.session("s").prompt("Go.").result
    assert len(model.requests) == 64


async def test_the_summariser_is_shown_3_kib_of_each_end_of_a_result():
    look = libfx.tool(name="look", effect="read")(lambda: "<" * 2900 + "~" * 50_000 + ">" * 2900)
    policy = libfx.CompactionPolicy(context_window_tokens=10**6)
    agent, model = scripted([call("look"), "Seen.", "More.", "Notes."], tools=[look], compaction=policy)
    async with agent:
        session = agent.session("s")
        for prompt in ("Look.", "Go on."):
            await session.prompt(prompt).result
        await session.compact().result
    [shown] = texts_seen(model)
    assert "<" * 2900 in shown and ">" * 2900 in shown and shown.count("~") <= 6 * 1024 - 5800
