"""What holds for every adapter. `test_frameworks.py` runs it, once for each."""

import asyncio
import base64
import io
import json
import sqlite3
from contextlib import closing
from types import SimpleNamespace

from PIL import Image
from pydantic import BaseModel

import libfx
from support.frameworks import INSTRUCTIONS
from support.fx import call, together
from support.sdk import until
from support.service import Service, manifest
from support.traces import Traces
from support.waiting import eventually

APPROVAL = {"refund": libfx.ToolPolicy(requires_approval=True)}


async def test_a_tool_loop_streams_and_has_a_span_for_each_step(shop):
    last = {"text": ["It is ", "refunded."], "usage": [30, 4]}
    shop.script(
        shop.call("lookup", order="17") | {"usage": [10, 1]},
        shop.call("refund", order="17") | {"usage": [20, 2]},
        last,
        "Bye.",
    )
    traces = Traces()
    shop.desk._run = traces.span("query")(shop.desk._run)
    async with shop.session(hooks=traces.hooks, instructions="Be brief.") as session:
        turn = session.prompt("Refund 17.")
        events = [event async for event in turn]
        result = await turn.result
    assert (result.stop_reason, result.text, result.error) == ("end_turn", "It is refunded.", None)
    assert (result.usage.input_tokens, result.usage.output_tokens) == (60, 7)
    assert "".join(event.delta for event in events if event.type == "text_delta") == "It is refunded."
    assert [(e.name, e.status) for e in events if e.type == "tool_end"] == [
        ("lookup", "succeeded"),
        ("refund", "succeeded"),
    ]
    chat, calls = "chat mock-model", [{f"execute_tool {name}": ["query"]} for name in ("lookup", "refund")]
    assert traces.tree() == [{"invoke_agent default": [chat, calls[0], chat, calls[1], chat]}]
    assert [span.attributes["gen_ai.usage.input_tokens"] for span in traces.named("chat")] == [10, 20, 30]
    assert shop.desk.runs == ["lookup 17", "refund 17"]

    assert (await shop.prompt("Thanks.", instructions="Be brief.")).text == "Bye."
    story = INSTRUCTIONS, "Be brief.", "Refund 17.", "17 of Ada has shipped", "17 of Ada is refunded", "It is refunded."
    assert [shop.sent().count(part) for part in story] == [1] * len(story)
    assert len(shop.server.requests) == 4


async def test_text_is_shown_before_its_reply_ends_and_a_steer_cuts_in(shop):
    shop.script({"text": ["Let me", " think"] * 9, "stall": 9}, "Order 18, then.")
    async with shop.session() as session:
        turn = session.prompt("Refund 17.")
        await until(turn, "text_delta")
        await session.steer("I meant 18.")
        assert (await turn.result).text == "Order 18, then."
    assert shop.sent().index("Refund 17.") < shop.sent().index("Let me") < shop.sent().index("I meant 18.")


async def test_an_approval_and_a_denial_each_wait_across_a_restart(shop):
    first = together(shop.call("lookup", order="17"), shop.call("refund", order="17"))
    shop.script(first, shop.call("refund", order="18"), "Done.")
    async with shop.session(tool_policies=APPROVAL) as session:
        asked = await until(session.prompt("Go."), "interrupt_raised")
    assert (asked.call.name, asked.call.input, shop.desk.runs) == ("refund", {"order": "17"}, ["lookup 17"])
    async with shop.session(tool_policies=APPROVAL) as session:
        assert await session.resolve_interrupt(asked.id, True)
        async for again in session.prompt("Go.", message_id=asked.message_id):
            if again.type == "interrupt_raised" and again.id != asked.id:
                break
    async with shop.session(tool_policies=APPROVAL) as session:
        assert await session.resolve_interrupt(again.id, False, "It is too late.")
        assert (await session.prompt("Go.", message_id=asked.message_id).result).text == "Done."
    assert (shop.desk.runs, len(shop.server.requests)) == (["lookup 17", "refund 17"], 3)
    assert ["17 of Ada is refunded" in shop.sent(), "It is too late." in shop.sent()] == [True, True]


def test_a_kill_in_a_model_call_repeats_only_that_call(shop):
    shop.script(shop.call("refund", order="17"), {"text": "Do", "stall": 0}, "Done.")
    shop.kill_when(lambda: len(shop.server.requests) == 2)
    assert asyncio.run(shop.resume()).text == "Done."
    assert (shop.desk.runs, len(shop.server.requests), shop.sent().count("is refunded")) == (["refund 17"], 3, 1)


