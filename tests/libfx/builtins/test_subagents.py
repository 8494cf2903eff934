import asyncio
import json
import random

import pytest

import libfx
from libfx.host import Children, open_timeline
from support.sdk import Gated, call, error_in, scripted, until
from support.waiting import PATIENCE


def team(durability=None, limits=None, **options):
    """Each script is named by the first word that its session was told, and gives one answer to each request."""
    scripts, seen = options.pop("scripts"), {}

    async def respond(request):
        name = request.messages[0].text.split()[0]
        seen[name] = request
        answer = scripts[name][sum(message.role == "assistant" for message in request.messages)]
        return await answer() if callable(answer) else answer

    return scripted(respond, durability, subagents=limits or libfx.Subagents(), **options)[0], seen


def run(task, **more):
    return call("subagent", action="run", task=task, **more)


def do(action, agent="", **more):
    return call("subagent", action=action, agent=agent, **more)


def results(request):
    return [message for message in request.messages if message.role == "tool"]


async def statuses(session):
    return {child.name: child.status for child, _ in await Children.of(session).tree()}


async def test_children_run_in_parallel_and_their_replies_are_the_results():
    both = asyncio.Barrier(2)

    async def meet():
        await both.wait()
        return "Met."

    scripts = {"top": [[run("a job", model="small", effort="low"), run("b job")], "Done."], "a": [meet], "b": [meet]}
    agent, seen = team(scripts=scripts)
    async with agent:
        session = agent.session("s", context={"user": 7}, model="large", scope="here")
        assert (await session.prompt("top secret").result).text == "Done."
        assert await statuses(session) == {"task-1": "completed", "task-2": "completed"}
        assert sorted((str(each.parent), each.scope) for each in await agent.list_sessions()) == [
            ("None", "here"),
            *[("s", "here")] * 2,
        ]
    assert sorted(each.text for each in results(seen["top"])) == [
        f"Subagent task-{n} has finished. Its reply:\n\nMet." for n in (1, 2)
    ]
    assert [(seen[name].model, seen[name].effort) for name in "ab"] == [("small", "low"), ("large", None)]
    assert "secret" not in seen["a"].messages[0].text


async def test_a_turn_waits_for_a_child_in_the_background_and_hears_it_once():
    slow = Gated(effect="read")
    scripts = {"top": [run("a", background=True), "Waiting.", "Heard."], "a": [call("slow"), "Found it."]}
    agent, seen = team(scripts=scripts, tools=[slow.tool])
    async with agent:
        turn = agent.session("s").prompt("top")
        async for event in turn.lines():
            if event.type == "text_delta":
                slow.go.set()
        assert (await turn.result).text == "Heard."
    reports = [message.text for message in seen["top"].messages if "Found it." in message.text]
    assert len(reports) == 1 and "not a message from the user" in reports[0]


async def test_a_named_child_remembers_and_can_be_managed():
    top = [do("message", "ann", message="a one", instructions="a rule"), do("configure", "ann", model="other")]
    top += [do("close", "ann"), do("message", "ann", message="no"), do("reopen", "ann")]
    top += [do("message", "ann", message="two"), do("inspect", "ann"), do("inspect"), do("cancel", "bob"), "Done."]
    agent, seen = team(scripts={"top": top, "a": ["First.", "Second."]})
    async with agent:
        await agent.session("s").prompt("top").result
    _, _, closed, refused, _, second, inspected, listed, unknown = results(seen["top"])
    assert "ann: archived" in closed.text and "Reopen it" in refused.text and second.text.endswith("Second.")
    assert (seen["a"].model, [each.text for each in seen["a"].messages[1:]]) == ("other", ["First.", "two"])
    assert "- said: First.\n- was told: two\n- said: Second." in inspected.text
    assert listed.text.startswith("ann: idle") and "Yours are: ann." in error_in(unknown)["message"]


