import json

from support.fx import call, error_of, tool_results
from support.shell import DOWN, ENTER, ESC, SHIFT_TAB, Shell, ctrl, said
from support.teams import play, requests_of, run

STALL = {"text": ["Half of ", "it"], "stall": 2}


def row(shell, name):
    return next((line for line in shell.text.split("\n") if line[2:].strip().startswith(f"{name} ")), "")


def test_the_manager_creates_reads_messages_and_archives(fx):
    server = play(fx, ann=["First answer.", "Second answer."], otherwise=["Heard."])
    with Shell(fx) as shell:
        shell.ready().type("my draft" + ctrl("x"))
        shell.wait_for("There are none")
        shell.type("c")
        shell.wait_for("name:")
        shell.send("ann")
        shell.wait_for("Its task:")
        shell.send("ann job")
        shell.until(lambda: row(shell, "ann").endswith("idle"))
        shell.type("s")
        shell.wait_for("Change what")
        shell.send("model")
        shell.wait_for("Its model")
        shell.send("small")
        shell.wait_for("small · ")
        shell.type(ENTER)
        shell.wait_for("First answer.")
        shell.type("m")
        shell.wait_for("To ann:")
        shell.send("More.")
        shell.wait_for("Second answer.")
        shell.type(ESC)
        shell.wait_for("1 subagent, 0 working")
        shell.type("a")
        shell.wait_for("There are none")
        shell.type("r")
        shell.until(lambda: row(shell, "ann").endswith("archived"))
        shell.type(ESC)
        shell.wait_draft("my draft")
        shell.type(ENTER)
        shell.wait_for("Heard.")
        assert "Subagent ann has finished." in shell.text
        assert shell.quit() == 0
    assert [each.json["model"] for each in requests_of(server, "ann")] == ["mock", "small"]
    assert "Second answer." in said(server.requests[-1])[0]


def test_the_manager_stops_a_child_and_leads_to_anothers_question(fx):

    top = [run("bob job", agent="bob", background=True), run("ann job", agent="ann"), "Done."]
    server = play(fx, top=top, bob=[STALL], ann=[call("write_file", path="a.txt", content="a"), "Written."])
    with Shell(fx, "--ask") as shell:
        shell.ready().send("top")
        shell.wait_for("Subagent ann asks:")
        shell.type(ctrl("x"))
        shell.until(lambda: row(shell, "bob").endswith("running") and row(shell, "ann").endswith("awaiting approval"))
        shell.type("x")
        shell.until(lambda: row(shell, "bob").endswith("cancelled"))
        shell.type(DOWN + ENTER)
        shell.wait_for("Allow it?")
        shell.type("1")
        shell.wait_for("Done.")
        assert shell.quit() == 0
    assert (fx.work / "a.txt").exists()
    assert "bob was stopped" in json.dumps(server.requests[-1].json)


def test_what_the_user_says_in_the_parent_binds_a_child(fx):
    ann = [call("shell", command="touch denied"), call("write_file", path="a.txt", content="a")]
    server = play(fx, top=[run("ann job")], ann=ann)
    with Shell(fx, "--yolo") as shell:
        shell.ready().type(SHIFT_TAB)
        shell.until(lambda: "ask" in shell.status.split())
        shell.send('/permissions remember deny shell {"command": "touch denied"}')
        shell.wait_for("Remember it")
        shell.send("yes")
        shell.wait_gone("Remember it")
        shell.send("top")
        shell.wait_for("Allow it?")
        assert "a.txt" in shell.text
    assert "denied exactly this call" in error_of(tool_results(requests_of(server, "ann")[1])[0])["message"]


def test_leaving_stops_a_child_that_the_user_started_and_a_saved_session_can_be_attached(fx):
    server = play(fx, old=["Once.", STALL], own=["Mine."])
    old = fx.json("ask", "old work")["session_id"]
    with Shell(fx, "own work") as shell:  # This is the later session, and must not be offered as its own child.
        shell.wait_for("Mine.")
        shell.idle().type(ctrl("x"))
        shell.wait_for("There are none")
        shell.type("t")
        shell.wait_for("old work")
        shell.wait_for("Enter attach · Tab folders")
        assert "Enter resume" not in shell.text
        shell.type(ENTER)
        shell.until(lambda: row(shell, "old work").endswith("idle"))
        shell.type("m")
        shell.wait_for("To old work:")
        shell.send("More.")
        server.wait(2)
        shell.wait_for("1 working")
        shell.type(ESC)
        shell.wait_for("A subagent is working")
        assert shell.quit() == 0
    assert old not in fx.run("sessions").stdout
    assert "unfinished" not in (shown := fx.run("session", old).stdout) and "More." in shown


def test_raising_the_budget_goes_on_with_the_work(fx):
    fx.model([call("glob_files", pattern="*") | {"usage": [900, 100]}, "All done."])
    with Shell(fx, "--max-tokens", "500") as shell:
        shell.ready().send("Go.")
        shell.wait_for("The work is paused")
        shell.idle().send("/budget lots")
        shell.wait_for("Use: /budget")
        shell.send("/budget tokens 2k")
        shell.wait_for("All done.")
        assert "1,000 of 2,000" in shell.text
        assert shell.quit() == 0


def test_the_manager_resumes_a_stopped_child_and_detaches_it(fx):
    server = fx.model([STALL, "Finished after all."])
    with Shell(fx) as shell:
        shell.ready().type(ctrl("x"))
        shell.wait_for("There are none")
        shell.type("c")
        shell.wait_for("name:")
        shell.send("ann")
        shell.wait_for("Its task:")
        shell.send("ann job")
        server.wait(1)
        shell.until(lambda: row(shell, "ann").endswith("running"))
        shell.type("d")
        shell.wait_for("ann has unfinished work")
        shell.type("x")
        shell.until(lambda: row(shell, "ann").endswith("cancelled"))
        shell.type("u")
        shell.until(lambda: row(shell, "ann").endswith("idle"))
        shell.type("u")
        shell.wait_for("ann was not stopped")
        shell.type("d")
        shell.wait_for("There are none")
        shell.type(ESC)
        shell.wait_gone("There are none")
        assert shell.quit() == 0
    assert "Go on from where you were" in said(server.requests[-1])[-1]
    assert [each["title"] for each in fx.json("sessions")["sessions"]] == ["ann"]
