import asyncio
import dataclasses
import itertools
import signal
import subprocess
import sys

import pytest

import libfx
from support.restarts import App
from support.sdk import call, error_in, play, scripted, texts_seen, until


def shop(folder, answers=None, **options):
    @libfx.tool(idempotent=False, requires_approval=True, ordered=True)
    async def refund(order: int, cents: int = 100):
        app.refunds.append((order, cents))

    app = App(folder, answers or [call("refund", order="17"), "done", "again"], tools=[refund], **options)
    app.refunds = []
    return app


async def test_an_approval_waits_with_no_worker_and_is_answered_after_a_restart(tmp_path):
    app = shop(tmp_path)
    [asked] = (await app.assert_parked("approval")).interrupts
    assert (asked.kind, asked.call.name, asked.deadline, app.refunds) == ("approval", "refund", None, [])
    app.clock.advance(10**8)
    async with app.run() as session:
        assert await session.resolve_interrupt(asked.id, True, "Fine.")
    assert app.refunds == [(17, 100)]
    assert texts_seen(app.model) == ["Go.", "", "null"]  # Nothing says that it was interrupted.
    [resolved] = await app.events("interrupt_resolved", "turn_resume")
    assert (resolved.id, resolved.outcome, resolved.text) == (asked.id, "approved", "Fine.")


async def test_a_denial_rejects_the_call_and_tells_the_model_why(tmp_path):
    app = shop(tmp_path)
    [asked] = (await app.start()).interrupts
    async with app.run() as session:
        assert await session.resolve_interrupt(asked.id, False, "Too late for that order.")
        assert not await session.resolve_interrupt(asked.id, True)
    [result] = app.results
    assert (app.refunds, result.status, error_in(result)["user_message"]) == (
        [],
        "rejected",
        "Too late for that order.",
    )


async def test_of_answers_given_at_once_only_one_counts(tmp_path):
    app = shop(tmp_path)
    [asked] = (await app.start()).interrupts
    verdicts = [False, True, False, True]
    async with app.run() as one, app.run() as two:
        sessions = [one, two, two, one]
        won = await asyncio.gather(*(s.resolve_interrupt(asked.id, v) for s, v in zip(sessions, verdicts, strict=True)))
    await app.finish()
    assert sum(won) == 1
    assert len(app.refunds) == verdicts[won.index(True)]


async def test_an_answer_of_the_wrong_kind_or_id_leaves_the_approval_open(tmp_path):
    app = shop(tmp_path)
    [asked] = (await app.start()).interrupts
    async with app.run() as session:
        assert not await session.answer_question(asked.id, "yes")
        assert not await session.resolve_interrupt("other", True)
        with pytest.raises(TypeError, match="True or False"):
            await session.resolve_interrupt(asked.id, "no")
        assert app.refunds == []
        assert await session.resolve_interrupt(asked.id, True)


@pytest.mark.parametrize(("after", "counts"), [(59.9, True), (60, False)])
async def test_an_answer_counts_if_it_was_stored_before_the_deadline_however_late_the_worker(tmp_path, after, counts):
    app = shop(tmp_path, interrupt_deadline=60)
    [asked] = (await app.start()).interrupts
    assert asked.deadline == app.clock.now() + 60
    app.clock.advance(after)
    async with app.front_end() as session:
        assert await session.resolve_interrupt(asked.id, True) == counts
    app.clock.advance(3600)
    await app.finish()
    assert (len(app.refunds), app.results[0].status) == ((1, "succeeded") if counts else (0, "rejected"))


@pytest.mark.parametrize("rival", ["deadline", "steer", "cancel"])
async def test_an_answer_that_is_overtaken_on_its_way_to_the_store_loses(tmp_path, monkeypatch, rival):
    app = shop(tmp_path, interrupt_deadline=60)
    [asked] = (await app.start()).interrupts
    async with app.front_end() as other, app.front_end() as session:
        submit = app.store.submit

        async def overtaken(*arguments):
            if rival == "deadline":
                app.clock.advance(60)
            else:
                await (other.steer("Wait.") if rival == "steer" else other.cancel())
            return await submit(*arguments)

        monkeypatch.setattr(app.store, "submit", overtaken)
        assert not await session.resolve_interrupt(asked.id, True)
    await app.finish()
    assert ([end.status for end in await app.events("tool_end")], app.refunds) == (["rejected"], [])


