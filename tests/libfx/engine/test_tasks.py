"""Work that goes on elsewhere, and is polled."""

import pytest

import libfx
from support.restarts import App
from support.sdk import call, play, texts_seen

RUNNING = libfx.ToolTaskStarted("job-1", 60)


def building(folder, polls, **options):
    polls = iter(polls)

    def poll(task_id, ctx):
        app.log.append(f"poll {task_id}")
        if isinstance(answer := next(polls), Exception):
            raise answer
        return answer

    def cancel(task_id, ctx):
        app.log.append(f"cancel {task_id}")
        raise OSError("down")

    @libfx.tool(effect="idempotent_write", poll_task=poll, cancel_task=cancel)
    async def build():
        app.log.append("start")
        return RUNNING

    app = App(folder, [call("build"), "done"], tools=[build], **options)
    app.log = []
    return app


async def test_a_task_is_polled_at_its_interval_across_restarts_and_never_started_again(tmp_path):
    app = building(tmp_path, [libfx.ToolTaskStarted("job-1", 120), {"built": True}])
    await app.assert_parked("task")
    for seconds, polls in [(59, 0), (1, 1), (119, 1), (1, 2)]:
        app.clock.advance(seconds)
        await app.look()
        assert app.log == ["start"] + ["poll job-1"] * polls
    assert texts_seen(app.model) == ["Go.", "", '{"built":true}']
    [started] = await app.events("tool_task_started")
    assert (started.task_id, started.interval) == ("job-1", 60)


@pytest.mark.parametrize(
    ("polls", "status"),
    [
        ([OSError("down"), OSError("down"), "built"], "succeeded"),
        ([OSError("down")] * 3, "outcome_unknown"),
        ([libfx.ToolExecutionError("down")], "failed"),
        ([libfx.ToolOutcomeUnknownError("down")], "outcome_unknown"),
    ],
)
async def test_a_poll_has_three_attempts_unless_it_gives_a_verdict(tmp_path, polls, status):
    app = building(tmp_path, polls)
    await app.start()
    app.clock.advance(60)
    await app.finish()
    assert (app.results[0].status, app.log) == (status, ["start"] + ["poll job-1"] * len(polls))


async def test_a_steer_waits_for_the_task(tmp_path):
    app = building(tmp_path, ["built"])
    await app.start()
    async with app.run() as session:
        await session.steer("Hurry.")
    snapshot = await app.snapshot()
    assert (snapshot.waiting_on, [queued.text for queued in snapshot.queued]) == ("task", ["Hurry."])
    app.clock.advance(60)
    await app.finish()
    assert texts_seen(app.model) == ["Go.", "", "built", "Hurry."]


async def test_a_cancel_tries_to_stop_the_task_and_leaves_its_outcome_unknown(tmp_path):
    app = building(tmp_path, [])
    await app.start()
    async with app.run() as session:
        await session.cancel()
    call_end, turn_end = await app.events("tool_end", "turn_end")
    assert (app.log, call_end.status, turn_end.stop_reason) == (
        ["start", "cancel job-1"],
        "outcome_unknown",
        "cancelled",
    )
    assert "job-1" in call_end.content


async def test_a_task_whose_tool_is_gone_has_an_unknown_outcome(tmp_path):
    app = building(tmp_path, [])
    await app.start()
    app.clock.advance(60)
    await app.finish(tools=[])
    assert app.results[0].status == "outcome_unknown"


async def test_a_task_outlasts_an_outage_of_its_source(tmp_path):
    class Source:
        down = False

        async def list_tools(self, context):
            if self.down:
                raise OSError("down")
            return tools

    app, source = building(tmp_path, ["built"]), Source()
    tools, app.options = app.options["tools"], {"tool_sources": [source]}
    await app.start()
    for source.down, status in [(True, "waiting"), (False, "idle")]:
        app.clock.advance(60)
        assert (await app.look()).status == status
    assert app.results[0].text == "built"


@pytest.mark.parametrize(("interval", "poll"), [(0.5, print), (86_401, print), (5, None)])
async def test_a_task_that_cannot_be_followed_is_not_started_again(interval, poll):
    runs = []

    @libfx.tool(effect="idempotent_write", poll_task=poll)
    async def build():
        runs.append(1)
        return libfx.ToolTaskStarted("job-1", interval)

    _, [result] = await play([call("build"), "done"], tools=[build])
    assert (result.status, runs) == ("outcome_unknown", [1])
