import asyncio
from collections import defaultdict

import pytest

import libfx
from support import wire
from support.sdk import call, play, scripted, until
from support.speech import Halting, HaltingModel, halting
from support.waiting import eventually


class Events(list):
    def __call__(self, event):
        self.append(event)

    def fields(self, type):
        """Of each event of this type: all but its type and time."""
        found = (vars(event) for event in self if event.type == type)
        return [{key: value for key, value in each.items() if key not in ("type", "timestamp")} for each in found]


class Hooks:
    def __init__(self, capture_content=False):
        self.capture_content, self.calls = capture_content, Events()

    def __getattr__(self, name):
        return self.calls


pay = libfx.tool(name="pay", idempotent=False, requires_approval=True)(lambda card: "SECRET receipt")


async def test_the_journal_reports_its_opening_and_each_write(process):
    await play(["done"], durability=(here := process()), on_event=(events := Events()))
    appends = events.fields("journal.append")
    assert [each["session_id"] for each in events.fields("journal.open")] == ["s"]
    assert (appends[-1]["cursor"], appends[-1]["barrier"], appends[0]["barrier"]) == (
        len(await here.records()),
        True,
        False,
    )
    assert all(isinstance(event, libfx.Diagnostic) and event.timestamp > 1e9 for event in events)


async def test_a_failed_write_is_reported_and_the_turn_still_ends(process):
    async def full(*_, **__):
        here.intercept.clear()
        raise error

    here, error, hooks = process(), libfx.FxStoreError("The disk is full."), Hooks()
    here.intercept["append"] = full
    result, _ = await play(["done"], durability=here, on_event=(events := Events()), hooks=hooks)
    assert events.fields("journal.error") == events.fields("session.error") == [{"session_id": "s", "error": error}]
    assert (result.text, hooks.calls.fields("journal.error")[0]["error"]) == ("done", error)


async def test_requests_are_reported_without_their_headers_or_bodies(serve):
    server = serve([{"status": 503}, {"text": "SECRET", "cut": 1}, "SECRET"])
    outcome, _ = await wire.ask(server, "SECRET", on_event=(events := Events()), provider={"api_key": "SECRET-key"})
    assert outcome.result.text == "SECRET"
    assert [each["url"] for each in events.fields("transport.start")] == [f"{server.url}/v1/chat/completions"] * 3
    assert [each["status"] for each in events.fields("transport.response")] == [503, 200, 200]
    assert [each["attempt"] for each in events.fields("transport.retry")] == [1, 2]
    assert (len(events.fields("transport.error")), events.fields("transport.activity")[-1]["bytes"] > 0) == (1, True)
    assert "SECRET" not in repr(events)


@pytest.mark.parametrize("on_permission", [None, lambda _: "allow_once"])
async def test_an_approval_is_reported_whether_it_is_answered_in_place_or_later(process, on_permission):
    options = {"tools": [pay], "on_permission": on_permission, "on_event": (events := Events())}
    async with scripted([call("pay", card="SECRET"), "done"], process(), **options)[0] as agent:
        turn = agent.session("s").prompt("Go.")
        if not on_permission:
            await agent.session("s").resolve_interrupt((await until(turn, "interrupt_raised")).id, True)
        await turn.result
    [request], [resolved] = events.fields("permission.request"), events.fields("permission.resolve")
    assert (request["name"], request["call_id"]) == ("pay", resolved["call_id"])
    assert (resolved["decision"], "SECRET" in repr(events)) == ("allow_once" if on_permission else "approved", False)


async def test_a_notice_is_reported():
    agent, model = halting([reply := Halting(rest="done")], libfx.memory(), on_event=(events := Events()))
    async with agent:
        agent.session("s").prompt("Go.", message_id="m")
        await reply.reached.wait()
        model.listener.notice("Mind the gap.")
        reply.go.set()
    assert events.fields("turn.notice") == [{"session_id": "s", "message_id": "m", "text": "Mind the gap."}]


async def test_a_worker_reports_its_start_readiness_and_exit(process):
    agent, _ = scripted([], here := process(), on_event=(events := Events()))
    opening = here.pause_before("due")
    async with agent:
        worker = asyncio.create_task(agent.run_worker())
        await opening.reached.wait()
        assert [event.type for event in events] == ["runtime.start"]
        opening.go.set()
        await eventually(lambda: len(events) > 1)
    await worker
    assert [event.type for event in events] == ["runtime.start", "runtime.ready", "runtime.exit"]