@pytest.mark.parametrize("background", [False, True])
async def test_a_cancel_stops_every_descendant_and_a_resume_goes_on(background):
    slow = Gated(effect="read")
    top = [run("a", agent="ann", background=background), *["Waiting."] * background, do("resume", "ann"), "Done."]
    agent, seen = team(scripts={"top": top, "a": [run("b"), "Went on."], "b": [call("slow")]}, tools=[slow.tool])
    async with agent:
        turn = (session := agent.session("s")).prompt("top")
        await slow.started.wait()
        await until(turn, "text_delta") if background else None
        await turn.cancel()
        assert (await turn.result).stop_reason == "cancelled"
        assert await statuses(session) == {"ann": "cancelled", "task-1": "cancelled"}
        assert (await session.prompt("Go on.").result).text == "Done."
    assert results(seen["top"])[-1].text.endswith("Went on.")


async def test_a_steer_is_heard_while_a_child_works():
    slow = Gated(effect="read")
    scripts = {"top": [run("a"), "Still at it.", "Done."], "a": [call("slow"), "Found."]}
    agent, seen = team(scripts=scripts, tools=[slow.tool])
    async with agent:
        turn = (session := agent.session("s")).prompt("top")
        await slow.started.wait()
        await session.steer("How is it going?")
        await until(turn, "text_delta")
        slow.go.set()
        assert (await turn.result).text == "Done."
    assert seen["top"].messages[-1].text.endswith("Found.")


async def test_a_grandchilds_approval_reaches_the_parents_reader_and_outlasts_the_process(tmp_path):
    (act := Gated("act", idempotent=False)).go.set()
    scripts = {"top": [run("a", permission_mode="ask"), "Waiting.", "Done."], "b": [call("act"), "Acted."]}
    scripts["a"] = [run("b", permission_mode="code"), "Waiting.", "Passed on."]
    agent, _ = team(libfx.local(tmp_path), scripts=scripts, tools=[act.tool])
    async with agent:
        raised = await until(agent.session("s").prompt("top"), "interrupt_raised")
    assert (raised.call.name, act.runs) == ("act", [])
    agent, seen = team(libfx.local(tmp_path), scripts=scripts, tools=[act.tool])
    async with agent:
        session = agent.session("s")
        [shown], parents = (await session.snapshot()).interrupts, {i.id: i.parent for i in await agent.list_sessions()}
        assert (shown.id, shown.subagent, parents[parents[raised.subagent]]) == (raised.id, raised.subagent, "s")
        assert await session.resolve_interrupt(raised.id, approved=True)
        assert (await session.resume().result).text == "Done."
    assert len(act.runs) == 1 and seen["top"].messages[-1].text.endswith("Passed on.")


async def test_plan_mode_binds_a_child():
    act = Gated("act", idempotent=False)
    scripts = {"top": [run("a"), "Done."], "a": [call("act"), "Could not."]}
    agent, seen = team(scripts=scripts, tools=[act.tool], plan_mode_tools=["subagent"])
    async with agent:
        await agent.session("s").prompt("top", plan_mode=True).result
    assert (act.runs, error_in(results(seen["a"])[0])["type"]) == ([], "plan_mode")


async def test_depth_and_counts_are_limited():
    slow = Gated(effect="read")
    top = [[run("a", background=True), run("a", background=True)], do("cancel", "task-1"), run("b"), run("b"), "Done."]
    scripts = {"top": top, "a": [call("slow")], "b": [run("c"), "Alone."]}
    limits = libfx.Subagents(max_depth=1, max_running=1, max_children=2)
    agent, seen = team(limits=limits, scripts=scripts, tools=[slow.tool])
    async with agent:
        assert (await agent.session("s").prompt("top").result).text == "Done."
    said = " ".join(each.text for each in results(seen["top"]))
    assert "Only 1 subagents may work" in said and "only 2 subagents" in said
    assert "nested only 1 deep" in results(seen["b"])[0].text


