import asyncio
import inspect
import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import libfx
from support.sdk import call, results_seen
from support.waiting import PATIENCE


def blocking(answers, durability=None, **options):
    model = libfx.ScriptedModel(answers)
    return libfx.sync.create_agent(model=model, durability=durability or libfx.memory(), **options), model


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def test_it_mirrors_every_name_of_the_async_interface():
    with blocking(["done"])[0] as agent, libfx.sync.create_engine(model=libfx.ScriptedModel(["done"])) as engine:
        for mirror in (agent, agent.session(), agent.prompt("Go."), engine, engine.prompt("Go.")):
            assert public(mirror) == public(mirror._inner) - {"open"}  # Only create_engine calls that.
            assert not any(inspect.iscoroutinefunction(getattr(type(mirror), name)) for name in public(mirror))
    assert {name for name in libfx.__all__ if inspect.iscoroutinefunction(getattr(libfx, name))} <= public(libfx.sync)


def test_a_conversation_with_an_approval(tmp_path):
    refund = libfx.tool(name="refund", idempotent=False, requires_approval=True)(lambda: "refunded")
    agent, _ = blocking([call("refund"), "done"], libfx.local(tmp_path), tools=[refund])
    with agent:
        turn = (session := agent.session("s")).prompt("Go.", message_id="m1")
        for event in turn:
            if event.type == "interrupt_raised":
                assert session.resolve_interrupt(event.id, True)
        assert (turn.accepted, turn.result.text, session.resume().result.stop_reason) == (("m1", "s"), "done", "idle")
        assert json.loads(list(turn.ndjson())[-1])["stopReason"] == "end_turn"
        assert next(session.stream()).type == "turn_start"
        assert [message.text for message in agent.open_session("s").history] == ["Go.", "", "refunded", "done"]
        with pytest.raises(libfx.FxSessionNotFoundError):
            agent.open_session("unknown")
        with pytest.raises(TypeError, match="cancel"):
            session.prompt("Go.", signal=threading.Event())


async def test_it_works_where_a_loop_is_already_running():
    with blocking(["done"])[0] as agent:
        assert agent.prompt("Go.").result.text == "done"


def test_many_threads_share_one_agent(tmp_path):
    agent, _ = blocking(lambda request: request.messages[-1].text, libfx.local(tmp_path))
    with agent, ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda n: agent.session(f"s{n % 3}").prompt(str(n)).result.text, range(48))
        assert list(replies) == [str(n) for n in range(48)]


def test_another_thread_can_cancel_a_turn_and_close_a_worker():
    started = threading.Event()

    @libfx.tool(effect="read")
    async def slow():
        started.set()
        await asyncio.Event().wait()

    agent, _ = blocking([call("slow")], tools=[slow])
    with ThreadPoolExecutor(2) as pool, agent:
        serving, turn = pool.submit(agent.run_worker), agent.prompt("Go.")
        pool.submit(lambda: started.wait() and turn.cancel())
        assert turn.result.stop_reason == "cancelled"
    serving.result()


def test_a_plain_tool_may_use_it_and_an_async_tool_is_told_why_not():
    @libfx.tool(effect="read")
    def plain():
        return helper.prompt("Help.").result.text

    @libfx.tool(idempotent=False)
    async def on_the_loop():
        return helper.prompt("Help.").result.text

    helper, _ = blocking(["helped"])
    agent, model = blocking([[call("plain"), call("on_the_loop")], "done"], tools=[plain, on_the_loop])
    with helper, agent:
        assert agent.prompt("Go.").result.text == "done"
    helped, refused = results_seen(model)
    assert (helped.text, "Make it a plain def tool" in refused.text) == ("helped", True)


def test_a_callback_that_exits_strands_no_later_call():
    async def on_event(_):
        sys.exit()

    with blocking(["done"], on_event=on_event)[0] as agent:
        assert agent.prompt("Go.").result.text == "done"


def test_leaving_an_engines_iterator_cancels_its_turn():
    model = libfx.ScriptedModel([call("ask_user", question="Why?")])
    with libfx.sync.create_engine(model=model, built_in_tools=["ask_user"]) as engine:
        for _ in (turn := engine.prompt("Go.")):
            break
        assert turn.result.stop_reason == "cancelled"


PROGRAM = """
import asyncio, os, signal, sys, threading, libfx
signal.signal(signal.SIGINT, signal.default_int_handler)
libfx.api.agent.INTERRUPTED_SECONDS = 0.2

def make(answer):
    return libfx.sync.create_agent(model=libfx.ScriptedModel(answer), durability=libfx.local(sys.argv[1]))
"""
INTERRUPTED = """
seen = []
async def stall(_):
    while not (seen and sys._current_frames()[threading.main_thread().ident].f_code.co_name == "wait"):
        await asyncio.sleep(0.01)
    print(*seen, flush=True)
    if sys.argv[2] == "missed":  # On this thread it wakes nobody, like one that comes just before the wait.
        signal.raise_signal(signal.SIGINT)
    await asyncio.Event().wait()

try:
    with make(stall) as agent:
        for event in agent.session("s").prompt("Go.").lines():
            seen.append(event.type)
except KeyboardInterrupt:
    with make(["done"]) as agent:
        print(agent.session("s").resume().result.text)
"""
FORKED = """
agent = make(lambda _: "done")
agent.prompt("Go.").result
(has_begun, begun), (has_closed, closed) = os.pipe(), os.pipe()
if not os.fork():
    agent.session("early").prompt("Go.").result
    os.write(begun, b".")
    os.read(has_closed, 1)
    agent.session("late").prompt("Go.").result
    os._exit(0)
os.close(begun)
os.read(has_begun, 1)
agent.prompt("Go on.").result
agent.close()
os.write(closed, b".")
os.wait()
with make([]) as agent:
    print(*(agent.open_session(id).history[-1].text for id in ("early", "late")))
"""


@pytest.mark.parametrize("way", ["sent", "missed"])
def test_ctrl_c_ends_the_block_and_leaves_the_turn_to_be_resumed(tmp_path, way):
    command = [sys.executable, "-c", PROGRAM + INTERRUPTED, tmp_path, way]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            assert process.stdout.readline() == "turn_start\n"
            if way == "sent":
                process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=PATIENCE)[0] == "done\n"
        finally:
            process.kill()


def test_an_agent_made_before_a_fork_works_after_it_and_the_childs_work_outlasts_the_parents_close(tmp_path):
    command = [sys.executable, "-c", PROGRAM + FORKED, tmp_path]
    assert subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE).stdout == "done done\n"


@pytest.mark.parametrize("method", ["prompt", "follow_up"])
def test_an_engines_prompt_returns_once_it_is_stored(method):
    persistence = libfx.create_memory_persistence()
    append = persistence.append

    async def slowly(*arguments):
        await asyncio.sleep(0.02)
        return await append(*arguments)

    persistence.append = slowly
    with libfx.sync.create_engine(model=libfx.ScriptedModel(["Done."]), persistence=persistence) as engine:
        turn = getattr(engine, method)("Keep this.")
        assert b"Keep this." in b"".join(persistence.records)
        assert turn.result.text == "Done."
