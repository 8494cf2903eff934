import os
import signal
import subprocess

import pytest

from support.fx import COMMAND
from support.saved import said
from support.terminal import Terminal


@pytest.mark.parametrize(
    ("words", "data", "prompt"),
    [
        ([], b"From a file.\n", "From a file."),
        (["Review:"], b"  a diff\n", "Review:\n\n  a diff"),
        (["Review:"], b"", "Review:"),
        ([], "café".encode("utf-8-sig"), "café"),
        ([], "café".encode("utf-16"), "café"),
        ([], b"caf\xe9", "caf\ufffd"),
    ],
)
def test_stdin_is_the_prompt_or_follows_it(fx, tmp_path, words, data, prompt):
    server = fx.model(["ok"])
    (tmp_path / "input").write_bytes(data)
    with open(tmp_path / "input") as stdin:
        assert fx.run("ask", "--no-save", *words, stdin=stdin).returncode == 0
    assert said(server.requests[0], "user") == [prompt]


def test_an_open_and_silent_pipe_is_not_waited_for(fx):
    fx.model(["Hello."])
    reader, writer = os.pipe()
    with open(reader) as stdin, open(writer, "w"):
        done = fx.run("ask", "Hi.", stdin=stdin)
    assert (done.returncode, done.stdout) == (0, "Hello.\n")
    assert "add - to the prompt" in done.stderr


def test_a_dash_waits_for_a_slow_pipe_and_the_wait_can_be_interrupted(fx):
    server = fx.model(["ok"])
    patient, interrupted = (fx.start("ask", "--json", "Explain:", "-", stdin=subprocess.PIPE) for _ in range(2))
    for process in (patient, interrupted):
        assert "Waiting for the end of stdin" in process.stderr.readline()
    interrupted.send_signal(signal.SIGINT)
    assert '"exit_code":130' in interrupted.stdout.readline()
    assert [fx.finish(process, "late").returncode for process in (patient, interrupted)] == [0, 130]
    assert [said(request, "user") for request in server.requests] == [["Explain:\n\nlate"]]


def test_a_pipeline_that_a_person_typed_is_waited_for(fx):
    server = fx.model(["ok"])
    shell = ["sh", "-m", "-c", 'head -n 1 | "$@"; exit $?', "sh", *COMMAND]
    with Terminal(fx, "ask", "Explain:", program=shell) as terminal:
        terminal.wait_for("Waiting for the end of stdin")
        terminal.type("the build failed\n")
        assert terminal.finish() == 0
    assert said(server.requests[0], "user") == ["Explain:\n\nthe build failed"]


def test_too_much_input_is_refused_before_any_request(fx):
    server = fx.model([])
    assert fx.json("ask", input="x" * (8 * 1024 * 1024 + 1))["error"] == "FX_INPUT_TOO_LARGE"
    assert server.requests == []