async def test_a_task_of_over_64_kib_starts_no_child():
    agent, seen = team(scripts={"top": [run("é" * 32_769), "Done."]})
    async with agent:
        await (session := agent.session("s")).prompt("top").result
        assert "at most 65536 bytes" in results(seen["top"])[0].text and not await statuses(session)


async def test_a_child_that_fails_is_an_error_that_the_parent_can_act_on():
    agent, seen = team(scripts={"top": [run("a"), "Sorry."], "a": [libfx.ModelError("No such model.")]})
    async with agent:
        assert (await agent.session("s").prompt("top").result).text == "Sorry."
    assert "stopped before it had finished: No such model." in error_in(results(seen["top"])[0])["message"]


async def test_attaching_needs_approval_and_makes_no_cycle():
    top = [do("attach", "s"), do("attach", "old"), do("message", "old", message="More."), do("detach", "old"), "Done."]
    asked = []
    agent, seen = team(
        scripts={"top": top, "a": ["One.", "Two."]},
        on_permission=lambda request: asked.append(request.input["action"]) or "allow_once",
    )
    async with agent:
        await agent.session("old").prompt("a").result
        await agent.session("s").prompt("top").result
        assert [each.parent for each in await agent.list_sessions()] == [None, None]
    cycle, _, answered, _ = results(seen["top"])
    assert "child of itself" in cycle.text and answered.text.endswith("Two.")
    assert asked == ["attach", "attach", "detach"]


@pytest.mark.parametrize(
    "arguments",
    [
        {"action": "run"},
        {"action": "run", "task": " "},
        {"action": "run", "task": "x" * 70_000},
        {"action": "run", "task": "a", "agent": "\x1b[2J"},
        {"action": "run", "task": "a", "permission_mode": "root"},
        {"action": "message", "message": "a"},
        {"action": "resume"},
        {"action": "attach", "agent": "../\ud800"},
    ],
)
async def test_a_bad_call_is_refused_and_makes_no_child(arguments):
    scripts = {"top": [libfx.ToolCall("subagent", json.dumps(arguments)), "Done."]}
    agent, seen = team(scripts=scripts, on_permission=lambda _: "allow_once")
    async with agent:
        assert (await agent.session("s").prompt("top").result).text == "Done."
        assert len(await agent.list_sessions()) == 1
    assert results(seen["top"])[0].status != "succeeded" and "Error" not in results(seen["top"])[0].text


def paid(answer, cost=0.25):
    return [answer, libfx.Usage(90, 10, cost=cost)]


@pytest.mark.parametrize(("limit", "raised"), [({"max_cost": 0.75}, {"max_cost": 2}), ({"max_tokens": 300}, {})])
async def test_a_budget_counts_children_pauses_them_and_lets_them_go_on(tmp_path, limit, raised):
    (act := Gated("act", idempotent=False)).go.set()
    scripts = {"top": [paid(run("a")), paid("Waiting."), paid("Done.")]}
    scripts["a"] = [paid(call("act")), paid(call("act")), paid("Acted twice.")]

    async def work(text, **limits):
        budget = libfx.Budget(store := libfx.local(tmp_path), **limits)
        agent, seen = team(store, scripts=scripts, tools=[act.tool], spend_limit=budget)
        async with agent:
            result = await (session := agent.session("s")).prompt(text).result
            return result, await statuses(session), await budget.spent("s"), seen

    for text in ("top", "Go on."):
        result, children, spent, _ = await work(text, **limit)
        assert (result.error.code, children, spent.tokens) == ("FX_SPEND_LIMIT", {"task-1": "paused"}, 300)
    result, children, _, seen = await work("Go on.", **raised)
    assert (result.stop_reason, children, len(act.runs)) == ("end_turn", {"task-1": "completed"}, 2)
    assert sum("Acted twice." in each.text for each in seen["top"].messages) == 1


