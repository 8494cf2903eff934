"""`fx session rewind`, after real turns."""

import os
import signal
import sqlite3
import subprocess
import sys
import time

import pytest

from support.fx import call
from support.shell import said
from support.teams import play, run
from support.trees import picture
from support.waiting import wait_until

KILLED_HALF_WAY = """
import os, sys
from fx.cli.main import main

def watch(event, arguments):
    if event == "os.rename" and os.fsdecode(arguments[1]).endswith("/010"):
        os.kill(os.getpid(), 9)

sys.addaudithook(watch)
main()
"""


def turn(fx, prompt, *steps, flags=()):
    server = fx.model([*(call("shell", command=step) if isinstance(step, str) else step for step in steps), "done"])
    resume = ("--resume", "last") if fx.profile.joinpath("sessions").exists() else ()
    done = fx.run("ask", "--yolo", *resume, *flags, prompt)
    assert done.returncode == 0, done.stderr
    return server.requests[0]


def rewind(fx, *flags):
    done = fx.run("session", "rewind", "last", "--yes", *flags)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stderr + done.stdout


def test_it_takes_back_commands_and_edits_and_can_be_undone(fx):
    (fx.work / "a.txt").write_text("one\n")
    start = picture(fx.work)
    turn(fx, "First.", call("write_file", path="new/b.txt", content="b\n"))
    middle = picture(fx.work)
    turn(fx, "Second.", "echo two >> a.txt; chmod +x a.txt; ln -s a.txt link; rm -r new")
    end = picture(fx.work)

    preview = fx.run("session", "rewind", "last")
    assert (preview.returncode, picture(fx.work)) == (1, end)
    for line in ("restore   a.txt", "delete    link", "recreate  new/b.txt", "drops 1 prompt", "add --yes"):
        assert line in preview.stdout
    rewind(fx)
    assert picture(fx.work) == middle
    rewind(fx)
    assert picture(fx.work) == start
    rewind(fx, "--undo")
    rewind(fx, "--undo")
    assert picture(fx.work) == end
    assert said(turn(fx, "Third.")) == ["First.", "Second.", "Third."]
    assert fx.json("session", "rewind", "last", "--turns", "2", "--yes")["prompt"] == "Second."
    assert (picture(fx.work), said(turn(fx, "Fourth."))) == (middle, ["First.", "Fourth."])
    assert "drops" not in (done := rewind(fx, "--only", "files")) and "No file needs" in done


def test_the_model_is_told_when_files_and_conversation_part_ways(fx):
    turn(fx, "First.", "echo 1 > one")
    rewind(fx, "--only", "files")
    told = "\n".join(said(turn(fx, "Second.", "echo 2 > two")))
    assert 'undid what you did to these files, from the prompt "First." on.' in told and "\ndeleted one]" in told
    rewind(fx, "--only", "conversation")
    told = "\n".join(said(turn(fx, "Third.")))
    assert "Second." not in told and "kept the files" in told
    assert os.listdir(fx.work) == ["two"]


def test_it_spares_later_edits_names_what_it_left_and_leaves_git_alone(fx):
    def git(*words):
        identity = "-c", "user.name=T", "-c", "user.email=t@example.com"
        subprocess.run(["git", *identity, *words], cwd=fx.work, env=fx.env, check=True, capture_output=True)

    lines = "".join(f"{number}\n" for number in range(20))
    for name, text in {"far": lines, "near": lines, ".gitignore": ".env\nout/\n", ".env": "KEY=1\n"}.items():
        (fx.work / name).write_text(text)
    for words in (["init"], ["add", "far"], ["commit", "-m", "a"], ["add", "near"], ["stash"], ["stash", "apply"]):
        git(*words)
    repository = picture(fx.work / ".git")
    edit = "for f in far near; do echo agent >> $f; done"
    turn(fx, "Go.", f"{edit}; rm .env; mkdir out; echo x > out/x; head -c 9000000 /dev/zero > big")
    (fx.work / "far").write_text(f"mine\n{lines}agent\n")
    (fx.work / "near").write_text(f"{lines}agent, and mine\n")
    (fx.work / "notes").write_text("mine\n")

    shown = rewind(fx)
    texts = [(fx.work / name).read_text() for name in ("far", "near", "notes", ".env", "out/x")]
    assert texts == [f"mine\n{lines}", f"{lines}agent, and mine\n", "mine\n", "KEY=1\n", "x\n"]
    for words in (
        "merge     far",
        "near  it has been changed since",
        "big   it is or was over 8 MiB",
        "folders (out/)",
    ):
        assert words in shown
    assert picture(fx.work / ".git") == repository
    modes = [path.stat().st_mode for path in [fx.profile / "snapshots", *(fx.profile / "snapshots").rglob("*")]]
    assert not any(mode & 0o077 for mode in modes)


def test_a_subagents_changes_are_rewound_with_the_turn_that_it_worked_for(fx):
    def append(word):
        return call("shell", command=f"echo {word} >> log")

    top = [run("ann job"), append("top"), run("bob job", background=True), "Waiting.", "Done."]
    play(fx, top=top, ann=[append("ann"), "Ok."], bob=[append("bob"), "Ok."])
    assert fx.run("ask", "--yolo", "top").returncode == 0
    assert (fx.work / "log").read_text() == "ann\ntop\nbob\n"
    assert "no snapshot" not in rewind(fx, "--turns", str(fx.json("session", "last")["history_len"]))
    assert os.listdir(fx.work) == []


