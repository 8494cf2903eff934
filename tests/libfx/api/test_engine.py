import asyncio
import contextlib

import pytest

import libfx
from support.pictures import image, name_of, png
from support.processes import Pause
from support.sdk import Gated, call, results_seen, texts_seen, until
from support.speech import Halting, HaltingModel


class Host:
    """The least that a persistence needs, with cursors of its own kind."""

    def __init__(self):
        self.records, self.barriers, self.keys = [], [], set()
        self.before_append = None

    async def load(self):
        return None, iter(self.records), f"at {len(self.records)}"

    async def append(self, expected, idempotency_key, data, barrier):
        await asyncio.sleep(0)
        if self.before_append:
            await self.before_append(data)
        if expected != f"at {len(self.records)}":
            raise libfx.FxFencedError
        self.records.append(data)
        self.barriers.append(barrier)
        self.keys.add(idempotency_key)
        return f"at {len(self.records)}"

    def fail_at(self, record):
        async def fail(data):
            if f'"{record}"'.encode() in data:
                self.before_append = None
                raise ConnectionError("The database is gone.")

        self.before_append = fail


@contextlib.asynccontextmanager
async def opened(persistence, answers=(), **options):
    model = HaltingModel(answers)
    async with await libfx.create_engine(model=model, persistence=persistence, **options) as engine:
        yield engine, model


async def code_of(outcome):
    with pytest.raises(libfx.FxError) as refusal:
        await outcome
    return refusal.value.code


def paying():
    pay = Gated("pay", idempotent=False)
    pay.go.set()
    return pay


async def test_a_conversation_lives_in_the_hosts_records_with_one_append_in_flight():
    host, pay = Host(), paying()
    async with opened(host, [call("pay"), "a", "b", "c"], tools=[pay.tool]) as (engine, _):
        turns = [engine.prompt("1"), engine.follow_up("2"), engine.follow_up("3")]
        assert [(await turn.result).text for turn in turns] == ["a", "b", "c"]
    awaited = (b'"prompt"', b'"call_started"', b'"turn_ended"')
    assert host.barriers == [any(kind in data for kind in awaited) for data in host.records]
    assert len(host.keys) == len(host.records)
    async with opened(host, ["d"]) as (engine, model):
        assert (await engine.resume().result).stop_reason == "idle"
        await engine.prompt("4").result
    assert texts_seen(model) == ["1", "", "finished", "a", "2", "b", "3", "c", "4"]


async def test_whatever_a_crash_leaves_of_the_records_opens_and_pays_at_most_once():
    whole, pay = Host(), paying()
    async with opened(whole, [["Paying.", call("pay")], "done"], tools=[pay.tool]) as (engine, _):
        await engine.prompt("Go.").result
    started = next(n for n, data in enumerate(whole.records) if b"call_started" in data)
    for kept in range(1, len(whole.records)):
        host, pay = Host(), paying()
        host.records = whole.records[:kept]
        model = libfx.ScriptedModel(lambda r: "done" if any(m.role == "tool" for m in r.messages) else call("pay"))
        async with await libfx.create_engine(model=model, persistence=host, tools=[pay.tool]) as engine:
            assert (await engine.resume().result).text == "done"
        assert len(pay.runs) == (kept <= started)


@pytest.mark.parametrize(("decision", "runs", "status"), [("rerun", 2, "succeeded"), (None, 1, "outcome_unknown")])
async def test_the_host_decides_whether_an_interrupted_write_runs_again(decision, runs, status):
    async def on_ambiguous(call):
        asked.append((call.name, call.input))
        return decision

    host, pay, asked = Host(), paying(), []
    host.fail_at("call_ended")
    async with opened(host, [[call("pay"), call("later")]], tools=[pay.tool]) as (engine, _):
        await code_of(engine.prompt("Go.").result)
    async with opened(host, ["done"], tools=[pay.tool]) as (engine, model):
        with pytest.raises(ZeroDivisionError):
            await engine.resume(on_ambiguous=lambda _: 1 / 0).result
        assert (await engine.resume(on_ambiguous=on_ambiguous).result).text == "done"
    assert (asked, pay.runs, results_seen(model)[0].status) == ([("pay", {})], pay.runs[:1] * runs, status)


