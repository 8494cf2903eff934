"""Limits on what model calls may cost, in tokens and in time."""

import asyncio

import pytest

import libfx
from libfx.engine import spend
from support.restarts import App
from support.sdk import call, play, scripted, texts_seen, until

BUSY = libfx.ModelError("busy", retryable=True, retry_after=0)
look = libfx.tool(name="look", effect="read")(lambda: "seen")


class Budget:
    def __init__(self, tokens=100):
        self.tokens, self.checks, self.reports = tokens, [], []

    async def check_model_call(self, call):
        self.checks.append(call)
        return None if self.tokens > 0 else "no tokens are left"

    async def report_model_usage(self, report):
        self.reports.append(report)
        self.tokens -= report.usage.output_tokens


async def test_every_attempt_is_checked_and_reported_and_a_refusal_ends_the_turn():
    answers = [BUSY, [call("look"), libfx.Usage(output_tokens=100)], "done"]
    agent, model = scripted(answers, tools=[look], spend_limit=(budget := Budget()))
    async with agent:
        session = agent.session("s", context={"team": 7})
        error = (await session.prompt("Go.", message_id="m").result).error
        assert (error.message, error.code) == ("the model call was refused: no tokens are left", "FX_SPEND_LIMIT")
        assert (len(model.requests), [check.attempt for check in budget.checks]) == (2, [1, 2, 1])
        assert [(c.session_id, c.message_id, c.context) for c in budget.checks] == [("s", "m", {"team": 7})] * 3
        assert [report.usage.output_tokens for report in budget.reports] == [0, 100]
        budget.tokens = 1
        assert (await session.prompt("Again.").result).text == "done"
    assert len({report.report_id for report in budget.reports}) == 3
    assert texts_seen(model) == ["Go.", "", "seen", "Again."]  # The failed turn's call is still in sight.


async def hangs(_):
    await asyncio.Event().wait()


async def exits(_):
    raise SystemExit


@pytest.mark.parametrize(
    ("check", "says"),
    [(hangs, "no answer in"), (exits, "SystemExit"), (lambda _: 1 / 0, "ZeroDivision"), (lambda _: False, "reached")],
)
async def test_a_check_that_does_not_allow_the_call_blocks_it(monkeypatch, check, says):
    monkeypatch.setattr(spend, "TIMEOUT_SECONDS", 0.01 if check is hangs else 30)
    budget = Budget()
    budget.check_model_call = check
    agent, model = scripted(["done"], spend_limit=budget)
    async with agent:
        assert says in (await agent.prompt("Go.").result).error.message
    assert model.requests == []


@pytest.mark.parametrize("report", [hangs, exits])
async def test_a_report_that_fails_is_only_logged(monkeypatch, caplog, report):
    monkeypatch.setattr(spend, "TIMEOUT_SECONDS", 0.01)
    budget = Budget()
    budget.report_model_usage = report
    result, _ = await play([call("look"), "done"], tools=[look], spend_limit=budget)
    assert (result.text, caplog.text.count("could not be reported")) == ("done", 2)


async def test_a_cancel_does_not_cut_a_report_short():
    class Slow(Budget):
        async def report_model_usage(self, report):
            await turn.cancel()
            for _ in range(100):
                await asyncio.sleep(0)
            await super().report_model_usage(report)

    agent, _ = scripted([[call("look"), libfx.Usage(output_tokens=7)]], tools=[look], spend_limit=(budget := Slow()))
    async with agent:
        turn = agent.prompt("Go.")
        assert (await turn.result).stop_reason == "cancelled"
    assert budget.tokens == 93


async def test_a_slow_attempt_is_repeated_alone_and_its_text_is_dropped(tmp_path):
    runs = []

    class Stalls(libfx.ScriptedModel):
        async def _reply(self, request, listener):
            if len(self.requests) == 1 and not budget.reports[1:]:
                listener.text("Let me th")
                await asyncio.Event().wait()
            return await super()._reply(request, listener)

    options = {"spend_limit": (budget := Budget()), "run_model_limit": libfx.ModelLimit(timeout=0.02)}
    app = App(tmp_path, [], tools=[libfx.tool(name="look", effect="read")(lambda: runs.append(1))], **options)
    app.model = Stalls([call("look"), "done"])
    async with app.run() as session:
        turn = session.prompt("Go.")
        retry = await until(turn, "model_retry")
        app.clock.advance(1)
        assert ((await turn.result).text, retry.error.code, runs) == ("done", "FX_MODEL_TIMEOUT", [1])
    assert [message.text for message in (await app.snapshot()).messages] == ["Go.", "", "null", "done"]


@pytest.mark.parametrize(
    ("limit", "attempts"),
    [(libfx.ModelLimit(), 3), (libfx.ModelLimit(attempts=5), 5), (libfx.ModelLimit(total_timeout=150), 2)],
)
async def test_a_request_is_given_up_at_its_attempts_or_its_total_time(tmp_path, limit, attempts):
    app = App(tmp_path, lambda _: app.clock.advance(100) or BUSY, run_model_limit=limit)
    async with app.run() as session:
        assert f"after {attempts} attempts" in (await session.prompt("Go.").result).error.message
    assert len(app.model.requests) == attempts


async def test_a_scripted_model_answers_from_an_async_function_or_says_what_is_wrong():
    async def echo(request):
        return [request.instructions, request.messages[-1].text, libfx.Usage(input_tokens=3)]

    result, _ = await play(echo, instructions="Say: ")
    assert (result.text, result.usage.input_tokens) == ("Say: Go.", 3)
    assert "no answers left" in (await play([]))[0].error.message
    assert "A scripted answer holds" in (await play([{"text": "hi"}]))[0].error.message
