import asyncio

import pytest

import libfx
from support.pictures import image, png
from support.sdk import Gated, call, scripted, texts_seen, until
from support.speech import Halting, halting


def echo(request):
    return f"re {request.messages[-1].text}"


async def test_making_an_agent_and_its_sessions_touches_no_store(process, tmp_path):
    agent, _ = scripted([], here := process())
    async with agent:
        agent.session(), agent.session("s", context={"a": 1})
        await asyncio.sleep(0)
        assert (here.done, list(tmp_path.iterdir()), len(asyncio.all_tasks()) <= 2) == ([], [], True)


async def test_a_new_id_works_before_any_prompt_and_opens_only_after_one(process):
    (agent, _), (other, _) = scripted(echo, process()), scripted(echo, process())
    async with agent, other:
        id = await agent.new_session_id()
        assert id != await agent.new_session_id()
        with pytest.raises(libfx.FxSessionNotFoundError, match=id):
            await other.open_session(id)
        await agent.session(id).prompt("Hello.").result
        opened = await other.open_session(id)
    assert [(m.role, m.text) for m in opened.history] == [("user", "Hello."), ("assistant", "re Hello.")]


async def test_an_input_is_accepted_and_its_wake_queued_only_once_it_is_stored(process):
    class Queue:
        async def enqueue(self, wake, delay):
            seen.append(await here.records())

    here, seen = process(), []
    storing = here.pause_before("submit")
    agent, _ = scripted([], libfx.world(Queue(), here))
    async with agent:
        turn = agent.session("s", context={"user": 7}, model="big").prompt("Go.", message_id="m")
        accepted = asyncio.ensure_future(turn.accepted)
        await storing.reached.wait()
        early = await asyncio.wait([accepted], timeout=0.01)
        storing.go.set()
        assert not early[0]
        assert ((await accepted).message_id, (await accepted).session_id) == ("m", "s")
    [[_, prompt]] = seen
    assert (prompt.text, prompt.context, prompt.settings.model) == ("Go.", {"user": 7}, "big")


async def test_an_input_that_could_not_be_stored_is_not_accepted_and_may_be_sent_again(process):
    async def full(*_):
        raise libfx.FxStoreError("The disk is full.")

    agent, _ = scripted(echo, here := process())
    here.intercept["submit"] = full
    async with agent:
        turn = agent.session("s").prompt("Go.", message_id="m")
        for outcome in (turn.accepted, turn.result):
            with pytest.raises(libfx.FxStoreError, match="full"):
                await outcome
        here.intercept.clear()
        result = await agent.session("s").prompt("Go.", message_id="m").result
    assert (result.text, result.repeated) == ("re Go.", False)


async def test_settings_belong_to_one_handle_and_change_only_its_later_turns(process):
    first = Halting(rest=call("look"))
    look = libfx.tool(name="look", effect="read")(lambda: "seen")
    agent, model = halting([first, "a", "b", "c", "d", "e"], process(), tools=[look])
    async with agent:
        session = agent.session("s", model="small")
        turns = [session.prompt("running"), session.prompt("waiting")]
        await first.reached.wait()
        await session.set_model(libfx.Model("big", "high"))
        turns.append(session.prompt("later"))
        await session.set_config_option("effort", "low")
        await session.set_config_option("model", "bigger")
        turns += [session.prompt("last"), agent.session("s").prompt("another handle")]
        first.go.set()
        await turns[-1].result
    chosen = [(request.model, request.effort) for request in model.requests]
    assert chosen == [("small", None)] * 3 + [("big", "high"), ("bigger", "low"), ("scripted", None)]


async def test_ask_mode_makes_a_write_need_approval(process):
    asked, pay = [], libfx.tool(name="pay", idempotent=False)(lambda: "paid")
    agent, _ = scripted([call("pay"), "ok"] * 3, process(), tools=[pay], on_permission=asked.append)
    async with agent:
        session, statuses = agent.session("s"), []
        for mode in ("code", "ask", "code"):
            await session.set_mode(mode)
            statuses.append((await until(session.prompt("Pay."), "tool_end")).status)
    assert (statuses, len(asked)) == (["succeeded", "rejected", "succeeded"], 1)