async def test_a_turn_yields_at_its_time_and_goes_on_in_another_engine_with_no_notice():
    async with opened(host := Host()) as (engine, model):
        turn = engine.prompt("Go.", turn_id="t", yield_at=0)
        assert [line.type async for line in turn.lines()] == ["turn_start", "turn_yield"]
        assert ((await turn.result).stop_reason, model.requests) == ("yielded", [])
    async with opened(host, ["done"]) as (engine, model):
        assert (await engine.prompt("Go.", turn_id="t").result).stop_reason == "yielded"
        assert (await engine.resume(yield_at=0).result).stop_reason == "yielded"
        assert (await engine.resume().result).text == "done"
        assert await engine.prompt("Go.", turn_id="t").result == libfx.TurnResult("end_turn", "done", repeated=True)
    assert texts_seen(model) == ["Go."]


async def test_a_handoff_leaves_the_turn_and_its_follow_ups_to_another_engine():
    async with opened(host := Host(), [Halting("Half")]) as (engine, _):
        await until(engine.session.prompt("Go.", message_id="t"), "text_delta")
        turn, later = engine.prompt("Go.", turn_id="t"), engine.follow_up("Later.", turn_id="l")
        await later.accepted
        await turn.cancel(reason="handoff")
        assert (await turn.result).stop_reason == "yielded"
        assert await code_of(later.result) == "FX_TURN_INTERRUPTED"
    async with opened(host, ["whole", "later"]) as (engine, model):
        assert (await engine.resume().result).text == "whole"
        assert (await engine.follow_up("Later.", turn_id="l").result).text == "later"
    assert texts_seen(model, 0)[:2] == ["Go.", "Half"]


async def test_a_turn_that_is_handed_off_while_it_waits_is_answered_in_another_engine():
    options = {"built_in_tools": ["ask_user"]}
    async with opened(host := Host(), [call("ask_user", question="Which?")], **options) as (engine, _):
        asked = await until(engine.session.prompt("Go.", message_id="t"), "interrupt_raised")
        await (turn := engine.prompt("Go.", turn_id="t")).cancel("handoff")
        assert (await turn.result).stop_reason == "yielded"
    async with opened(host, ["done"], **options) as (engine, model):
        turn = engine.resume()
        assert await engine.session.answer_question(asked.id, "Blue.")
        assert ((await turn.result).text, "Blue." in results_seen(model)[0].text) == ("done", True)


async def test_handing_off_a_turn_that_has_ended_leaves_the_next_one_running():
    async with opened(Host(), ["first", reply := Halting(rest="second")]) as (engine, _):
        first, second = engine.prompt("1"), engine.follow_up("2")
        await reply.reached.wait()
        await first.cancel("handoff")
        reply.go.set()
        assert (await second.result).text == "second"


async def test_a_steer_can_be_withdrawn_until_a_request_carries_it():
    slow = Gated(idempotent=False)
    async with opened(Host(), [call("slow"), "done"], tools=[slow.tool]) as (engine, model):
        turn = engine.prompt("Go.")
        await slow.started.wait()
        kept, withdrawn = await turn.steer("Kept."), await turn.steer("Withdrawn.")
        assert [await turn.withdraw(id) for id in (withdrawn, withdrawn, "unknown")] == [True, False, False]
        slow.go.set()
        assert ((await turn.result).text, await turn.withdraw(kept)) == ("done", False)
    assert texts_seen(model) == ["Go.", "", "finished", "Kept."]