@pytest.mark.parametrize("order", list(itertools.permutations(["answer", "steer", "cancel"], 2)), ids="-".join)
async def test_the_first_of_an_answer_a_steer_and_a_cancel_settles_the_approval(tmp_path, order):
    app = shop(tmp_path)
    [asked] = (await app.start()).interrupts
    async with app.front_end() as session:
        for input in order:
            if input == "answer":
                assert await session.resolve_interrupt(asked.id, True) == (order[0] == "answer")
            else:
                await (session.steer("Wait.") if input == "steer" else session.cancel())
    await app.finish()
    [resolved], [end] = await app.events("interrupt_resolved"), await app.events("tool_end")
    assert resolved.outcome == {"answer": "approved", "steer": "steered", "cancel": "cancelled"}[order[0]]
    assert len(app.refunds) == (order == ("answer", "steer"))
    if order == ("answer", "cancel"):
        assert end.status == "failed"
        assert '"message":"the tool did not run, so it is safe to call again' in end.content
    elif order[0] != "answer":
        assert end.status == "rejected"
    if "steer" in order:
        assert texts_seen(app.model)[-1] == "Wait."
        assert len(await app.events("turn_start")) == 1 + ("cancel" in order)


async def test_an_approved_call_runs_with_the_arguments_shown_even_if_a_default_has_changed(tmp_path):
    app, paid = shop(tmp_path), []
    [asked] = (await app.start()).interrupts
    assert asked.call.input == {"order": 17, "cents": 100}

    @libfx.tool(idempotent=False, requires_approval=True)
    async def refund(order: int, cents: int = 999):
        paid.append(cents)

    async with app.run(tools=[refund]) as session:
        await session.resolve_interrupt(asked.id, True)
    assert paid == [100]


async def test_a_generated_default_is_shown_and_kept_through_retries(tmp_path):
    numbers, seen = itertools.count(), []

    @dataclasses.dataclass
    class Parcel:
        items: list[str]
        number: int = dataclasses.field(default_factory=numbers.__next__)

    @libfx.tool(effect="idempotent_write", requires_approval=True)
    async def ship(parcel: Parcel):
        seen.append(dataclasses.asdict(parcel))
        parcel.items.pop()
        raise OSError("down")

    app = App(tmp_path, [call("ship", parcel={"items": ["a", "b"]}), "done"], tools=[ship])
    [asked] = (await app.start()).interrupts
    async with app.run() as session:
        await session.resolve_interrupt(asked.id, True)
    assert seen == [asked.call.input["parcel"]] * 3


async def test_ordered_writes_ask_one_at_a_time_and_a_denial_skips_the_rest(tmp_path):
    app = shop(tmp_path, [[call("refund", order=n) for n in (1, 2, 3)], "done"])
    snapshot = await app.start()
    for order, approved in [(1, True), (2, False)]:
        [asked] = snapshot.interrupts
        assert asked.call.input["order"] == order
        async with app.run() as session:
            await session.resolve_interrupt(asked.id, approved)
        snapshot = await app.snapshot()
    assert [result.status for result in app.results] == ["succeeded", "rejected", "failed"]
    assert (app.refunds, error_in(app.results[2])["type"]) == ([(1, 100)], "skipped")


async def test_an_approved_call_whose_tool_is_gone_ends_with_an_error(tmp_path):
    app = shop(tmp_path)
    [asked] = (await app.start()).interrupts
    async with app.run(tools=[]) as session:
        await session.resolve_interrupt(asked.id, True)
    assert (error_in(app.results[0])["type"], (await app.snapshot()).status) == ("unknown_tool", "idle")


KILLED_WHILE_WAITING = """
import asyncio, os, sys, libfx

def noting(name, **options):
    return libfx.tool(name=name, idempotent=False, writes=False, **options)(lambda: os.write(1, name.encode()))

async def main():
    model = libfx.ScriptedModel([[libfx.ScriptedModel.call(name) for name in "abc"]])
    tools = [noting("a"), noting("b", requires_approval=True), noting("c")]
    agent = libfx.create_agent(model=model, tools=tools, durability=libfx.local(sys.argv[1], lease=3600))
    seen = []
    async for event in agent.session("s").prompt("Go."):
        seen.append(event.type)
        if seen.count("tool_end") == 2 and "interrupt_raised" in seen:
            os.kill(os.getpid(), 9)

asyncio.run(main())
"""


