import pytest

import libfx
from support.sdk import call, scripted, until
from support.speech import Halting, halting


async def test_sessions_are_found_by_what_they_wait_on(process):
    pay = libfx.tool(name="pay", idempotent=False, requires_approval=True)(lambda: "paid")
    job = libfx.tool(name="job", idempotent=False, poll_task=lambda id, ctx: "done")(
        lambda: libfx.ToolTaskStarted("j", 3600)
    )
    waits = {
        "user_message": ("ok", "turn_end"),
        "approval": (call("pay"), "interrupt_raised"),
        "question": (call("ask_user", question="Which?"), "interrupt_raised"),
        "timer": (call("durable_wait", duration_seconds=3600, reason="Later."), "timer_started"),
        "task": (call("job"), "tool_task_started"),
        "busy": (busy := Halting("Hm.", " Done."), "text_delta"),
    }
    answers = [*(answer for answer, _ in waits.values()), "paid"]
    agent, _ = halting(answers, process(), tools=[pay, job], built_in_tools=["ask_user", "durable_wait"])
    other, _ = scripted([], process())
    async with agent, other:
        lines = {id: await until(agent.session(id).prompt("Go."), line) for id, (_, line) in waits.items()}
        found = {kind: [info.id for info in await other.list_sessions(waiting_on=kind)] for kind in list(waits)[:-1]}
        busy.go.set()
        assert await agent.session("approval").resolve_interrupt(lines["approval"].id, False)
    assert found == {kind: [kind] for kind in list(waits)[:-1]}
    assert {info.id for info in await other.list_sessions(waiting_on="user_message")} == {
        "user_message",
        "approval",
        "busy",
    }


async def test_a_listing_is_of_one_agent_latest_first_by_scope_and_in_pages(process):
    (agent, _), (other, _) = scripted(lambda _: "ok", process()), scripted(["ok"], process(), name="other")
    async with agent, other:
        await other.prompt("Go.").result
        for id in "abcda":
            await agent.session(id, scope="vowels" if id == "a" else None).prompt("Go.").result
        first = await agent.list_sessions(limit=3)
        rest, scoped = await agent.list_sessions(after=first[-1]), await agent.list_sessions(scope="vowels")
    assert ["".join(info.id for info in page) for page in (first, rest, scoped)] == ["adc", "b", "a"]


@pytest.mark.parametrize(("options", "says"), [({"waiting_on": "tool"}, "approval, question"), ({"limit": 0}, "limit")])
async def test_a_bad_query_names_the_choices(options, says):
    async with scripted([])[0] as agent:
        with pytest.raises(ValueError, match=says):
            await agent.list_sessions(**options)