async def test_a_budget_in_dollars_stops_at_the_first_reply_with_no_price():
    budget = libfx.Budget(store := libfx.memory(), max_cost=100)
    agent, _ = team(store, scripts={"top": [paid(do("inspect"), None), paid("Done.")]}, spend_limit=budget)
    async with agent:
        assert "is unknown" in (await agent.session("s").prompt("top").result).error.message
        budget.set(max_cost=None, max_tokens=1000)
        assert (await agent.session("s").prompt("Go on.").result).text == "Done."


@pytest.mark.parametrize("seed", range(8))
async def test_however_a_turn_is_disturbed_it_leaves_no_child_working_and_repeats_nothing(seed):
    rng, runs = random.Random(seed), []

    async def dawdle():
        for _ in range(rng.randrange(60)):
            await asyncio.sleep(0)

    @libfx.tool(idempotent=False)
    async def act(ctx: libfx.ToolContext):
        runs.append(ctx.execution_id)
        await dawdle()

    async def respond(request):
        await dawdle()
        if sum(message.role == "assistant" for message in request.messages) > 2:
            return f"Reply {rng.random()}."
        name, background = rng.choice(["ann", "bob"]), rng.random() < 0.5
        choices = [run("a", background=background), do("message", name, message="a", background=background)]
        return rng.sample([*choices, *choices[1:], do("cancel", name), do("resume", name), call("act")], 2)

    store, options = libfx.memory(), {"tools": [act], "subagents": libfx.Subagents()}
    agent, _ = scripted(respond, store, **options)
    await agent.session("s").prompt("top").accepted
    for _ in range(4):
        await dawdle()
        match rng.choice(["steer", "cancel", "restart"]):
            case "steer":
                await agent.session("s").steer("More.")
            case "cancel":
                await agent.session("s").cancel()
            case "restart":
                await agent.close(timeout=0)
                agent, _ = scripted(respond, store, **options)
                await agent.session("s").resume().accepted
    async with agent:
        await agent.session("s").prompt("Last.").result
        assert not any(info.unfinished for info in await agent.list_sessions(limit=1000))
    assert len(runs) == len(set(runs))


async def test_a_turn_that_yields_near_a_deadline_keeps_its_child(tmp_path):
    slow = Gated(effect="read")
    scripts = {"top": [run("a"), "Waiting.", "Done."], "a": [call("slow"), "Found."]}
    agent, _ = team(libfx.local(tmp_path), scripts=scripts, tools=[slow.tool])
    agent.session("s").prompt("top")
    await slow.started.wait()
    await agent.close(timeout=0.2)
    slow.go.set()
    agent, seen = team(libfx.local(tmp_path), scripts=scripts, tools=[slow.tool])
    async with agent:
        assert (await agent.session("s").resume().result).stop_reason == "end_turn"
        assert await statuses(agent.session("s")) == {"task-1": "completed"}
    assert sum("Found." in message.text for message in seen["top"].messages) == 1


async def test_what_a_child_spent_stays_in_the_budget_when_it_is_detached_and_counts_once_when_it_returns():
    budget = libfx.Budget(store := libfx.memory())
    scripts = {"top": [paid(run("a")), paid("Done.")], "a": [paid(run("b")), paid("A."), paid("More.")]}
    agent, _ = team(store, scripts=scripts | {"b": [paid("B.")]}, spend_limit=budget)
    async with agent:
        await (session := agent.session("s")).prompt("top").result
        assert (await budget.spent("s")).tokens == 500  # It is idle from here on, and its account is up to date.
        child = await (children := Children.of(session)).find("task-1")
        await children.detach(child)
        await agent.session(child.id).prompt("On your own.").result
        assert ((spent := await budget.spent("s")).tokens, spent.cost) == (500, 1.25)
        await children.attach(child.id)
        assert (await budget.spent("s")).tokens == 600


