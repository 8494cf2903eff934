import asyncio
import threading

import pytest

import libfx
from libfx.host import read_tool_result
from support.sdk import Gated, call, error_in, play, results_seen, scripted, until


async def test_reads_run_together_and_a_write_runs_alone_in_its_place():
    log, both = [], asyncio.Barrier(2)

    @libfx.tool(effect="read")
    async def read(n: int):
        log.append(f"+r{n}")
        await both.wait()  # Never passed unless two reads overlap.
        log.append("-r")

    @libfx.tool(idempotent=False)
    async def write(n: int):
        log.append(f"+w{n}")
        await asyncio.sleep(0)
        log.append(f"-w{n}")

    kinds = "read read write write read read".split()  # noqa: SIM905
    await play([[call(kind, n=n) for n, kind in enumerate(kinds)], "done"], tools=[read, write])
    assert " ".join(log) == "+r0 +r1 -r -r +w2 -w2 +w3 -w3 +r4 +r5 -r -r"


async def test_at_most_sixteen_calls_run_at_once():
    running, most, sixteen = set(), [], asyncio.Event()

    @libfx.tool(effect="read")
    async def read(n: int):
        running.add(n)
        most.append(len(running))
        if len(running) == 16:
            asyncio.get_running_loop().call_soon(sixteen.set)
        await sixteen.wait()
        running.remove(n)

    _, results = await play([[call("read", n=n) for n in range(40)], "done"], tools=[read])
    assert (max(most), len(results)) == (16, 40)


async def test_a_result_is_stored_as_its_call_ends():
    slow, quick = Gated(effect="read"), libfx.tool(name="quick", effect="read")(lambda: "first")
    agent, _ = scripted([[call("slow"), call("quick")], "done"], tools=[slow.tool, quick])
    async with agent:
        assert (await until(agent.session().prompt("Go."), "tool_end")).content == "first"
        slow.go.set()


async def test_a_sync_tool_runs_off_the_loop_and_may_report_progress():
    @libfx.tool(effect="read")
    def where(ctx: libfx.ToolContext):
        ctx.progress("working")
        return {"on_main_thread": threading.current_thread() is threading.main_thread(), "context": ctx.context}

    agent, _ = scripted([call("where"), "done"], tools=[where])
    async with agent:
        events = [event async for event in agent.session(context={"user": 7}).prompt("Go.")]
    assert [event.type for event in events] == ["tool_start", "tool_progress", "tool_end", "text_delta"]
    assert events[2].content == '{"on_main_thread":false,"context":{"user":7}}'


@pytest.mark.parametrize(
    ("effect", "error", "runs", "status"),
    [
        ("read", OSError("down"), 3, "failed"),
        ("idempotent_write", OSError("down"), 3, "outcome_unknown"),
        ("non_idempotent_write", OSError("down"), 1, "outcome_unknown"),
        ("non_idempotent_write", asyncio.CancelledError("down"), 1, "outcome_unknown"),
        ("non_idempotent_write", libfx.ToolExecutionError("down"), 1, "failed"),
        ("read", libfx.ToolExecutionError("down"), 1, "failed"),
        ("idempotent_write", libfx.ToolOutcomeUnknownError("down"), 1, "outcome_unknown"),
    ],
)
async def test_what_a_raised_error_means_depends_on_the_effect(effect, error, runs, status):
    ids = []

    @libfx.tool(effect=effect)
    async def fail(ctx: libfx.ToolContext):
        ids.append(ctx.execution_id)
        raise error

    result, [message] = await play([call("fail"), "done"], tools=[fail])
    assert (result.text, len(ids), len(set(ids)), message.status) == ("done", runs, 1, status)
    assert "down" in error_in(message)["message"]


async def test_a_result_with_no_json_form_still_counts_as_done():
    _, [message] = await play([call("odd"), "done"], tools=[libfx.tool(name="odd", idempotent=False)(lambda: object())])
    assert message.status == "succeeded"
    assert "could not be encoded" in message.text


async def test_a_call_that_cannot_run_tells_the_model_how_to_succeed():
    @libfx.tool(effect="read")
    async def add(a: int):
        return a + 1

    bad = [call("sum"), call("add", a="x"), libfx.ToolCall("add", '{"a": '), libfx.ToolCall("add", "[1]")]
    _, results = await play([bad, "done"], tools=[add])
    assert [error_in(result)["type"] for result in results] == ["unknown_tool", *["invalid_arguments"] * 3]
    assert "add" in error_in(results[0])["suggestion"]
    assert '"a":{"type":"integer"}' in error_in(results[1])["suggestion"]


