"""/rewind, /undo, /redo, /fork and /diff, on a terminal."""

import os

from support.fx import call
from support.shell import DOWN, ENTER, ESC, Shell, ctrl, said


def two_turns(fx, *later):
    (fx.work / "a.txt").write_text("zero\n")
    first, second = call("shell", command="echo one > a.txt"), call("shell", command="printf 'two\\33[2J\\n' > b.txt")
    return fx.model([first, "Did one.", second, "Did two.", *later])


def ask(shell, prompt, reply):
    shell.send(ctrl("u") + prompt)
    shell.wait_for(reply)
    shell.wait_gone("Esc interrupts")
    shell.idle()


def command(shell, line, answer, count=1):
    shell.send(ctrl("u") + line)
    shell.wait_for(answer, count)


def test_diff_undo_redo_and_rewind(fx):
    server = two_turns(fx, "Did three.")
    with Shell(fx, "--yolo", columns=90, rows=60) as shell:
        command(shell.ready(), "/undo", "The conversation has no prompt yet.")
        ask(shell, "First.", "Did one.")
        ask(shell, "Second.", "Did two.")
        (fx.work / "mine.txt").write_text("mine\n")
        command(shell, "/diff", "Not covered")
        assert all(each in shell.text for each in ("a.txt · +1 -1", "1 - zero", "1 + one", "b.txt · new", "Did one."))
        assert "mine.txt" not in shell.text
        command(shell, "/rewind soon", "Use: /rewind [N] [files|conversation]")

        command(shell, "/undo", "Go back?")
        assert "delete  b.txt" in shell.text and "outside the\nworkspace.\n" in shell.text.rpartition("/undo")[2]
        shell.type(ESC)
        shell.wait_gone("Go back?")
        assert (fx.work / "b.txt").exists()
        command(shell, "/undo", "Go back?")
        shell.type(ENTER)
        shell.wait_draft("Second.")
        assert not (fx.work / "b.txt").exists()
        command(shell, "/redo", "Go back?")
        shell.type(ENTER)
        shell.wait_for("back to before the last rewind.")
        assert (fx.work / "b.txt").exists()

        command(shell, "/rewind", "Go back to before")
        shell.type(DOWN + ENTER)
        shell.wait_for("Go back?")
        assert "drops 2 prompts" in shell.text
        shell.type(ENTER)
        shell.wait_draft("First.")
        assert (sorted(os.listdir(fx.work)), (fx.work / "a.txt").read_text()) == (["a.txt", "mine.txt"], "zero\n")
        command(shell, "/diff", "This session has changed no file.")
        ask(shell, "Third.", "Did three.")
        assert said(server.requests[-1]) == ["Third."]
        assert shell.text.count("Took the files and the conversation back") == 3


def test_a_fork_has_its_own_future_and_is_not_charged_again(fx):
    server = two_turns(fx, "In the fork.", "In the source.")
    with Shell(fx, "--yolo", rows=60) as shell:
        ask(shell.ready(), "First.", "Did one.")
        ask(shell, "Second.", "Did two.")
        [source], used = fx.json("sessions")["sessions"], fx.json("usage")["totals"]
        command(shell, "/fork", "Fork here")
        shell.type(DOWN + ENTER)
        shell.wait_draft("Second.")
        assert (fx.json("usage")["totals"], used["request_count"]) == (used, 4)
        ask(shell, "Other.", "In the fork.")
        assert said(server.requests[-1]) == ["First.", "Other."]
        command(shell, "/rewind 2 files", "Go back?")
        shell.type(ENTER)
        shell.wait_for("Took the files back")
        assert ((fx.work / "a.txt").read_text(), (fx.work / "b.txt").exists()) == ("zero\n", True)
        shell.quit()
    assert [each["title"] for each in fx.json("sessions")["sessions"]] == ["First. (fork)", "First."]
    fx.run("ask", "--resume", source["id"], "Third.")
    assert said(server.requests[-1]) == ["First.", "Second.", "Third."]


def test_a_rewind_goes_back_past_a_compaction_and_a_fork_keeps_one(fx):
    server = fx.model(["One. " + "word " * 600, "Two. " + "word " * 600, "The summary.", "Three.", "Four."])
    with Shell(fx, "--yolo", rows=60) as shell:
        ask(shell.ready(), "First.", "One.")
        ask(shell, "Second.", "Two.")
        shell.send("/compact")
        shell.until(lambda: len(server.requests) == 3)
        shell.wait_gone("Esc interrupts")
        command(shell.idle(), "/fork 0", "This is a fork")
        ask(shell, "Third.", "Three.")
        assert "The summary." in str(server.requests[-1].json)
        command(shell, "/rewind 2 conversation", "Go back?")
        shell.type(ENTER)
        shell.wait_draft("Second.")
        ask(shell, "Fourth.", "Four.")
    messages = [message["content"].split()[0] for message in server.requests[-1].json["messages"][1:]]
    assert messages == ["First.", "One.", "Fourth."]


def test_a_stopped_turn_that_was_rewound_is_not_continued(fx):
    server = fx.model(["Did one.", call("shell", command="touch began; sleep 60"), "Went on."])
    with Shell(fx, "--yolo", rows=60) as shell:
        ask(shell.ready(), "First.", "Did one.")
        shell.send("Second.")
        shell.until((fx.work / "began").exists)
        shell.type(ESC)
        shell.wait_gone("Esc interrupts")
        command(shell.idle(), "/undo", "Go back?")
        shell.type(ENTER)
        shell.wait_draft("Second.")
        command(shell, "/continue", "no unfinished turn")
    assert len(server.requests) == 2


def test_a_session_that_is_deleted_under_its_shell_runs_no_turn_unseen(fx):
    server = fx.model(["Did one.", "Did two."])
    with Shell(fx, "--yolo") as shell:
        ask(shell.ready(), "First.", "Did one.")
        assert fx.run("session", "delete", "last").returncode == 0
        command(shell, "Second.", "This session has been deleted.")
        shell.wait_draft("Second.")
        command(shell, "/new", "new session")
        ask(shell, "Third.", "Did two.")
    assert [said(request) for request in server.requests] == [["First."], ["Third."]]
