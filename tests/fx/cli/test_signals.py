import json
import signal
import subprocess
import sys

import pytest

from support.fx import error_of, is_running, tool_results
from support.saved import PRINTED, SLOW, said, wait_for_slow_command
from support.terminal import Terminal
from support.waiting import PATIENCE, wait_until

# It sends itself SIGTERM as soon as the event loop has a handler for it, and again as that loop closes.
AT_THE_EDGES = """
import asyncio, signal, sys
add, close = asyncio.SelectorEventLoop.add_signal_handler, asyncio.BaseEventLoop.close
def add_and_send(loop, number, *rest):
    add(loop, number, *rest)
    if number == signal.SIGTERM:
        signal.raise_signal(number)
asyncio.SelectorEventLoop.add_signal_handler = add_and_send
asyncio.BaseEventLoop.close = lambda loop: [close(loop), signal.raise_signal(signal.SIGTERM)]
from fx.cli.main import main
sys.exit(main())
"""


def assert_the_cancelled_command_is_saved(fx):
    assert fx.run("ask", "--resume", "last", "What happened?").returncode == 0
    [result] = tool_results(fx.server.requests[-1])
    assert "cancelled" in error_of(result)["message"]
    assert PRINTED in result
    assert (fx.work / "runs").read_text() == "ran\n"


@pytest.mark.parametrize(("number", "exit_code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_the_command_first_and_saves_the_session(fx, number, exit_code):
    fx.model([SLOW, "It was stopped."])
    process = fx.start("ask", "--yolo", "--json", "Go.")
    pids = wait_for_slow_command(fx)
    process.send_signal(number)
    done = fx.finish(process)
    data = json.loads(done.stdout)
    assert (done.returncode, data["exit_code"], data["error"]) == (exit_code, exit_code, "Cancelled")
    assert f"fx ask --resume {data['session_id']} --continue-recovery" in done.stderr
    wait_until(lambda: not any(map(is_running, pids)))
    assert_the_cancelled_command_is_saved(fx)


def test_a_signal_at_the_first_or_last_moment_gives_its_code_and_no_traceback(fx):
    fx.model([{"text": "Hi.", "stall": 0}])
    command = [sys.executable, "-P", "-c", AT_THE_EDGES, "ask", "Go."]
    streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    done = subprocess.run(command, cwd=fx.work, env=fx.env, timeout=PATIENCE, **streams)
    assert (done.returncode, done.stderr) == (143, "fx: The turn was cancelled.\n")


def test_closing_the_terminal_does_the_same(fx):
    fx.model([SLOW, "It was stopped."])
    with Terminal(fx, "ask", "--yolo", "Go.") as terminal:
        pids = wait_for_slow_command(fx)
        terminal.hang_up()
        assert terminal.process.wait(PATIENCE) == 129
    wait_until(lambda: not any(map(is_running, pids)))
    assert_the_cancelled_command_is_saved(fx)


def test_what_was_shown_before_an_interrupt_is_in_the_history(fx):
    server = fx.model([{"text": ["Half of ", "it"], "stall": 2}, "The rest."])
    process = fx.start("ask", "Go.")
    assert process.stdout.read(8) == "Half of "
    process.send_signal(signal.SIGINT)
    assert fx.finish(process).returncode == 130
    assert fx.run("ask", "--resume", "last", "--continue-recovery").stdout == "The rest.\n"
    assert said(server.requests[-1], "assistant") == ["Half of "]


def test_ctrl_c_shows_the_partial_reply_and_leaves_the_terminal_as_it_was(fx):
    fx.model([{"text": ["One.\n\nTw", "o."], "stall": 2}])
    with Terminal(fx, "ask", "Go.") as terminal:
        terminal.wait_for("One.")
        terminal.type("\x03")
        assert terminal.finish() == 130
        assert "\nTw\n" in terminal.text
        assert terminal.is_as_found


def test_the_wait_before_a_retry_can_be_interrupted(fx):
    server = fx.model([{"status": 429, "headers": {"retry-after": "100"}}])
    process = fx.start("ask", "Go.")
    assert "Retrying in 100.0 s" in process.stderr.readline()
    process.terminate()
    assert (fx.finish(process).returncode, len(server.requests)) == (143, 1)


def test_a_reader_that_has_stopped_reading_cannot_keep_fx_alive(fx):
    fx.model(lambda _: "x" * 1_000_000)
    terminated, interrupted = processes = [fx.start("ask", "--no-save", "Go.") for _ in range(2)]
    assert [process.stdout.read(1) for process in processes] == ["x", "x"]
    terminated.terminate()
    wait_until(lambda: interrupted.send_signal(signal.SIGINT) or interrupted.poll())
    assert [process.wait(PATIENCE) for process in processes] == [143, 130]