def test_only_a_saved_turn_that_may_write_takes_a_snapshot(fx):
    (fx.work / "a").write_text("a")
    turn(fx, "Read.", call("read_file", path="a"))
    turn(fx, "Unrecorded.", "echo b > b", flags=("--config", "snapshots=false"))
    fx.results(call("shell", command="true"), flags=("--yolo", "--no-save"))
    assert not (fx.profile / "snapshots").exists()
    assert 'no snapshot of 1 turn, starting with "Unrecorded."' in rewind(fx, "--turns", "2")
    assert (fx.work / "b").exists()


def test_a_killed_turn_is_rewound_but_not_what_came_after_it(fx):
    (fx.work / "kept").write_text("old\n")
    fx.model([call("shell", command="echo new > kept; echo x > made; sleep 60")])
    process = fx.start("ask", "--yolo", "Go.")
    wait_until((fx.work / "made").exists)
    busy = fx.run("session", "rewind", "last", "--yes")
    assert (busy.returncode, "not finished" in busy.stderr) == (1, True)
    process.kill()
    process.wait()
    killed_at = time.time()
    wait_until(lambda: time.time() > killed_at + 1.1)  # How finely the time of a kill is known.
    (fx.work / "mine").write_text("mine\n")

    assert "mine  it was changed after fx was killed" in rewind(fx)
    assert (sorted(os.listdir(fx.work)), (fx.work / "kept").read_text()) == (["kept", "mine"], "old\n")
    rewind(fx, "--undo")
    assert said(request := turn(fx, "Again.")) == ["Go.", "Again."]
    assert "interrupted" in request.json["messages"][-2]["content"]


@pytest.mark.parametrize("next_start", ["ask", "rewind"])
def test_a_rewind_that_is_killed_is_finished_by_the_next_start(fx, next_start):
    for number in range(20):
        (fx.work / f"{number:03}").write_text(str(number))
    start = picture(fx.work)
    turn(fx, "First.")
    turn(fx, "Second.", "rm *; mkdir -p new/deep")
    command = [sys.executable, "-P", "-c", KILLED_HALF_WAY, "session", "rewind", "last", "--yes"]
    assert subprocess.run(command, cwd=fx.work, env=fx.env, capture_output=True).returncode == -signal.SIGKILL
    assert [(fx.work / name).exists() for name in ("009", "010")] == [True, False]

    server = fx.model(["done"])
    done = fx.run("ask", "--resume", "last", "Third.") if next_start == "ask" else fx.run("session", "rewind", "last")
    assert "was cut short, and is now finished." in done.stderr
    assert picture(fx.work) == start
    assert said(server.requests[0]) == ["First.", "Third."] if next_start == "ask" else '"First."' in done.stdout


def test_it_warns_of_another_sessions_changes_and_of_a_last_copy(fx):
    (fx.work / "big").write_bytes(bytes(9_000_000))
    fx.model([call("shell", command="touch began; until [ -e over ]; do sleep 0.05; done"), "done"])
    other = fx.start("ask", "--yolo", "Wait.")
    wait_until((fx.work / "began").exists)
    fx.model([call("shell", command="head -c 9 big > small; rm big"), "done"])
    id = fx.json("ask", "--yolo", "Go.")["session_id"]
    shared, busy, last_copy = fx.json("session", "rewind", id)["warnings"]
    assert "at the same time" in shared and "at work here now" in busy and "cannot be brought back" in last_copy
    (fx.work / "over").touch()
    fx.finish(other)
    assert fx.run("session", "rewind", id).stdout.splitlines()[-3:-1] == [shared, last_copy]


def test_a_recovered_session_says_that_it_has_no_snapshots(fx):
    turn(fx, "Go.", "echo a > a")
    fx.run("session", "recover", "last")
    assert 'no snapshot of 1 turn, starting with "Go."' in rewind(fx)


def test_deleting_the_session_frees_its_snapshots(fx):
    (fx.work / "a").write_bytes(os.urandom(1_000_000))
    turn(fx, "Go.", "rm a")
    [file] = fx.profile.glob("snapshots/*/snapshots.db")
    assert file.stat().st_size > 1_000_000
    assert fx.run("session", "delete", fx.json("session", "last")["id"], "--yes").returncode == 0
    assert file.stat().st_size < 100_000


def test_bad_input_changes_nothing(fx):
    assert "No session is saved" in fx.run("session", "rewind", "last").stderr
    turn(fx, "Go.", "echo a > a")
    for words, exit_code, message in [
        ([], 2, "Say which session"),
        (["last", "--turns", "0"], 2, "--turns takes a number"),
        (["last", "--only", "both"], 2, "--only takes"),
        (["last", "--turns", "2"], 1, "has only 1 prompt."),
        (["last", "--undo"], 1, "no rewind to undo"),
    ]:
        done = fx.run("session", "rewind", *words, "--yes")
        assert (done.returncode, message in done.stderr) == (exit_code, True), done.stderr
    assert (fx.work / "a").exists()


def test_snapshots_that_cannot_be_read_stop_no_turn(fx):
    turn(fx, "Go.", "echo a > a")
    [file] = fx.profile.glob("snapshots/*/snapshots.db")
    db = sqlite3.connect(file)
    db.execute("PRAGMA user_version = 99")
    db.close()
    assert "A newer fx wrote" in fx.run("session", "rewind", "last", "--yes").stderr
    file.write_bytes(b"junk" * 2000)
    fx.model([call("shell", command="echo b > b"), "done"])
    done = fx.run("ask", "--yolo", "Go.")
    assert (done.returncode, (fx.work / "b").exists()) == (0, True)
    assert f"Delete {file.parent} to start afresh" in done.stderr
