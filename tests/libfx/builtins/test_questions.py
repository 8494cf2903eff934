import pytest

import libfx
from support.restarts import App
from support.sdk import call, error_in, play, texts_seen


def asking(folder, deadline=None, **arguments):
    answers = [call("ask_user", question="Which size?", **arguments), "done"]
    return App(folder, answers, built_in_tools=["ask_user"], interrupt_deadline=deadline)


@pytest.mark.parametrize("answer", ["Huge", ""])
async def test_a_question_waits_with_no_worker_and_its_answer_joins_the_same_turn(tmp_path, answer):
    app = asking(tmp_path, choices=["S", "M"])
    [asked] = (await app.assert_parked("question")).interrupts
    assert (asked.kind, asked.question, asked.choices) == ("question", "Which size?", ("S", "M"))
    async with app.run() as session:
        assert not await session.resolve_interrupt(asked.id, True)
        assert await session.answer_question(asked.id, answer)
        assert not await session.answer_question(asked.id, "S")
    assert texts_seen(app.model) == ["Go.", "", answer or "The user's answer was empty."]
    assert len(await app.events("turn_start")) == 1


async def test_an_answer_that_is_none_of_the_choices_does_not_use_the_question_up(tmp_path):
    app = asking(tmp_path, choices=["S", "M"], allows_free_text=False)
    [asked] = (await app.start()).interrupts
    async with app.run() as session:
        assert [await session.answer_question(asked.id, answer) for answer in ("Huge", "M")] == [False, True]
    assert app.results[0].text == "M"


@pytest.mark.parametrize("reason", ["steered", "cancelled", "expired"])
async def test_a_question_is_rejected_by_a_steer_a_cancel_or_its_deadline(tmp_path, reason):
    app = asking(tmp_path, deadline=60)
    [asked] = (await app.start()).interrupts
    async with app.front_end() as session:
        if reason == "expired":
            app.clock.advance(60)
        else:
            await (session.steer("Forget it.") if reason == "steered" else session.cancel())
        assert not await session.answer_question(asked.id, "M")
    result = await app.finish()
    [end] = await app.events("tool_end")
    assert (end.status, result.stop_reason) == ("rejected", "cancelled" if reason == "cancelled" else "end_turn")
    assert f'"reason":"{reason}"' in end.content


async def test_a_tool_may_ask_several_times_and_is_approved_only_once(tmp_path):
    runs = []

    @libfx.tool(idempotent=False, requires_approval=True)
    async def book(ctx: libfx.ToolContext):
        runs.append(ctx.execution_id)
        return ctx.answers if len(ctx.answers) == 2 else libfx.ToolInputRequested(f"Leg {len(ctx.answers) + 1}?")

    app = App(tmp_path, [call("book"), "done"], tools=[book])
    [asked] = (await app.start()).interrupts
    async with app.run() as session:
        await session.resolve_interrupt(asked.id, True)
    for question, answer in [("Leg 1?", "Oslo"), ("Leg 2?", "Rome")]:
        [asked] = (await app.snapshot()).interrupts
        assert asked.question == question
        async with app.run() as session:
            await session.answer_question(asked.id, answer)
    assert (app.results[0].text, len(runs), len(set(runs))) == ('["Oslo","Rome"]', 3, 1)


@pytest.mark.parametrize("arguments", [{"question": " "}, {"question": "Which?", "allows_free_text": False}])
async def test_a_question_that_nobody_could_answer_fails_at_once(arguments):
    _, [result] = await play([call("ask_user", **arguments), "done"], built_in_tools=["ask_user"])
    assert result.status == "failed"
    assert "Nothing was asked" in error_in(result)["message"]