async def test_of_three_parallel_calls_only_the_one_that_awaited_approval_runs_after_a_kill(tmp_path):
    done = subprocess.run([sys.executable, "-c", KILLED_WHILE_WAITING, tmp_path], capture_output=True, text=True)
    assert (done.returncode, sorted(done.stdout)) == (-signal.SIGKILL, ["a", "c"]), done.stderr
    ran = []

    def noting(name, **options):
        return libfx.tool(name=name, idempotent=False, writes=False, **options)(lambda: ran.append(name))

    tools = [noting("a"), noting("b", requires_approval=True), noting("c")]
    agent, model = scripted(["done"], libfx.local(tmp_path), tools=tools)
    async with agent:
        session = agent.session("s")
        [asked] = (await session.snapshot()).interrupts
        assert [await session.resolve_interrupt(asked.id, True) for _ in range(2)] == [True, False]
    assert ran == ["b"]
    assert [message.status for message in model.requests[0].messages[2:]] == ["succeeded"] * 3


async def refuses(input):
    return False


def exits(_):
    sys.exit(1)


async def is_cancelled(_):
    raise asyncio.CancelledError


@pytest.mark.parametrize(
    ("rule", "asks"),
    [(refuses, False), (lambda input: input["missing"], True), (exits, True), (is_cancelled, True), (False, False)],
)
async def test_a_predicate_may_be_async_and_one_that_raises_means_yes(rule, asks):
    tool = libfx.tool(name="t", effect="unclassified", requires_approval=rule)(lambda: "ran")
    _, [result] = await play([call("t"), "done"], tools=[tool], on_permission=lambda _: "reject_once")
    assert result.status == ("rejected" if asks else "succeeded")


@pytest.mark.parametrize(
    ("on_permission", "says"), [(exits, "SystemExit"), (is_cancelled, "CancelledError"), (bool, "allow_once")]
)
async def test_an_on_permission_that_goes_wrong_denies_and_says_how(on_permission, says):
    tool = libfx.tool(name="t", effect="unclassified")(lambda: "ran")
    result, [message] = await play([call("t"), "done"], tools=[tool], on_permission=on_permission)
    assert (result.text, message.status) == ("done", "rejected")
    assert says in message.text


async def test_an_on_permission_that_never_answers_meets_the_deadline_or_a_cancel():
    asked = asyncio.Event()

    async def never(_):
        asked.set()
        await asyncio.Event().wait()

    options = {"tools": [libfx.tool(name="t", effect="unclassified")(lambda: "ran")], "on_permission": never}
    _, [message] = await play([call("t"), "done"], interrupt_deadline=0.01, **options)
    assert (message.status, error_in(message)["reason"]) == ("rejected", "expired")
    asked.clear()
    agent, _ = scripted([call("t")], **options)
    async with agent:
        turn = agent.session().prompt("Go.")
        await asked.wait()
        await turn.cancel()
        assert "the tool did not run" in (await until(turn, "tool_end")).content


async def test_allow_always_lasts_for_its_session_across_a_restart(tmp_path):
    asked = []
    app = shop(
        tmp_path, [call("refund", order=1), "done"] * 3, on_permission=lambda r: asked.append(r) or "allow_always"
    )
    await app.start()
    await app.start()
    async with app.agent() as agent:
        await agent.session("other").prompt("Go.").result
    assert ([request.session_id for request in asked], len(app.refunds)) == (["s", "other"], 3)


async def test_ask_mode_puts_writes_but_not_reads_to_the_user():
    tools = [libfx.tool(name=effect, effect=effect)(lambda: 1) for effect in ("read", "idempotent_write")]
    agent, _ = scripted([[call("read"), call("idempotent_write")]], tools=tools)
    async with agent:
        session = agent.session()
        await session.set_mode("ask")
        assert (await until(session.prompt("Go."), "interrupt_raised")).call.name == "idempotent_write"