async def test_withdrawing_a_steer_that_is_just_being_placed_says_that_it_was_too_late():
    async def hold(data):
        if b"steer_placed" in data:
            await placing.wait()

    host, slow, placing = Host(), Gated(idempotent=False), Pause()
    host.before_append = hold
    async with opened(host, [call("slow"), "done"], tools=[slow.tool]) as (engine, model):
        turn = engine.prompt("Go.")
        await slow.started.wait()
        id = await turn.steer("Late.")
        slow.go.set()
        await placing.reached.wait()
        withdrawal = asyncio.create_task(turn.withdraw(id))
        await asyncio.sleep(0)
        placing.go.set()
        assert (await withdrawal, (await turn.result).text, texts_seen(model)[-1]) == (False, "done", "Late.")


async def test_withdrawing_a_steer_that_is_starting_a_turn_leaves_that_turn_alone():
    async def hold(data):
        if b"turn_started" in data:
            await starting.wait()

    host, starting = Host(), Pause()
    async with opened(host, ["a", reply := Halting(rest="b")]) as (engine, _):
        await (turn := engine.prompt("Go.")).result
        host.before_append = hold
        id = await turn.steer("Late.")
        await starting.reached.wait()
        withdrawal = asyncio.create_task(turn.withdraw(id))
        await asyncio.sleep(0)
        starting.go.set()
        assert not await withdrawal
        reply.go.set()
    assert [line.stop_reason async for line in engine.session.stream() if line.type == "turn_end"] == ["end_turn"] * 2


async def test_leaving_an_engine_turns_iterator_cancels_it():
    async with opened(Host(), [Halting("Half"), "next"]) as (engine, _):
        async for _ in (turn := engine.prompt("Go.")):
            break
        assert await turn.result == libfx.TurnResult("cancelled", "Half")
        assert (await engine.prompt("Again.").result).text == "next"


async def test_cancelling_the_task_that_iterates_an_engine_turn_cancels_it_too():
    async with opened(Host(), [Halting("Half")]) as (engine, _):
        await anext(events := aiter(turn := engine.prompt("Go.")))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(events), 0.01)
        assert (await turn.result).stop_reason == "cancelled"


async def test_an_engine_that_another_has_overtaken_starts_no_effect_and_stops():
    host, pay, events = Host(), paying(), []
    reply = Halting(rest=call("pay"))
    async with opened(host, [reply], tools=[pay.tool], on_event=events.append) as (stale, _):
        turn = stale.prompt("Go.")
        await reply.reached.wait()
        async with opened(host, ["done"]) as (successor, _):
            await successor.resume().result
        written = len(host.records)
        reply.go.set()
        assert [await code_of(each.result) for each in (turn, stale.prompt("More."))] == ["FX_FENCED"] * 2
    assert (pay.runs, len(host.records), "session.fenced" in [event.type for event in events]) == ([], written, True)


async def test_a_failed_append_stops_the_turn_and_later_prompts_but_not_a_new_engine():
    host, pay = Host(), paying()
    host.fail_at("call_started")
    async with opened(host, [call("pay")], tools=[pay.tool]) as (engine, _):
        assert [await code_of(engine.prompt(text).result) for text in "12"] == ["FX_JOURNAL_APPEND_FAILED"] * 2
    assert pay.runs == []
    async with opened(host, ["done"], tools=[pay.tool]) as (engine, _):
        assert ((await engine.resume().result).text, len(pay.runs)) == ("done", 1)


@pytest.mark.parametrize("inline", [True, False])
async def test_images_go_to_the_hosts_image_methods_or_else_once_into_its_records(inline):
    host = Host() if inline else libfx.create_memory_persistence()
    async with opened(host, ["a", "b"]) as (engine, _):
        for _ in range(2):
            await engine.prompt([image(png(size=3000))]).result
    assert sum(len(data) > 3000 for data in host.records) == inline
    async with opened(host, ["c"]) as (engine, model):
        await engine.prompt("Again.").result
    assert model.requests[0].images == {name_of(png(size=3000)): png(size=3000)}


