import asyncio

import pytest

import libfx
from support.restarts import App
from support.sdk import Gated, call, results_seen, scripted

look = libfx.tool(name="look", effect="read")(lambda: "seen")
pay = libfx.tool(name="pay", idempotent=False)(lambda: "paid")


def todos(*statuses):
    return call("write_todos", todos=[{"content": f"Task {n}", "status": s} for n, s in enumerate(statuses)])


def offered(model):
    return [tool.name for tool in model.requests[-1].tools]


async def test_each_write_replaces_the_plan_and_raises_its_revision(tmp_path):
    writes = [todos("in_progress", "pending"), todos("done"), todos("completed"), todos(), "done"]
    app = App(tmp_path, writes, built_in_tools=["write_todos"])
    snapshot = await app.start()
    plans = [event.plan for event in await app.events("plan_updated")]
    assert [(p.revision, p.status, len(p.tasks)) for p in plans] == [
        (1, "active", 2),
        (2, "completed", 1),
        (3, "cleared", 0),
    ]
    assert (snapshot.plan, app.results[1].status) == (plans[-1], "failed")


async def test_plan_mode_lasts_while_there_is_a_draft_and_rejects_other_calls(tmp_path):
    answers = [[call("pay"), todos("pending")], "planned", call("pay"), todos(), "dropped", call("pay"), "done"]
    app = App(tmp_path, answers, tools=[look, pay])
    assert (await app.start(plan_mode=True)).plan.status == "draft"
    assert offered(app.model) == ["write_todos"]
    assert "planning only" in app.model.requests[-1].instructions
    await app.start()
    assert offered(app.model) == ["write_todos"]
    await app.start()
    assert (offered(app.model), app.model.requests[-1].instructions) == (["look", "pay"], "")
    assert [result.status for result in app.results if result.name == "pay"] == ["rejected", "rejected", "succeeded"]


@pytest.mark.parametrize(
    "allowed", [["look"], [look], iter(["look"]), lambda tool: not tool.writes, lambda tool: {"look": True}[tool.name]]
)
async def test_plan_mode_tools_adds_tools_to_plan_with(allowed):
    agent, model = scripted([[call("look"), call("pay")], "done"], tools=[look, pay], plan_mode_tools=allowed)
    async with agent:
        await agent.prompt("Plan.", plan_mode=True).result
    assert offered(model) == ["look", "write_todos"]
    assert {result.name: result.status for result in results_seen(model)} == {"look": "succeeded", "pay": "rejected"}


def test_plan_mode_tools_that_could_not_work_are_refused():
    async def never(tool):
        return False

    with pytest.raises(ValueError, match="plan_mode_tools names lok"):
        scripted([], tools=[look], plan_mode_tools=["lok"])
    with pytest.raises(TypeError, match="not async"):
        scripted([], plan_mode_tools=never)


async def test_a_plan_is_carried_out_once_and_only_at_its_current_revision(tmp_path):
    answers = [todos("pending"), todos("pending", "pending"), "planned", call("pay"), todos("completed"), "done"]
    app = App(tmp_path, answers, tools=[pay])
    await app.start(plan_mode=True)
    async with app.run() as session:
        with pytest.raises(libfx.FxError, match="Revision 1") as stale:
            await session.execute_plan(1)
        turns = await asyncio.gather(session.execute_plan(2), session.execute_plan(2), return_exceptions=True)
        assert {(await turn.result).text for turn in turns if isinstance(turn, libfx.Turn)} == {"done"}
        with pytest.raises(libfx.FxError, match="Revision 3"):
            await session.execute_plan(3)
    assert (stale.value.code, offered(app.model)) == ("FX_PLAN_STALE", ["pay", "write_todos"])
    assert [event.plan.status for event in await app.events("plan_updated")] == [
        "draft",
        "draft",
        "active",
        "completed",
    ]
    assert "- [pending] Task 1" in (await app.events("turn_start"))[-1].input
    assert len(await app.events("turn_start")) == 2


async def test_a_busy_session_does_not_start_its_plan():
    slow = Gated(effect="read")
    agent, _ = scripted([todos("pending"), call("slow"), "done"], tools=[slow.tool], plan_mode_tools=["slow"])
    async with agent:
        session = agent.session()
        session.prompt("Plan.", plan_mode=True)
        await slow.started.wait()
        try:
            with pytest.raises(libfx.FxError, match="busy"):
                await session.execute_plan(1)
        finally:
            slow.go.set()


async def test_a_plan_that_changes_just_before_its_turn_is_not_carried_out(tmp_path, monkeypatch):
    app = App(tmp_path, [todos("pending"), "planned", todos("pending", "pending"), "changed", call("pay")], tools=[pay])
    await app.start(plan_mode=True)
    async with app.run() as other, app.run() as session:
        submit = app.store.submit

        async def overtaken(*arguments):
            await other.prompt("Add a task.").result
            return await submit(*arguments)

        monkeypatch.setattr(app.store, "submit", overtaken)
        result = await (await session.execute_plan(1)).result
    assert (result.error.code, (await app.snapshot()).plan.status) == ("FX_PLAN_STALE", "draft")