@pytest.mark.parametrize("consumer", ["queue", "worker"])
async def test_a_parent_that_holds_the_only_consumer_does_not_starve_its_children(consumer):
    class Queue(asyncio.Queue):
        async def enqueue(self, wake, delay):
            self.put_nowait(wake)

    async def consume():
        while True:
            await agent.wake_handler()(await queue.get())

    scripts = {"top": [run("a"), "Done."], "a": [run("b"), "A."], "b": ["B."]}
    agent, _ = team(libfx.world(queue := Queue(), libfx.memory()), scripts=scripts)
    serving = asyncio.create_task(consume() if consumer == "queue" else agent.run_worker(concurrency=1))
    try:
        assert (await asyncio.wait_for(agent.session("s").prompt("top").result, PATIENCE)).text == "Done."
    finally:
        await agent.close(timeout=0)
        serving.cancel()


async def test_a_message_to_a_mistyped_name_says_that_it_made_another_child():
    top = [do("message", name, message="a") for name in ("ann", "ann", "anne")]
    agent, seen = team(scripts={"top": [*top, "Done."], "a": ["One.", "Two."]})
    async with agent:
        await agent.session("s").prompt("top").result
    assert ["is new" in each.text for each in results(seen["top"])] == [True, False, True]


async def test_a_fork_leaves_a_paused_child_to_the_original():
    budget = libfx.Budget(store := libfx.memory(), max_tokens=100)
    agent, seen = team(store, scripts={"top": [paid(run("a")), "Waiting.", "Done."], "a": ["A."]}, spend_limit=budget)
    async with agent:
        await agent.session("s").prompt("top").result
        async with open_timeline(store, "s") as timeline:
            await timeline.fork("fork", "A fork", "Forked.")
        budget.set(max_cost=None, max_tokens=None)
        await agent.session("fork").prompt("Go on.").result
        assert await statuses(agent.session("s")) == {"task-1": "paused"}
        assert any("will not report here" in message.text for message in seen["top"].messages)
        await agent.session("s").prompt("Go on.").result
        assert await statuses(agent.session("s")) == {"task-1": "completed"}


@pytest.mark.parametrize("failing_read", [1, 2, 3])
async def test_a_store_that_fails_while_a_child_works_is_not_the_childs_failure(monkeypatch, failing_read):
    """A model that was told so would delegate again, and both children would do the work."""
    (act := Gated("act", idempotent=False)).go.set()
    scripts = {"top": [run("a"), "Done."], "a": [call("act"), "Acted."]}
    agent, seen = team(scripts=scripts, tools=[act.tool])
    store, reads = agent._link.runtime.store, []
    describe = store.describe

    async def flaky(id):
        if id != "s" and asyncio.current_task().get_coro().__name__ in ("_run", "_follow") and await describe(id):
            reads.append(id)
            if len(reads) == failing_read:
                raise libfx.FxStoreError("The database is restarting.")
        return await describe(id)

    monkeypatch.setattr(store, "describe", flaky)
    async with agent:
        assert (await agent.session("s").prompt("top").result).text == "Done."
    [result] = results(seen["top"])
    assert (result.status, result.text[-6:], len(act.runs)) == ("succeeded", "Acted.", 1)
    assert len(reads) >= failing_read


@pytest.mark.parametrize("reader", ["builtins.budgets", "builtins.subagents.family"])
async def test_a_store_that_fails_neither_spends_a_budget_nor_denies_a_call(monkeypatch, reader):
    from libfx.builtins.subagents.profiles import ancestry

    failures = [libfx.FxStoreError("The database is restarting.")]

    async def flaky(store, session):
        if failures:
            raise failures.pop()
        return await ancestry(store, session)

    monkeypatch.setattr(f"libfx.{reader}.ancestry", flaky)
    (act := Gated("act", idempotent=False)).go.set()
    budget = libfx.Budget(store := libfx.memory(), max_tokens=10**6)
    agent, _ = team(store, scripts={"top": [call("act"), "Done."]}, tools=[act.tool], spend_limit=budget)
    async with agent:
        assert (await agent.session("s").prompt("top").result).text == "Done."
    assert (len(act.runs), failures) == (1, [])
