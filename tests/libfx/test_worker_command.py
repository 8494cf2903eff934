"""`python -m libfx worker`, as a real process."""

import contextlib
import signal
import subprocess
import sys

import pytest

import libfx
from support.fleet import Queue
from support.waiting import wait_until

APP = """
import os, time, libfx

@libfx.tool(idempotent=False)
def refund():
    print("refunding", flush=True)
    while not os.path.exists("go"):
        time.sleep(0.01)
    return "refunded"

def blocked():
    @libfx.tool(idempotent=False)
    async def refund():
        print("refunding", flush=True)
        time.sleep(600)

    return libfx.create_agent(model=libfx.ScriptedModel(respond), tools=[refund], durability=libfx.local("sessions"))

def respond(request):
    return "done" if request.messages[1:] else libfx.ScriptedModel.call("refund")

def make(create=libfx.create_agent, folder="sessions"):
    return create(model=libfx.ScriptedModel(respond), tools=[refund], durability=libfx.local(folder))

async def make_later():
    return make()

class Blocking:
    agent = make(libfx.sync.create_agent)

def used():
    Blocking.agent.session("other").cancel()
    return Blocking.agent

agent, misplaced = make(), make(folder="damaged")
"""
COMMAND = [sys.executable, "-m", "libfx", "worker"]


@pytest.fixture
def session(tmp_path):
    """One with a prompt that nobody has run."""
    (tmp_path / "app.py").write_text(APP)
    durability = libfx.world(Queue(), libfx.local(tmp_path / "sessions"))
    with libfx.sync.create_agent(model=libfx.ScriptedModel([]), durability=durability) as agent:
        agent.session("s").prompt("Go.")
        yield agent.session("s")


@contextlib.contextmanager
def worker(folder, *arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, *arguments], cwd=folder, text=True, **pipes) as process:
        try:
            assert process.stderr.readline() == "libfx: Serving the agent default.\n"
            yield process
        finally:
            process.kill()


def stop(process, number=signal.SIGTERM):
    process.send_signal(number)
    assert process.stderr.readline().startswith("libfx: Draining")


def last_text(session):
    return session.snapshot().messages[-1].text


@pytest.mark.parametrize(
    ("target", "number"),
    [
        ("app:agent", signal.SIGTERM),
        ("app:make_later", signal.SIGINT),
        ("app:Blocking.agent", signal.SIGTERM),
        ("app:used", signal.SIGTERM),
    ],
)
def test_a_signal_lets_the_turn_in_hand_end(tmp_path, session, target, number):
    with worker(tmp_path, target, "--drain", "600") as process:
        assert process.stdout.readline() == "refunding\n"
        stop(process, number)
        (tmp_path / "go").touch()
        assert (process.wait(), process.stderr.read(), last_text(session)) == (0, "", "done")


@pytest.mark.parametrize(("drain", "status"), [("0.2", 0), ("600", -signal.SIGTERM)])
def test_a_turn_that_outlasts_the_drain_or_a_second_signal_goes_to_the_next_worker(tmp_path, session, drain, status):
    with worker(tmp_path, "app:make", "--drain", drain) as process:
        assert process.stdout.readline() == "refunding\n"
        stop(process)
        if status:
            process.terminate()
        assert (process.wait(), process.stderr.read()) == (status, "")
    with worker(tmp_path, "app:make") as process:
        wait_until(lambda: last_text(session) == "done")
        stop(process)
        assert process.stdout.read() == ""
    assert [message.status for message in session.snapshot().messages if message.role == "tool"] == ["outcome_unknown"]


def test_a_second_signal_stops_a_worker_whose_loop_a_tool_blocks(tmp_path, session):
    with worker(tmp_path, "app:blocked") as process:
        assert process.stdout.readline() == "refunding\n"
        assert wait_until(lambda: process.terminate() or process.poll()) == -signal.SIGTERM


def test_ctrl_c_while_the_agent_is_imported_prints_no_traceback(tmp_path):
    (tmp_path / "app.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    done = subprocess.run([*COMMAND, "app:agent"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("app", "such as app:agent"),
        ("app.py:agent", "such as app:agent"),
        ("missing:agent", "No module named 'missing'"),
        ("app:missing", "has no missing"),
        ("app:respond", "a function of no arguments"),
        ("app:misplaced", "is damaged"),
        ("app:agent --concurrency 0", "must be positive"),
    ],
)
def test_a_bad_target_gets_a_clear_error(tmp_path, arguments, message):
    (tmp_path / "app.py").write_text(APP)
    (tmp_path / "damaged").mkdir()
    (tmp_path / "damaged" / "sessions.db").write_text("stump")
    done = subprocess.run([*COMMAND, *arguments.split()], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode in (1, 2)
    assert message in done.stderr
    assert "Traceback" not in done.stderr