@pytest.mark.parametrize(
    ("key", "value", "error", "says"),
    [
        ("colour", "red", ValueError, "model, mode, effort, fast or ultrafast"),
        ("mode", "plan", ValueError, "ask or code"),
        ("model", "", ValueError, "model"),
        ("effort", 3, TypeError, "string"),
    ],
)
async def test_a_bad_setting_names_the_choices(key, value, error, says):
    async with scripted([])[0] as agent:
        with pytest.raises(error, match=says):
            await agent.session().set_config_option(key, value)


async def test_a_tool_that_changes_its_context_changes_no_later_turn(process):
    @libfx.tool(effect="read")
    async def count(ctx: libfx.ToolContext):
        ctx.context["seen"].append(1)
        return len(ctx.context["seen"])

    agent, _ = scripted([call("count"), "ok"] * 2, process(), tools=[count])
    async with agent:
        session = agent.session("s", context={"seen": []})
        assert [(await until(session.prompt("Go."), "tool_end")).content for _ in range(2)] == ["1", "1"]


async def test_no_prompt_overtakes_one_whose_image_is_still_being_stored(process):
    agent, model = scripted(echo, here := process())
    storing = here.pause_before("put_blob")
    async with agent:
        agent.session("s").prompt(["first", image(png())])
        second = agent.session("s").prompt("second")
        await storing.reached.wait()
        await agent.session("elsewhere").prompt("unhindered").result
        storing.go.set()
        await second.result
    assert texts_seen(model) == ["first", "re first", "second"]


async def test_leaving_a_turns_iterator_does_not_stop_it(process):
    reply = Halting("Half", " and half.")
    agent, _ = halting([reply], process())
    async with agent:
        events = aiter(turn := agent.session("s").prompt("Go."))
        await anext(events)
        await events.aclose()
        await agent.session("other").resume().result  # A cancel would have been stored by now.
        reply.go.set()
        assert await turn.result == libfx.TurnResult("end_turn", "Half and half.")


async def test_a_repeated_id_gives_the_first_result_after_checkpoints_and_restarts(process):
    limits = libfx.Limits(checkpoint_after_bytes=1)
    agent, _ = scripted([libfx.ModelError("No credit.", code="BROKE"), "b", "c"], process(), limits=limits)
    async with agent:
        firsts = [await agent.session("s").prompt("Go.", message_id=id).result for id in "abc"]
    agent, model = scripted([], process(), limits=limits)
    async with agent:
        turns = [agent.session("s").prompt("Other words.", message_id=id) for id in "abc"]
        agains = [await turn.result for turn in turns]
        assert (await until(turns[0], "turn_end")).repeated
    assert [(r.stop_reason, r.text, r.error) for r in agains] == [(r.stop_reason, r.text, r.error) for r in firsts]
    assert ([r.repeated for r in agains], agains[0].error.code, model.requests) == ([True] * 3, "BROKE", [])


async def test_processes_that_send_one_id_at_once_start_one_turn(process):
    agents = [scripted(echo, process()) for _ in range(3)]
    results = await asyncio.gather(*(a.session("s").prompt("Go.", message_id="m").result for a, _ in agents))
    for agent, _ in agents:
        await agent.close()
    assert sorted((result.repeated, result.text) for result in results) == [(False, "re Go.")] + [(True, "re Go.")] * 2
    assert sum(len(model.requests) for _, model in agents) == 1


async def test_one_id_cannot_name_both_a_prompt_and_a_steer(process):
    agent, model = scripted(echo, process())
    async with agent:
        await (session := agent.session("s")).prompt("1", message_id="prompt").result
        await session.steer("2", message_id="steer")
        for clash in (session.steer("3", message_id="prompt"), session.prompt("4", message_id="steer").accepted):
            with pytest.raises(libfx.FxError, match="another kind of input") as refusal:
                await clash
            assert refusal.value.code == "FX_MESSAGE_ID_IN_USE"
    assert texts_seen(model) == ["1", "re 1", "2"]


async def test_a_signal_stops_its_running_turn_and_spares_the_next(process):
    reply, signal = Halting("Half"), asyncio.Event()
    agent, _ = halting([reply, "second"], process())
    async with agent:
        turns = [agent.session("s").prompt("1", signal=signal), agent.session("s").prompt("2")]
        await until(turns[0], "text_delta")
        signal.set()
        assert [(await turn.result).stop_reason for turn in turns] == ["cancelled", "end_turn"]