def test_a_kill_in_a_read_repeats_only_the_read(shop):
    shop.script(together(shop.call("refund", order="17"), shop.call("lookup", order="17")), "Done.")
    shop.kill_when(lambda: "lookup 17" in shop.desk.runs, stuck="lookup")
    assert asyncio.run(shop.resume()).text == "Done."
    assert (shop.desk.runs, len(shop.server.requests)) == (["refund 17", "lookup 17", "lookup 17"], 2)
    assert "17 of Ada has shipped" in shop.sent()


def test_a_kill_in_a_write_repeats_nothing(shop):
    shop.script(together(shop.call("lookup", order="17"), shop.call("refund", order="17")), "I will check.")
    shop.kill_when(lambda: "refund 17" in shop.desk.runs, stuck="refund")
    assert asyncio.run(shop.resume()).text == "I will check."
    assert (shop.desk.runs, len(shop.server.requests)) == (["lookup 17", "refund 17"], 2)
    assert asyncio.run(shop.results()) == [("lookup", "succeeded"), ("refund", "outcome_unknown")]
    assert "It may have partly run" in shop.sent()


async def test_a_cancel_stops_a_model_call_or_a_tool_and_the_session_goes_on(shop):
    shop.script({"text": "Hm", "stall": 0}, shop.call("refund", order="17"), "Hello.")
    shop.desk.stuck = "refund"
    async with shop.session() as session:
        for is_under_way in (lambda: shop.server.requests, lambda: shop.desk.runs):
            turn = session.prompt("Go.")
            await eventually(is_under_way)
            await session.cancel()
            assert (await turn.result).stop_reason == "cancelled"
        assert (await session.prompt("Hi.").result).text == "Hello."
    assert await shop.results() == [("refund", "outcome_unknown")]


async def test_a_spend_limit_is_asked_before_each_model_call(shop):
    shop.script(*[shop.call("lookup", order="17") | {"usage": [100, 5]}] * 3)
    spent = []
    limit = SimpleNamespace(
        check_model_call=lambda _: sum(spent) < 200 or "the budget is gone",
        report_model_usage=lambda report: spent.append(report.usage.input_tokens),
    )
    result = await shop.prompt(spend_limit=limit)
    assert (result.error.code, spent, len(shop.server.requests)) == ("FX_SPEND_LIMIT", [100, 100], 2)


async def test_libfx_tools_and_sources_join_the_agents_own_and_plan_mode_narrows_them(shop):
    @libfx.tool(idempotent=True)
    def stock(item: str, ctx: libfx.ToolContext) -> str:
        """Count an item."""
        return f"Three {item}s are kept for {ctx.context['customer']}."

    both = together(shop.call("stock", item="hat"), shop.call("lookup", order="17"))
    shop.script(both, "Three.", "I have no plan.")
    source = SimpleNamespace(list_tools=lambda context: [stock])
    async with shop.session(tool_sources=[source], plan_mode_tools=["lookup"]) as session:
        assert (await session.prompt("Go.").result).text == "Three."
        assert shop.offered(0) == set(map(shop.wire_name, ["lookup", "refund", "stock"]))
        assert "Three hats are kept for Ada." in shop.sent()
        assert "has shipped" in shop.sent()
        await session.prompt("Plan.", plan_mode=True).result
    assert shop.offered() == set(map(shop.wire_name, ["lookup", "write_todos"]))


async def test_calls_that_cannot_run_or_that_raise_are_answered_and_only_a_read_is_tried_again(shop):
    async def run(tool, order):
        runs.append(tool)
        raise ConnectionError("The line went dead.")

    runs, shop.desk._run = [], run
    wrong = shop.call("melt", order="17"), shop.call("lookup", number=17)
    shop.script(together(*wrong, shop.call("lookup", order="17"), shop.call("refund", order="17")), "I will check.")
    assert (await shop.prompt()).text == "I will check."
    assert await shop.results() == [("melt", "failed"), *[("lookup", "failed")] * 2, ("refund", "outcome_unknown")]
    assert runs == ["lookup"] * 3 + ["refund"]