async def test_three_wholly_malformed_replies_in_a_row_end_the_turn():
    tools, bad = [libfx.tool(name="ok", effect="read")(lambda: 1)], call("missing")
    assert (await play([bad, bad, [bad, call("ok")], bad, bad, "done"], tools=tools))[0].text == "done"
    assert (await play([bad, bad, bad, "done"], tools=tools))[0].error.code == "FX_MALFORMED_CALLS"


@pytest.mark.parametrize(("ordered", "ran"), [(True, [1, 2]), (False, [1, 2, 3])])
async def test_ordered_writes_stop_at_the_first_that_fails(ordered, ran):
    log = []

    @libfx.tool(idempotent=False, ordered=ordered)
    async def write(n: int):
        log.append(n)
        if n == 2:
            raise libfx.ToolExecutionError("no")

    _, results = await play([[call("write", n=n) for n in (1, 2, 3)], call("write", n=4), "done"], tools=[write])
    assert log == [*ran, 4]
    assert ("skipped" in results[2].text) == ordered


@pytest.mark.parametrize(
    ("answer", "asked", "runs"),
    [("allow_once", 2, 2), ("allow_always", 1, 2), ("reject_once", 2, 0), (None, 2, 0), (RuntimeError(), 2, 0)],
)
async def test_on_permission_decides_calls_that_need_approval(answer, asked, runs):
    paid, requests = [], []

    @libfx.tool(idempotent=False, requires_approval=lambda input: input["amount"] > 100)
    async def pay(amount: int):
        paid.append(amount)

    async def on_permission(request):
        requests.append(request.input)
        if isinstance(answer, Exception):
            raise answer
        return answer

    script = [call("pay", amount=5), call("pay", amount="500"), call("pay", amount=500), "done"]
    _, results = await play(script, tools=[pay], on_permission=on_permission)
    assert (paid, requests) == ([5] + [500] * runs, [{"amount": 500}] * asked)
    assert results[1].status == ("succeeded" if runs else "rejected")


async def test_a_large_result_is_cut_or_stored_for_the_model_to_read():
    big = libfx.tool(name="big", effect="read")(lambda: "".join(f"line {n}\n" for n in range(50_000)))
    _, [cut] = await play([call("big"), "done"], tools=[big], max_tool_result_bytes=2000)
    assert len(cut.text) <= 2000
    assert cut.text.startswith("line 0\n") and cut.text.endswith("line 49999\n") and "left out" in cut.text

    def respond(request):
        if len(request.messages) == 1:
            return call("big")
        handle = request.messages[2].text.split('"')[1]
        return call("read_tool_result", handle=handle, query="line 25000") if len(request.messages) == 3 else "done"

    _, [_, found] = await play(respond, tools=[big, read_tool_result])
    assert found.text.endswith(": line 25000")


async def test_endless_progress_stores_little_and_keeps_the_latest():
    @libfx.tool(effect="read")
    async def chatty(ctx: libfx.ToolContext):
        for n in range(20_000):
            ctx.progress(f"{n:>999}\n")

    agent, _ = scripted([call("chatty"), "done"], tools=[chatty])
    async with agent:
        printed = "".join(
            [event.text async for event in agent.session().prompt("Go.") if event.type == "tool_progress"]
        )
    assert len(printed) < 40_000
    assert printed.endswith("19999\n")


async def test_tool_sources_are_asked_before_each_request_with_the_context():
    class Source:
        async def list_tools(self, context):
            return [libfx.tool(name=f"{context}_{len(model.requests)}", effect="read")(lambda: "ran")]

    class Broken:
        def list_tools(self, context):
            raise OSError("unreachable")

    agent, model = scripted([call("eu_0"), "done"], tool_sources=[Broken(), Source()])
    async with agent:
        notice = await until(agent.session(context="eu").prompt("Go."), "notice")
    assert [[tool.name for tool in request.tools] for request in model.requests] == [["eu_0"], ["eu_1"]]
    assert results_seen(model)[0].text == "ran"
    assert "unreachable" in notice.text


async def test_a_page_of_a_stored_result_fits_under_a_small_result_limit():
    def respond(request):
        if len(request.messages) == 1:
            return call("big")
        return (
            call("read_tool_result", handle=request.messages[2].text.split('"')[1])
            if len(request.messages) == 3
            else ""
        )

    big = libfx.tool(name="big", effect="read")(lambda: "x" * 20_000)
    _, [_, page] = await play(respond, tools=[big], built_in_tools=["read_tool_result"], max_tool_result_bytes=1024)
    assert "Go on with start_byte" in page.text and "left out" not in page.text
