"""Resizing: in tmux, which wraps its lines again, and on pyte, which cuts them."""

import os
import random
import re
import shlex
import subprocess
import textwrap
import threading

import pytest

from fx.terminal.cells import unstyled
from fx.terminal.shell.reflow import rewraps
from fx.terminal.views.look import Look
from fx.terminal.views.markdown import markdown_lines
from fx.terminal.views.parts import notice_lines, prompt_lines
from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import rewrapped
from support.fx import COMMAND
from support.shell import Shell, ctrl
from support.waiting import PATIENCE, require


def prose(letter, count):
    """Each word is there once."""
    return " ".join(f"{letter}{number:03}{'x' * (number % 5)}" for number in range(count))


FILLER, ITEM, LONG, QUOTE = prose("f", 400), prose("i", 25), prose("p", 130), prose("q", 25)
REPLY = [f"{FILLER}\n\n- {ITEM}\n\n{LONG[:700]}", f"{LONG[700:]}\n\n> {QUOTE}"]


def filled(text, columns, lead=""):
    return textwrap.fill(text, columns, initial_indent=lead, subsequent_indent=lead.replace("•", " "))


class Tmux:
    """It has what the test needs of `Shell`."""

    until, wait_for = Shell.until, Shell.wait_for

    def __init__(self, fx, *, program, columns, rows):
        self._fx, self.process = fx, self
        self._run("new-session", "-d", "-x", str(columns), "-y", str(rows), shlex.join(program))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._run("kill-session")

    @property
    def text(self):
        return self._run("capture-pane", "-p", "-S", "-")

    @property
    def written(self):
        return self._run("capture-pane", "-p", "-J", "-S", "-")

    def poll(self):
        pass

    read = poll

    def type(self, keys):
        self._run("send-keys", "-l", keys)

    def resize(self, columns):
        self._run("resize-window", "-x", str(columns))

    def _run(self, *arguments):
        command = [require("tmux"), "-u", "-f", os.devnull, "-S", self._fx.home / "tmux", *arguments]
        return subprocess.check_output(command, cwd=self._fx.work, env=self._fx.env, text=True, timeout=PATIENCE)


PROGRAM = ["/bin/sh", "-c", f"echo EARLIER; exec {shlex.join(COMMAND)} Go."]


@pytest.mark.parametrize("terminal", [Tmux, Shell])
def test_what_is_on_the_screen_is_wrapped_again_and_nothing_is_repeated_or_lost(fx, terminal):
    fx.model([{"text": REPLY, "hold": (2, go_on := threading.Event())}])
    fx.env["XTERM_VERSION"] = "XTerm(390)"
    with terminal(fx, program=PROGRAM, columns=90, rows=44) as shell:
        shell.wait_for("p095")
        for columns in (50, 110, 64):
            shell.resize(columns)
            shell.wait_for(f"\n{filled(ITEM, columns, '• ')}\n")
        go_on.set()
        shell.wait_for(f"\n{filled(LONG, 64)}\n")
        shell.wait_for("context")
        shell.type("DRAFT " + "long " * 20)
        shell.wait_for("DRAFT")
        for columns in (100, 47, 120):
            shell.resize(columns)
            shell.wait_for(f"\n{filled(QUOTE, columns, '│ ')}\n")
        shell.type(ctrl("o"))
        shell.wait_for("turn 1/1")
        shell.resize(70)
        shell.wait_for("\n".join(filled(FILLER, 70).split("\n")[25:28]))
        shell.type("q")
        shell.wait_for("DRAFT")
        shell.wait_for(f"\n{filled(QUOTE, 70, '│ ')}\n")
        written = shell.written if terminal is Tmux else shell.text
    assert re.findall(r"\b[fipq]\d{3}x*", written) == f"{FILLER} {ITEM} {LONG} {QUOTE}".split(), written
    assert [written.count(word) for word in ("EARLIER", "┃ Go.", "DRAFT", "auto · mock")] == [1] * 4, written


def test_an_unknown_terminal_is_redrawn_only_where_its_rows_are_certain(fx):
    fx.model([ITEM])
    with Shell(fx, program=PROGRAM, columns=60) as shell:
        shell.wait_for("context")
        shell.resize(100)
        shell.wait_for(filled(ITEM, 100))
        shell.resize(40)
        shell.until(lambda: shell.received.count(b"\x1b[6n") == 4)
        assert shell.idle().quit() == 0
        assert [shell.text.count(word) for word in ("EARLIER", "┃ Go.", "i000", "context")] == [1] * 4


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"TERM": "tmux-256color", "XTERM_VERSION": "XTerm(390)"}, True),
        ({"TERM": "xterm-kitty"}, True),
        ({"TERM": "xterm-256color", "VTE_VERSION": "7600"}, True),
        ({"TERM": "xterm", "XTERM_VERSION": "XTerm(390)", "VTE_VERSION": "7600"}, False),
        ({"TERM": "xterm-256color"}, None),
    ],
)
def test_the_innermost_terminal_is_recognised(environment, expected):
    assert rewraps(environment) is expected


def test_wrapping_again_gives_what_the_new_width_would_have():
    def shown(lines):
        return [unstyled(line).rstrip() for line in lines]

    def cells(lines):
        """Each character with its style."""
        runs = (re.findall(r"(\x1b\[[\d;]+m)?([^\x1b]+)(?:\x1b\[0m)?", line) for line in lines)
        return [[(char, style) for style, text in line for char in text if char != " "] for line in runs]

    words = ["a", "word", "**bold words**", "`some code`", "你好世界", "e\u0301", "two  spaces", "x" * 30]
    for seed in range(40):
        chance = random.Random(seed)
        starts = chance.choices(["", "", "- ", "> ", "> 1. ", "# "], k=4)
        text = "\n\n".join(start + " ".join(chance.choices(words, k=chance.choice([2, 30, 90]))) for start in starts)
        first, second, last = (Look(Theme(), chance.randrange(40, 120)) for _ in range(3))
        for view in (markdown_lines, lambda text, look: notice_lines(look, text) + prompt_lines(look, text[:200])):
            lines = rewrapped(rewrapped(view(text, first), second.columns), last.columns)
            assert shown(lines) == shown(view(text, last)), seed
            assert cells(lines) == cells(view(text, last)), seed
