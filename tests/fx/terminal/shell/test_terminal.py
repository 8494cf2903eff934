import os
import shlex
import signal
import subprocess
import sys
import termios
import threading

import pytest

from support.fx import COMMAND, call, is_running
from support.shell import ENTER, Shell, ctrl, said
from support.waiting import PATIENCE, require, wait_until

# It lets a test hold start-up at the first import that the first frame must not wait for.
HELD = """
import signal, sys
class Gate:
    def find_spec(self, name, *_):
        if name in ("asyncio", "libfx", "msgspec", "typing"):
            sys.meta_path.remove(self)
            {hold}
sys.meta_path.insert(0, Gate())
from fx.cli.main import main
code = main()
open("modules", "w").write(" ".join(sys.modules))
sys.exit(code)
"""
AT_THE_GATE = 'open("gate").read()'
# As on a dead network drive, no signal interrupts the wait, so no handler written in Python runs.
STUCK = f"[signal.siginterrupt(number, False) for number in (1, 2, 3, 15)]; open('stuck', 'w'); {AT_THE_GATE}"
# It sends itself every signal just as the event loop has closed, and SIGINT as Python exits.
PESTERED = """
import asyncio, atexit, signal, sys
def pestered(close):
    return lambda loop: loop.is_closed() or [close(loop), *map(signal.raise_signal, (15, 1, 2, 3))]
for kind in asyncio.BaseEventLoop, asyncio.SelectorEventLoop:
    kind.close = pestered(kind.close)
atexit.register(lambda: [open("exiting", "w").close(), signal.raise_signal(2)])
from fx.cli.main import main
sys.exit(main())
"""


def held(fx, hold=AT_THE_GATE):
    os.mkfifo(fx.work / "gate")
    return Shell(fx, program=[sys.executable, "-P", "-c", HELD.format(hold=hold)])


def test_keys_echo_before_anything_slow_and_an_early_prompt_waits(fx):
    server = fx.model(["Hello."])
    with held(fx) as shell:
        shell.type("at ")
        shell.wait_for("/help for commands")
        shell.type("\x1b]11;rgb:ffff/ffff/eeee\x1b\\oncx\x7fe")
        shell.wait_draft("at once")
        shell.type(ENTER + "more")
        (fx.work / "gate").write_text("")
        shell.wait_for("Hello.")
        shell.wait_draft("more")
        assert shell.text.count("/help for commands") == 1
        assert shell.cell("┃").fg == "005fd7"  # The light theme's accent.
        assert shell.quit() == 0
    assert said(server.requests[0]) == ["at once"]
    assert not {"rich", "pygments", "PIL", "fx.workspace.listing"} & set((fx.work / "modules").read_text().split())


def test_a_signal_as_the_first_frame_shows_restores_the_terminal(fx):
    with held(fx) as shell:
        shell.wait_for("┃")
        shell.process.terminate()
        assert shell.finish() == 143
        assert shell.is_as_found
        assert shell.text == ""


@pytest.mark.parametrize(
    ("term", "way", "code"),
    [
        *(("xterm", number, 128 + number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT)),
        ("xterm", "hang up", 129),
        ("xterm", "draft\3\3", 0),
        ("xterm", "\x1b[99;5u" * 2, 0),
        ("dumb", signal.SIGTERM, 143),
        ("dumb", "draft\3\3", 0),
    ],
)
def test_every_way_out_works_while_start_up_is_stuck(fx, term, way, code):
    fx.env["TERM"] = term
    with held(fx, STUCK) as shell:
        wait_until((fx.work / "stuck").exists)
        if way == "hang up":
            shell.hang_up()
        else:
            (shell.type if isinstance(way, str) else shell.process.send_signal)(way)
        assert shell.finish() == code
        assert way == "hang up" or (shell.is_as_found and shell.text == "")
        assert term != "dumb" or shell.received == b""


def test_signals_while_it_leaves_spoil_nothing(fx):
    fx.model([])
    with Shell(fx, program=[sys.executable, "-P", "-c", PESTERED]) as shell:
        assert shell.ready().quit() == -signal.SIGINT
        assert shell.is_as_found and (fx.work / "exiting").exists()