@pytest.mark.parametrize("left", [None, png("other")])
async def test_an_engine_does_not_open_without_an_image_that_it_needs(left):
    async with opened(host := libfx.create_memory_persistence(), ["a"]) as (engine, _):
        await engine.prompt([image(png())]).result
    host.images[name_of(png())] = left
    assert await code_of(opened(host).__aenter__()) == "FX_JOURNAL_IMAGE_MISSING"


async def test_a_hosts_checkpoint_replaces_the_records_before_it_and_is_not_saved_again_for_nothing():
    host, events = libfx.create_memory_persistence(), []
    async with opened(host, ["a"], checkpoint_after_bytes=2000) as (engine, _):
        await engine.prompt("x" * 2000, turn_id="t").result
    through, _ = saved = host.checkpoint
    host.records[:through] = [b"dropped"] * through
    options = {"checkpoint_after_bytes": 2000, "built_in_tools": ["ask_user"], "on_event": events.append}
    async with opened(host, ["b"], **options) as (engine, model):
        assert (await engine.prompt("Again.", turn_id="t").result).repeated
        await engine.prompt("2").result
    assert (texts_seen(model)[1:], host.checkpoint) == (["a", "2"], saved)
    assert [event.changed for event in events if event.type == "checkpoint.mismatch"] == [["tools"]]


async def test_a_checkpoint_that_could_not_be_loaded_again_is_skipped():
    host, events, limits = libfx.create_memory_persistence(), [], libfx.Limits(checkpoint_bytes=1000)
    async with opened(host, ["a"], checkpoint_after_bytes=1, limits=limits, on_event=events.append) as (engine, _):
        await engine.prompt("x" * 1000).result
    assert (host.checkpoint, "checkpoint.skipped" in [event.type for event in events]) == ((0, None), True)
    assert await code_of(opened(host, limits=limits).__aenter__()) == "FX_JOURNAL_TOO_LARGE"


@pytest.mark.parametrize(
    ("harm", "code"),
    [
        (lambda records: records[1:], "FX_JOURNAL_INVALID"),
        (lambda records: records[:1] + records[2:], "FX_JOURNAL_INVALID"),
        (lambda records: records + records[-1:], "FX_JOURNAL_INVALID"),
        (lambda records: [*records, b"junk"], "FX_JOURNAL_INVALID"),
        (lambda records: [*records, b'{"format":2}'], "FX_JOURNAL_VERSION"),
    ],
)
async def test_records_that_are_damaged_or_newer_are_refused(harm, code):
    async with opened(host := Host(), ["a"]) as (engine, _):
        await engine.prompt("Go.").result
    host.records = harm(host.records)
    assert await code_of(opened(host).__aenter__()) == code


async def test_an_engine_starts_from_another_ones_checkpoint():
    async with opened(None, ["a"]) as (engine, _):
        await engine.prompt(["1", image(png())]).result
        data = await engine.checkpoint()
    async with opened(None, ["b"], checkpoint=data) as (engine, model):
        await engine.prompt("2").result
    assert (texts_seen(model), list(model.requests[0].images.values())) == (["1", "a", "2"], [png()])


async def test_an_engine_cannot_remove_what_its_host_keeps():
    async with opened(host := Host(), ["a", "b"]) as (engine, _):
        await engine.prompt("1").result
        with pytest.raises(libfx.FxError, match="persistence"):
            await engine.session.remove()
        await engine.prompt("2").result
    async with opened(host) as (engine, _):
        assert len((await engine.session.snapshot()).messages) == 4


async def test_bad_arguments_to_an_engines_methods_are_refused():
    async with opened(None, ["a"]) as (engine, _):
        with pytest.raises(TypeError, match="yield_at"):
            engine.prompt("Go.", yield_at="soon")
        with pytest.raises(TypeError, match="on_ambiguous"):
            engine.resume(on_ambiguous="rerun")
        with pytest.raises(ValueError, match="handoff"):
            await engine.prompt("Go.").cancel("stop")