async def test_a_signal_set_while_an_image_is_being_stored_leaves_no_session(process):
    agent, _ = scripted([], here := process())
    storing, signal = here.pause_before("put_blob"), asyncio.Event()
    async with agent:
        turn = agent.session("s").prompt([image(png())], signal=signal)
        await storing.reached.wait()
        signal.set()
        storing.go.set()
        assert [line.stop_reason async for line in turn.lines()] == ["cancelled"]
        with pytest.raises(libfx.FxError, match="not stored"):
            await turn.accepted
        assert await agent.list_sessions() == []


async def test_a_turn_that_fails_is_refused_or_is_cancelled_unstarted_ends_once_and_the_next_runs(process, serve):
    def instructions(context):
        return context.upper()

    server = serve([{"status": 400, "text": "No."}, {"text": "I won't.", "finish": "content_filter"}, "ok"])
    options = {"provider": libfx.Provider("mock", f"{server.url}/v1"), "instructions": instructions}
    async with libfx.create_agent(model="m", durability=(here := process()), **options) as agent:
        claiming = here.pause_before("claim")
        turns = [agent.session("s", context=context).prompt("Go.") for context in ("a", None, "c", "d", "e")]
        await turns[0].cancel()
        claiming.go.set()
        reasons = [(await turn.result).stop_reason for turn in turns]
    assert reasons == ["cancelled", "error", "error", "refused", "end_turn"]
    ends = [line.message_id async for line in agent.session("s").stream() if line.type == "turn_end"]
    assert ends == [(await turn.accepted).message_id for turn in turns]


async def test_the_implicit_session_is_one_conversation_for_each_agent(process):
    (agent, model), (other, _) = scripted(echo, process()), scripted(echo, process())
    async with agent, other:
        for text in "12":
            turn = agent.prompt(text, message_id=text)
            assert (await turn.accepted, (await turn.result).text) == ((text, agent.session_id), f"re {text}")
        assert await agent.checkpoint() == await other.session(agent.session_id).checkpoint()
    assert (texts_seen(model), other.session_id != agent.session_id) == (["1", "re 1", "2"], True)


async def test_removing_a_session_stops_its_turn_and_frees_its_id_and_message_ids(process):
    slow = Gated(idempotent=False)
    agent, model = scripted([call("slow"), "afresh"], process(), tools=[slow.tool])
    other, _ = scripted([], process())
    async with agent, other:
        turn = agent.session("s").prompt("Old.", message_id="m")
        await until(turn, "tool_progress")
        await other.session("s").remove()
        await other.session("never-was").remove()
        with pytest.raises(libfx.FxSessionNotFoundError):
            await turn.result
        assert await other.list_sessions() == []
        result = await agent.session("s").prompt("New.", message_id="m").result
    assert (result.text, result.repeated, texts_seen(model)) == ("afresh", False, ["New."])


async def test_a_prompt_straight_after_a_remove_starts_afresh_while_the_old_turn_winds_down(process):
    slow = Gated(idempotent=False)
    agent, model = scripted([call("slow"), "afresh"], process(), tools=[slow.tool])
    async with agent:
        (session := agent.session("s")).prompt("Old.")
        await slow.started.wait()
        await session.remove()
        assert (await session.prompt("New.").result).text == "afresh"
    assert texts_seen(model) == ["New."]


async def test_removing_a_session_deletes_its_images_but_not_anothers_copy(process):
    agent, model = scripted(echo, here := process())
    async with agent:
        for id in "ab":
            await agent.session(id).prompt([image(png())]).result
        await agent.session("a").remove()
        await agent.session("b").prompt("Again.").result
        [(name, data)] = model.requests[-1].images.items()
        assert (data, await here.store.get_blob("a", name)) == (png(), None)


def test_a_prompt_with_no_event_loop_points_to_the_blocking_interface():
    agent, _ = scripted([])
    with pytest.raises(RuntimeError, match=r"libfx\.sync"):
        agent.prompt("Go.")
    asyncio.run(agent.close())