@pytest.mark.parametrize(("way", "code"), [("term", 143), ("hang up", 129), ("ctrl+c", 0)])
def test_every_way_out_saves_the_turn_and_ends_its_command(fx, way, code):
    fx.model([call("shell", command="echo $$ > pid; sleep 600")])
    with Shell(fx, "--yolo", "Go.") as shell:
        pid = int(wait_until(lambda: (fx.work / "pid").exists() and (fx.work / "pid").read_text()))
        {"term": shell.process.terminate, "hang up": shell.hang_up, "ctrl+c": lambda: shell.type("\3\3")}[way]()
        assert shell.finish() == code
        assert way == "hang up" or (shell.is_as_found and "To go on: fx --resume" in shell.text)
    assert not is_running(pid)
    assert "unfinished" not in fx.run("sessions").stdout


def test_each_way_to_resume_redraws_the_session(fx):
    fx.model(["Stored reply."])
    id = fx.json("ask", "Stored prompt.")["session_id"]
    for arguments in (["--resume"], ["resume", id], [f"--resume-{id}"], ["session", "resume"], ["-r"]):
        with Shell(fx, *arguments) as shell:
            if arguments == ["-r"]:
                shell.wait_for("Stored prompt.")
                shell.type(ENTER)
            shell.wait_for("┃ Stored prompt.\n\nStored reply.")
            shell.idle().type(ctrl("d"))
            assert shell.finish() == 0
    with Shell(fx, "--resume", "nothing") as shell:
        assert shell.finish() == 1
        assert shell.text.startswith("fx: There is no session nothing.")
        assert shell.is_as_found


@pytest.mark.parametrize("is_kept", [True, False])
def test_startup_scrollback_says_whether_the_screen_is_cleared(fx, is_kept):
    fx.model([])
    fx.settings({"startup_scrollback": is_kept})
    with Shell(fx, program=["/bin/sh", "-c", f"echo EARLIER; exec {shlex.join(COMMAND)}"]) as shell:
        assert shell.ready().screen.shown[0].startswith("EARLIER" if is_kept else "fx v")


def test_without_a_terminal_the_shell_points_to_ask(fx):
    for arguments in (["fix the build"], ["-c"], ["resume"]):
        done = fx.run(*arguments)
        assert (done.returncode, 'fx ask "..."' in done.stderr) == (2, True)


def test_a_dumb_terminal_is_sent_no_escape(fx):
    fx.model([call("shell", command="touch a"), "**Done.**"])
    fx.env["TERM"] = "dumb"
    with Shell(fx, "--ask", columns=40) as shell:
        shell.wait_for("┃")
        shell.type("Go.x\x7f\r")
        shell.wait_for("Allow it?")
        shell.type("1")
        shell.wait_for("Done.")
        assert shell.quit() == 0
        assert shell.text.count("Allow it?") == shell.text.count("Go.") == 1
        assert b"\x1b" not in shell.received


def test_suspending_gives_the_terminal_back_and_fg_redraws(fx):
    fx.model([])
    fx.env["PS1"] = "bash> "
    with Shell(fx, program=[require("bash"), "--norc", "--noediting"]) as shell:
        shell.wait_for("bash>")
        shell.send(shlex.join(COMMAND))
        shell.ready().type("draft" + ctrl("z"))
        shell.wait_for("bash>", 2)
        assert shell.is_as_found
        assert "draft" not in shell.text
        shell.send("fg")
        shell.ready().type("!")
        shell.wait_draft("draft!")
        os.killpg(os.tcgetpgrp(shell._master), signal.SIGTSTP)
        shell.wait_for("bash>", 3)
        assert shell.is_as_found


@pytest.mark.parametrize("way", ["ctrl+z", "bg", "&"])
def test_kill_ends_a_job_that_is_stopped(fx, way):
    fx.model([])
    fx.env["PS1"] = "bash> "
    with Shell(fx, program=[require("bash"), "--norc", "--noediting", "-b"]) as shell:  # -b reports jobs at once.
        shell.wait_for("bash>")
        shell.send(shlex.join(COMMAND) + " &" * (way == "&"))
        if way != "&":
            shell.ready().type(ctrl("z"))
        shell.wait_for("Stopped")
        if way == "bg":
            shell.send("bg")
            shell.wait_for("Stopped", 2)
        shell.send("jobs -p > pid; kill %1")
        pid = int(wait_until(lambda: (fx.work / "pid").exists() and (fx.work / "pid").read_text()))
        shell.until(lambda: not is_running(pid))
        assert shell.is_as_found