def picture(colour):
    Image.new("RGB", (4, 4), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


async def test_images_reach_the_model_and_are_stored_once(shop):
    given, taken = picture("red"), picture("blue")

    @libfx.tool(idempotent=True)
    def camera() -> libfx.ToolResult:
        """Take a picture."""
        return libfx.ToolResult("Here it is.", images=[taken])

    shop.script(shop.call("camera"), "Red, then blue.", "Yes.")
    options = {"tools": [camera], "media_store": libfx.LocalDirectoryMediaStore(shop.folder / "media")}
    await shop.prompt([{"type": "text", "text": "Compare."}, {"type": "image", "data": given}], **options)
    assert (await shop.prompt("Sure?", **options)).text == "Yes."
    stored = b"".join(path.read_bytes() for path in (shop.folder / "sessions").glob("sessions.db*"))
    for encoded in map(base64.b64encode, (given, taken)):
        assert shop.sent().count(encoded.decode()) == 1
        assert encoded not in stored


async def test_a_full_conversation_is_compacted_between_turns(shop):
    steps = iter(["Long ago. " * 1500, shop.call("lookup", order="17"), "Shipped."])
    shop.script(lambda _: next(steps) if shop.offered() else "Notes: a story was told.")
    policy = libfx.CompactionPolicy(context_window_tokens=4000)
    await shop.prompt("Tell a story.", compaction=policy)
    assert (await shop.prompt("Where is 17?", compaction=policy)).text == "Shipped."
    assert not shop.offered(1)
    assert INSTRUCTIONS not in shop.sent(1)
    assert [part in shop.sent() for part in (INSTRUCTIONS, "a story was told", "Long ago.")] == [True, True, False]


async def test_stored_state_grows_linearly(shop):
    def stored():
        with closing(sqlite3.connect(shop.folder / "sessions/sessions.db")) as db:
            return db.execute("SELECT sum(length(body)) FROM records").fetchone()[0]

    shop.script(*[shop.call("lookup", order="17"), "It shipped."] * 3)
    sizes = []
    for _ in range(3):
        assert (await shop.prompt()).text == "It shipped."
        sizes.append(stored())
    assert sizes[2] - sizes[1] <= min(sizes[0], sizes[1] - sizes[0]) * 1.05


async def test_a_providers_failure_is_retried_or_explained(shop):
    busy = {"status": 529, "text": "Overloaded", "headers": {"retry-after-ms": "1", "retry-after": "0"}}
    answers = iter([busy, "Hello."])
    shop.script(
        lambda _: next(answers, {"status": 401, "text": "invalid api key", "headers": {"x-should-retry": "false"}})
    )
    assert (await shop.prompt()).text == "Hello."
    error = (await shop.prompt()).error
    assert (error.code, "invalid api key" in error.message) == ("FX_MODEL_AUTH", True)


class Verdict(BaseModel):
    order: str
    shipped: bool


async def test_the_agents_typed_output_is_the_results(shop):
    def answer(request):
        """By whichever means the framework asks for it."""
        if "has shipped" not in shop.sent():
            return shop.call("lookup", order="17")
        extra = shop.offered() - {shop.wire_name("lookup"), shop.wire_name("refund")}
        return call(extra.pop(), order="17", shipped=True) if extra else '{"order": "17", "shipped": true}'

    shop.script(answer)
    verdict, is_schema = Verdict(order="17", shipped=True), shop.name == "claude_sdk"  # It has no class to make.
    for requests in (2, 3):
        result = await shop.prompt(output=Verdict)
        assert (result.output, result.error) == (verdict.model_dump() if is_schema else verdict, None)
        assert len(shop.server.requests) == requests
    assert is_schema or "Accepted." not in shop.sent()


def test_fx_runs_on_it_with_its_connectors_and_the_session_can_go_on_without_it(shop, fx):
    (fx.work / "a.txt").write_text("The key is under the mat.\n")
    first = together(shop.call("read_file", path="a.txt"), shop.call("capability_search", query="shop"))
    second = together(shop.call("write_file", path="b.txt", content="mat"), shop.call("connector_shop_refund", id=17))
    shop.script(first, second, "Noted.", "Yes.")
    protocol = getattr(shop.team, "PROTOCOL", "openai-chat-completions")
    connection = {"base_url": f"{shop.server.url}/v1", "protocol": protocol, "auth": {"type": "none"}}
    fx.settings({"providers": {"local": connection}})
    flags = "--provider", "local", "--model", "mock-model"
    with Service() as service:
        (fx.profile / "connectors").mkdir()
        (fx.profile / "connectors/shop.json").write_text(json.dumps(manifest(service.url)))
        assert shop.fx(fx, *flags, "--harness", shop.name.replace("_", "-"), "ask", "--yolo", "Go.") == "Noted.\n"
    assert [each.line for each in service.requests] == ["POST /orders/17/refunds"]
    assert [shop.wire_name("connector_shop_refund") in shop.offered(at) for at in (0, 1)] == [False, True]
    assert (fx.work / "b.txt").read_text() == "mat"
    assert shop.server.requests[0].headers.get("user-agent") != "libfx"
    assert fx.run(*flags, "ask", "--resume", "last", "Sure?").stdout == "Yes.\n"
    assert shop.server.requests[-1].headers["user-agent"] == "libfx"
    assert "under the mat" in shop.sent()