async def test_forwarded_input_and_a_refused_wake_are_reported(process):
    (owner, _), events = scripted(["a", "b"], here := process(), name="owner"), Events()
    async with owner, scripted([], here, name="other", on_event=events)[0] as other:
        for agent in (owner, other):
            await agent.session("s").prompt("Go.").result
        await other.wake_handler()({"not": "a wake"})
    assert events.fields("session.forwarded") == [{"session_id": "s", "agent": "owner"}]
    assert ["malformed" in each["reason"] for each in events.fields("session.refused")] == [True]


async def test_a_cut_off_is_reported_with_its_count():
    model, events = HaltingModel([Halting("Half")]), Events()
    async with await libfx.create_engine(model=model, on_event=events) as engine:
        await until(engine.session.prompt("Go.", message_id="m"), "text_delta")
        await engine.prompt("Go.", turn_id="m").cancel("handoff")
    assert events.fields("session.deadline") == [{"session_id": "engine", "message_id": "m", "cutoffs": 1}]


@pytest.mark.parametrize("capture", [False, True])
async def test_hooks_pair_up_and_hold_content_only_when_asked_to(process, capture):
    answers = [call("pay", card="SECRET"), call("ask_user", question="SECRET?"), "SECRET"]
    options = {"tools": [pay], "built_in_tools": ["ask_user"], "on_permission": lambda _: "allow_once"}
    async with scripted(answers, process(), hooks=(hooks := Hooks(capture)), **options)[0] as agent:
        turn = agent.session("s").prompt("SECRET")
        await agent.session("s").answer_question((await until(turn, "interrupt_raised")).id, "SECRET!")
    phases = defaultdict(list)
    for each in hooks.calls:
        kind, _, phase = each.type.partition(".")
        phases[kind].append(phase)
    assert set(phases.pop("journal")) == {"restore", "commit"}
    assert phases.pop("input") == [""]
    assert phases.keys() == {"hold", "turn", "step", "model", "tool", "permission", "wait"}
    assert all(seen == ["start", "end"] * (len(seen) // 2) for seen in phases.values())
    assert (hooks.calls.fields("turn.end")[0]["stop_reason"], hooks.calls.fields("tool.end")[0]["status"]) == (
        "end_turn",
        "succeeded",
    )
    carriers = {"model.start", "tool.start", "tool.end", "permission.start", "wait.start", "wait.end", "model.end"}
    telling = {each.type for each in hooks.calls if "SECRET" in repr(each)}
    assert telling == (carriers if capture else set())


async def test_captured_content_is_the_hooks_own_to_keep_or_to_scrub():
    hooks, echo = Hooks(capture_content=True), libfx.tool(name="echo", effect="read")(lambda card: card)
    hooks.on_tool_start = lambda event: event.content.update(card="****")
    _, [result] = await play([call("echo", card="1234"), "done"], tools=[echo], hooks=hooks)
    assert [message.text for message in hooks.calls.fields("model.start")[0]["content"].messages] == ["Go."]
    assert result.text == "1234"


async def test_a_span_that_fails_ends_with_the_errors_kind_and_not_its_text():
    await play([KeyError("SECRET")], hooks=(hooks := Hooks()))
    assert (hooks.calls.fields("model.end")[0]["error"], "SECRET" in repr(hooks.calls)) == ("KeyError", False)


@pytest.mark.parametrize("error", [RuntimeError, asyncio.CancelledError])
@pytest.mark.parametrize("is_async", [False, True])
async def test_callbacks_that_raise_change_nothing(process, error, is_async):
    def fail(_):
        raise error

    async def fail_later(_):
        raise error

    (hooks := Hooks()).calls = callback = fail_later if is_async else fail
    options = {"tools": [pay], "on_permission": lambda _: "allow_once", "on_event": callback, "hooks": hooks}
    async with scripted([call("pay", card="1"), "a", "b"], process(), **options)[0] as agent:
        assert [(await agent.prompt("Go.").result).text for _ in range(2)] == ["a", "b"]


async def test_closing_waits_for_async_callbacks_but_not_for_ever(monkeypatch):
    async def slowly(event):
        await asyncio.sleep(0.02)
        events.append(event)

    events = []
    await play(["done"], on_event=slowly)
    assert events[-1].barrier
    monkeypatch.setattr("libfx.engine.observer.FINISH_SECONDS", 0.01)
    before = asyncio.all_tasks()
    await play(["done"], on_event=lambda _: asyncio.Event().wait())
    await eventually(lambda: asyncio.all_tasks() <= before)