@pytest.mark.parametrize("then", ["fg", "kill"])
def test_a_job_that_is_stopped_inside_the_editor_can_go_on_or_be_killed(fx, then):
    fx.model([])
    fx.env |= {"PS1": "bash> ", "TMPDIR": str(fx.home), "EDITOR": "sh editor"}
    os.mkfifo(fx.work / "gate")  # Were it reading keys as it stops, it could take some that are meant for bash.
    (fx.work / "editor").write_text('echo $PPID $$ > pids; echo in the editor; read _ < gate; head -n 1 > "$1"')
    with Shell(fx, program=[require("bash"), "--norc", "--noediting"]) as shell:
        shell.wait_for("bash>")
        shell.send(shlex.join(COMMAND))
        shell.ready().type(ctrl("g"))
        shell.wait_for("in the editor")
        pids = [int(pid) for pid in (fx.work / "pids").read_text().split()]
        shell.type(ctrl("z"))
        shell.wait_for("bash>", 2)
        if then == "fg":
            shell.send("fg\rwritten there")
            (fx.work / "gate").write_text("")
            shell.wait_draft("written there")
        else:
            shell.send("kill %1")
            shell.until(lambda: not any(map(is_running, pids)))
            assert shell.is_as_found


def test_a_stop_during_start_up_leaves_the_terminal_right(fx):
    fx.model([])
    fx.env["PS1"] = "bash> "
    os.mkfifo(fx.work / "gate")
    (fx.work / "held.py").write_text(HELD.format(hold=AT_THE_GATE))
    with Shell(fx, program=[require("bash"), "--norc", "--noediting"]) as shell:
        shell.wait_for("bash>")
        shell.send(shlex.join([sys.executable, "-P", "held.py"]))
        shell.wait_for("┃")
        os.killpg(job := os.tcgetpgrp(shell._master), signal.SIGSTOP)
        shell.wait_for("bash>", 2)
        shell.send("fg")
        shell.until(lambda: not shell.is_as_found)
        os.killpg(job, signal.SIGTSTP)
        (fx.work / "gate").write_text("")
        shell.until(lambda: shell.text.count("Stopped") == 2 and shell.status == "bash>")
        shell.send("fg")
        shell.ready().type("draft")
        shell.wait_draft("draft")
        assert not termios.tcgetattr(shell._master)[3] & termios.ICANON


def test_a_terminal_that_nobody_reads_cannot_keep_fx_alive(fx):
    server = fx.model(["word word\n\n" * 50_000])
    with Shell(fx) as shell:
        shell.ready().send("Go.")
        wait_until(lambda: server.requests and b"word" in os.read(shell._master, 1000))
        shell.process.terminate()
        assert shell.process.wait(PATIENCE) == 143
        assert termios.tcgetattr(shell._master) == shell._first_modes


def test_resizing_tmux_during_a_long_reply_repeats_and_loses_nothing(fx, tmp_path):
    rows = [f"Row {n:03} " + "word " * 12 + "\n\n" for n in range(60)]
    fx.model([{"text": rows, "event_delay": 0.01, "hold": (50, go_on := threading.Event())}])
    command = [require("tmux"), "-u", "-f", os.devnull, "-S", tmp_path / "tmux"]

    def tmux(*arguments):
        return subprocess.check_output([*command, *arguments], cwd=fx.work, env=fx.env, text=True, timeout=PATIENCE)

    def text():
        return tmux("capture-pane", "-p", "-J", "-S", "-")

    tmux("new-session", "-d", "-x", "100", "-y", "20", f"echo EARLIER; exec {shlex.join(COMMAND)} Go.")
    try:
        wait_until(lambda: "Row 002" in text())
        tmux("send-keys", "DRAFT " + "long " * 30)
        for columns, lines in [(50, 20), (120, 30), (40, 12), (80, 24)] * 2:
            tmux("resize-window", "-x", str(columns), "-y", str(lines))
        go_on.set()
        wait_until(lambda: "Row 059" in (now := text()) and "Working" not in now.rpartition("Row 059")[2])
        shown = text()
    finally:
        tmux("kill-session")
    assert [shown.count(row[:7]) for row in rows] == [1] * 60, shown
    assert [shown.count(word) for word in ("EARLIER", "DRAFT", "auto · mock", "Working")] == [1, 1, 1, 0], shown
