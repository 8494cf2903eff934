import json
import os
import subprocess
import threading

import pytest

from support.fx import call, error_of, tool_results
from support.terminal import Terminal
from support.waiting import PATIENCE

QUESTION = "Allow it?"


def append(word):
    return call("shell", command=f"echo {word} >> runs")


def test_each_answer_does_what_it_says(fx):
    words = ["once", "once", "always", "always", "enter", "eof"]
    server = fx.model([*map(append, words), "Done."])
    with Terminal(fx, "ask", "--ask", "Go.") as terminal:
        for count, keys in enumerate(["y\n", "n\n", "A\n", "\n", "\x04"], 1):
            terminal.wait_for(QUESTION, count)
            terminal.type(keys)
        assert terminal.finish() == 0
        assert "fx wants to run echo once >> runs\n" in terminal.text
    assert (fx.work / "runs").read_text().split() == ["once", "always", "always"]
    assert error_of(tool_results(server.requests[-1])[1])["reason"] == "user_denied"


def test_keys_typed_before_the_question_do_not_answer_it(fx):
    server = fx.model([append("x") | {"hold": (1, go_on := threading.Event())}, "Done."])
    with Terminal(fx, "ask", "--ask", "Go.") as terminal:
        server.wait(1)
        terminal.type("yes\n")
        terminal.wait_for("yes")
        go_on.set()
        terminal.wait_for(QUESTION)
        terminal.type("n\n")
        assert terminal.finish() == 0
    assert os.listdir(fx.work) == []


def test_the_question_shows_the_real_target_and_the_change_inertly(fx):
    (fx.work / "link").symlink_to(target := fx.home / "a.txt")
    target.write_text("old\n")
    fx.model([call("edit_file", path="link", old_string="old", new_string="new\x1b[2K\rsafe")])
    with Terminal(fx, "ask", "--ask", "Go.", columns=200) as terminal:
        terminal.wait_for(QUESTION)
        assert f"fx wants to change {target}\n  -old\n  +new␛[2K␍safe\n" in terminal.text
        terminal.type("\x03")
        assert terminal.finish() == 130
        assert QUESTION in terminal.text.split("\n")[4]
        assert "fx:" not in terminal.text.split("\n")[4]
    assert target.read_text() == "old\n"


def test_closing_the_terminal_is_not_a_yes(fx):
    fx.model([append("x"), "Done."])
    with Terminal(fx, "ask", "--ask", "Go.") as terminal:
        terminal.wait_for(QUESTION)
        terminal.hang_up()
        assert terminal.process.wait(PATIENCE) == 129
    assert os.listdir(fx.work) == []


@pytest.mark.parametrize(
    ("flags", "streams"), [(["--json"], {}), (["--quiet"], {}), ([], {"stderr": subprocess.DEVNULL})]
)
def test_nothing_is_asked_where_a_script_is_reading_or_nobody_would_see(fx, flags, streams):
    fx.model([append("x")])
    with Terminal(fx, "ask", "--ask", *flags, "Go.", **streams) as terminal:
        assert terminal.finish() == 1
        assert QUESTION not in terminal.text


def test_prompt_permissions_asks_under_json_and_keeps_stdout_clean(fx):
    fx.model([append("x"), "Done."])
    with Terminal(fx, "ask", "--ask", "--json", "--prompt-permissions", "Go.", stdout=subprocess.PIPE) as terminal:
        terminal.wait_for(QUESTION)
        terminal.type("y\n")
        assert terminal.finish() == 0
        assert json.load(terminal.process.stdout)["tool_calls"][0]["status"] == "success"


def test_a_note_reaches_the_model_and_a_sentence_is_never_a_yes(fx):
    server = fx.model([*map(append, "abc"), "Done."])
    with Terminal(fx, "ask", "--ask", "Go.") as terminal:
        for count, keys in enumerate(["y: keep it short\n", "n: not that file\n", "a better idea is tee\n"], 1):
            terminal.wait_for(QUESTION, count)
            terminal.type(keys)
        assert terminal.finish() == 0
    approved, *refused = tool_results(server.requests[-1])
    assert approved.endswith("and added: keep it short]")
    assert [error_of(result)["message"].partition("said: ")[2] for result in refused] == [
        "not that file",
        "a better idea is tee",
    ]
    assert (fx.work / "runs").read_text() == "a\n"
