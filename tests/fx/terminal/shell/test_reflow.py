"""Resizing: in tmux, which wraps its lines again, and on pyte, which cuts them."""

import asyncio
import itertools
import os
import random
import re
import shlex
import subprocess
import textwrap
import threading
import tty
from types import SimpleNamespace

import pyte
import pytest

from fx.terminal.cells import unstyled
from fx.terminal.shell import display, resizing
from fx.terminal.shell.reflow import WHERE, Place, Printed, rewraps
from fx.terminal.shell.screen import Frame, Screen
from fx.terminal.views.look import Look
from fx.terminal.views.parts import notice_lines, prompt_lines
from fx.terminal.views.theme import Theme
from fx.terminal.views.wrap import rewrapped, wrapped
from support import screens
from support.fx import COMMAND
from support.markdown import markdown_lines
from support.shell import Shell, ctrl
from support.waiting import PATIENCE, eventually, require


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
        shell.wait_for("auto · mock")  # The frame comes after the lines, and tmux shows half an update.
        written = shell.written if terminal is Tmux else shell.text
    assert re.findall(r"\b[fipq]\d{3}x*", written) == f"{FILLER} {ITEM} {LONG} {QUOTE}".split(), written
    assert [written.count(word) for word in ("EARLIER", "┃ Go.", "DRAFT", "auto · mock")] == [1] * 4, written


class Racing:
    """A display on a pane of tmux, which can be resized just before any write, and says so only afterwards."""

    def __init__(self, tmux, draft):
        self.tmux, self.draft, self.before_writes = tmux, draft, []
        self.size, self.environment = (80, 24), {"TERM": "tmux"}
        self.pane = os.open(tmux._run("display", "-p", "#{pane_tty}").strip(), os.O_RDWR | os.O_NOCTTY)
        tty.setraw(self.pane)
        asyncio.get_running_loop().add_reader(self.pane, self.read)
        self.display = display.Display(self, self.compose)

    def compose(self, columns, rows):
        rows = ["", *textwrap.wrap(self.draft, columns)]
        return display.Scene(Frame([*rows, "STATUS"], (len(rows) - 1, 0) if self.draft else None))

    def read(self):
        for answer in re.findall(r"(\d+;\d+)R", os.read(self.pane, 4096).decode()):
            self.display.hear_place(answer)

    def write(self, text):
        if self.before_writes and (columns := self.before_writes.pop(0)):
            self.tmux.resize(columns)
            asyncio.get_running_loop().call_soon(self.tell, columns)
        os.write(self.pane, text.encode())

    def tell(self, columns):
        self.size = columns, 24
        self.display.refresh(at_once=True)

    async def settled(self):
        await eventually(lambda: not (self.display._resizing._timer or self.display._due))


@pytest.mark.parametrize("draft", ["", prose("d", 25)], ids=["no draft", "a draft"])
@pytest.mark.parametrize("text", [FILLER, ITEM, ""], ids=["long", "short", "nothing"])
async def test_a_resize_at_any_point_of_a_reflow_loses_and_repeats_nothing(fx, monkeypatch, text, draft):
    monkeypatch.setattr(resizing, "SETTLE_SECONDS", 0.01)
    monkeypatch.setattr(resizing, "ANSWER_SECONDS", PATIENCE)
    with Tmux(fx, program=["sleep", "600"], columns=80, rows=24) as tmux:
        terminal = Racing(tmux, draft)
        terminal.write("".join(f"e{number:03}\r\n" for number in range(30)))
        with terminal.display.shown():
            terminal.display.print(wrapped(text, Theme(), 80) if text else [])
            for (first, second), writes in itertools.product([(45, 120), (110, 41)], range(4)):
                await terminal.settled()
                terminal.before_writes = [None] * writes + [second]
                tmux.resize(first)
                terminal.tell(first)
            await terminal.settled()
            terminal.before_writes = []
        terminal.write("END")
        await eventually(lambda: "END" in tmux.written)
        asyncio.get_running_loop().remove_reader(terminal.pane)
        os.close(terminal.pane)
        earlier = "".join(f"e{number:03}" for number in range(30))
        assert "".join(tmux.written.split()) == f"{earlier}{text.replace(' ', '')}END", tmux.written


@pytest.mark.parametrize("ending", ["silence", "redraw", "leaving"])
async def test_erased_lines_come_back_though_the_answer_does_not(monkeypatch, ending):
    monkeypatch.setattr(resizing, "SETTLE_SECONDS", 0)
    monkeypatch.setattr(resizing, "ANSWER_SECONDS", PATIENCE)
    terminal = SimpleNamespace(size=(80, 24), environment={"TERM": "tmux"}, write=(written := []).append)
    shown = display.Display(terminal, lambda *_: display.Scene(Frame([""])))
    with shown.shown():
        shown.print(["one", "two"])
        await eventually(lambda: "two" in written[-1])
        terminal.size = 60, 24
        shown.refresh()
        await eventually(lambda: WHERE in written)
        monkeypatch.setattr(resizing, "ANSWER_SECONDS", 0 if ending == "silence" else PATIENCE)
        shown.hear_place("3;1"), shown.hear_place("24;60")
        assert "\x1b[2A" in written.pop()
        written.clear()
        if ending == "redraw":
            shown.redraw(), shown.refresh()
        await eventually(lambda: written or ending == "leaving")
    assert "".join(written).count("one\r\ntwo") == 1


def test_rows_in_doubt_are_not_erased():
    printed = Printed(rewraps=True)
    printed.add([*["plain"] * 30, "你" * 50, "a ✅ b", "word " * 19], 100)
    reached = [printed.reach(Place(23, 0, columns, 24), only_scraps=False) for columns in (100, 60, 50, 6)]
    assert reached == [23, 23, 3, 16]

    def erased(rewraps, cursor_column):
        """The rows above the cursor, and the printed lines among them."""
        screen, lines = Screen(lambda _: None, rewraps=rewraps), []
        screen.draw(["kept"] * 9, Frame(["", "d" * 90, "d" * 80], (2, 80)), (100, 24))
        place = Place(20, cursor_column, 50, 24)
        while screen.erase_back(place, only_frame=False):
            taken, place = screen.take_back(place)
            lines += taken
        return 20 - place.row, len(lines)

    # tmux wraps the cursor's line, and xterm.js every line but that. A terminal that is unknown may have cut them.
    assert [erased(True, 30), erased(True, 49), erased(True, 7), erased(None, 49)] == [(13, 9), (12, 9), (3, 0), (2, 0)]


def test_a_frame_keeps_its_height_on_a_terminal_that_cuts_lines_and_has_narrowed_again():
    narrowed = screens.Screen(40, 24)
    screen = Screen(pyte.Stream(narrowed).feed, rewraps=False)
    screen.draw([], Frame(["a" * 100, "b" * 10, "STATUS"], (1, 10)), (100, 24))
    assert narrowed.shown[:4] == ["a" * 40, "b" * 10, "STATUS", ""]


def test_an_unknown_terminal_is_redrawn_only_where_its_rows_are_certain(fx):
    fx.model([ITEM])
    with Shell(fx, program=PROGRAM, columns=60) as shell:
        shell.wait_for("context")
        shell.resize(100)
        shell.wait_for(filled(ITEM, 100))
        asked = shell.received.count(b"\x1b[6n")
        shell.resize(40)
        shell.until(lambda: shell.received.count(b"\x1b[6n") > asked)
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
