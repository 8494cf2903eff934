import json
import os
import signal
import threading

from support.fx import call, error_of, is_running, tool_results
from support.shell import DOWN, ENTER, ESC, PAGE_DOWN, SHIFT_TAB, TAB, Shell, ctrl, said
from support.waiting import wait_until

QUESTION = "Allow it?"
SLOW = call("shell", command="echo $((6 * 7))nd; echo $$ > pid; sleep 600")


def append(word):
    return call("shell", command=f"echo {word} >> runs")


def todos(status):
    return call("write_todos", todos=[{"content": "Write a.txt", "status": status}])


def slow_pid(fx):
    path = fx.work / "pid"
    return int(wait_until(lambda: path.exists() and path.read_text().strip()))


def test_enter_steers_and_esc_interrupts_and_what_was_seen_is_saved(fx):
    server = fx.model([{"text": ["First ", "half"], "stall": 2}, {"text": ["Second ", "half"], "stall": 2}, "Done."])
    with Shell(fx) as shell:
        shell.send("Go.")
        shell.wait_for("First")
        shell.send("Be brief.")
        shell.wait_for("Second")
        shell.type("next" + "\x1b")
        shell.wait_for("Interrupted")
        shell.wait_draft("next")
        shell.type(ENTER)
        shell.wait_for("Done.")
        assert shell.quit() == 0
        assert shell.is_as_found
        assert shell.text.count("First") == shell.text.count("Be brief.") == 1
    words = [message["content"].strip() for message in server.requests[-1].json["messages"][1:]]
    assert [word.split()[0] for word in words if word[0] != "["] == ["Go.", "First", "Be", "Second", "next"]


def test_a_steer_waits_for_a_command_and_esc_lets_it_through(fx):
    server = fx.model([SLOW, "Changed course."])
    with Shell(fx, "--yolo", "Go.") as shell:
        pid = slow_pid(fx)
        shell.wait_for("42nd")
        shell.send("Try the other way.")
        shell.wait_for("↳ Try the other way.")
        assert "1 queued" in shell.status
        assert shell.screen.cursor.hidden
        assert shell.screen.buffer[shell.screen.shown.index("┃")][2].reverse
        shell.type(ESC + ESC)
        shell.wait_for("Changed course.")
        assert not is_running(pid)
        assert "  42nd\n  This call was interrupted" in shell.text
    assert said(server.requests[-1])[-1] == "Try the other way."


def test_each_answer_to_an_approval_does_what_it_says(fx):
    fx.settings({"notifications": {"turn_end": False}})
    server = fx.model([*map(append, ["a", "b", "b", "c", "d", "e", "f"]), "Done."])
    answers = {"a": "1", "b": DOWN + ENTER, "c": "3", "d": ESC, "e": TAB + "be quick" + ENTER}
    with Shell(fx, "--ask", "Go.") as shell:
        for word, keys in answers.items():
            shell.wait_for(f"echo {word} >> runs\n\n{QUESTION}")
            shell.type(keys)
        shell.wait_for(f"echo f >> runs\n\n{QUESTION}")
        shell.type(SHIFT_TAB + DOWN + DOWN + TAB + "not f" + ENTER)
        shell.wait_for("Done.")
        assert shell.screen.bells == 6
        assert "● Run echo e >> runs\n  ┃ be quick\n✗" in shell.text
        assert "auto" in shell.status
    assert (fx.work / "runs").read_text().split() == ["a", "b", "b", "e"]
    results = tool_results(server.requests[-1])
    assert "be quick" in results[5]
    assert "not f" in error_of(results[6])["message"]


def test_keys_typed_around_an_approval_go_to_the_draft_and_answer_nothing(fx):
    server = fx.model([append("x") | {"hold": (1, go_on := threading.Event())}, "Done."])
    with Shell(fx, "--ask", "Go.") as shell:
        server.wait(1)
        shell.type("1 then")
        shell.wait_draft("1 then")
        go_on.set()
        shell.wait_for(QUESTION)
        assert "↓ to answer · Typing goes on with your draft" in shell.text
        shell.type("2 step 12" + ENTER)
        shell.wait_for("↳ 1 then2 step 12")
        shell.wait_for(QUESTION)
        shell.type("3draft")
        shell.wait_for("Done.")
        shell.wait_draft("draft")
    assert os.listdir(fx.work) == []


def test_an_approval_shows_all_of_a_change_inertly_and_ctrl_c_ends_the_turn(fx):
    (fx.work / "a.txt").write_text("keep\nold\n")
    new = "new\x1b[2K\n" + "".join(f"row {n}\n" for n in range(14))
    fx.model([call("edit_file", path="a.txt", old_string="old\n", new_string=new)])
    with Shell(fx, "--ask", "Go.", columns=40, rows=24) as shell:
        shell.wait_for(QUESTION)
        assert "Change a.txt\n   1   keep\n   2 - old\n   2 + new␛[2K\n" in shell.text
        assert "row 13" not in shell.text
        shell.type(PAGE_DOWN)
        shell.wait_for("row 13")
        shell.type(ctrl("c"))
        shell.wait_for("Interrupted")
        assert QUESTION not in shell.text
        assert "✗ Edit a.txt\n  It did not run: the turn ended first.\n" in shell.text
    assert (fx.work / "a.txt").read_text() == "keep\nold\n"


def test_shift_tab_changes_the_mode_of_the_running_turn(fx):
    server = fx.model([append("x") | {"hold": (1, go_on := threading.Event())}, "Done."])
    with Shell(fx, "--ask", "Go.") as shell:
        server.wait(1)
        shell.type(SHIFT_TAB * 2)
        shell.until(lambda: "yolo" in shell.status)
        go_on.set()
        shell.wait_for("Done.")
        shell.type(SHIFT_TAB)
        shell.until(lambda: shell.status == "ask · mock")
    assert (fx.work / "runs").exists()


def test_the_models_questions_take_an_option_or_free_text_and_are_unavailable_headless(fx):
    options = [{"label": "SQLite", "description": "One file"}, {"label": "Postgres"}]
    questions = [{"question": text, "options": options} for text in ("Store?", "Cache?", "Queue?")]
    asking = call("ask_user_question", questions=questions)
    assert fx.results(asking)[0].startswith("unavailable")
    server = fx.model([asking, "Done."])
    with Shell(fx, "Go.") as shell:
        for question, keys in [("Store? (1 of 3)", "2"), ("Cache?", "3\r\rRedis 7" + ENTER), ("Queue?", ESC)]:
            shell.wait_for(question)
            assert "One file" in shell.text
            shell.type(keys)
        shell.wait_for("Done.")
    [result] = tool_results(server.requests[-1])
    assert result.startswith("Store?\nAnswer: Postgres\n\nCache?\nAnswer: Redis 7\n\nThe user chose not")


def test_a_question_without_options_takes_any_text_but_not_the_drafts_keys(fx):
    asking = call("ask_user_question", questions=[{"question": "How many?"}])
    server = fx.model([asking | {"hold": (1, go_on := threading.Event())}, "Done."])
    with Shell(fx, "Go.") as shell:
        shell.type("a draft")
        shell.wait_draft("a draft")
        go_on.set()
        shell.wait_for("How many?\n↓ to answer")
        shell.type(DOWN + ENTER + "1 or 2")
        shell.wait_for("How many?\n> 1 or 2\nEnter sends it")
        shell.type(ENTER)
        shell.wait_for("Done.")
        shell.wait_draft("a draft")
    assert tool_results(server.requests[-1]) == ["How many?\nAnswer: 1 or 2"]


def test_plan_mode_only_reads_until_its_plan_is_accepted(fx):
    write = call("write_file", path="a.txt", content="a")
    server = fx.model([write, todos("pending"), "My plan.", write, todos("completed"), "Done."])
    with Shell(fx, "--plan", "--yolo", "Go.") as shell:
        shell.wait_for("Go ahead with this plan?")
        assert os.listdir(fx.work) == []
        shell.type(TAB + "Be quick." + ENTER)
        shell.wait_for("Done.")
        assert "┃ Be quick." in shell.text
        assert "1 of 1 done" in shell.text
        assert "plan" not in shell.status
    offered = {tool["function"]["name"] for tool in server.requests[0].json["tools"]}
    assert {"read_file", "grep_files", "ask_user_question", "write_todos"} <= offered
    assert not offered & {"shell", "write_file", "edit_file"}
    assert (fx.work / "a.txt").exists()


def test_a_late_steer_stays_in_plan_mode_and_leaving_it_passes_the_draft_by(fx):
    fx.settings({"permission": {"read": {"*.key": "ask"}}})
    write = call("write_file", path="a.txt", content="a")
    fx.model([call("read_file", path="a.key"), write, todos("pending"), "My plan.", write, "Done."])
    with Shell(fx, "--plan", "Go.") as shell:
        shell.wait_for(QUESTION)
        shell.send("Skip it.")
        shell.wait_for("↳ Skip it.")
        shell.type(ctrl("c"))
        shell.wait_for("Go ahead with this plan?")
        assert os.listdir(fx.work) == []
        shell.send("/plan\rJust do it.")
        shell.wait_for("Done.")
        assert "Go ahead" not in shell.text
    assert (fx.work / "a.txt").exists()


def test_a_turn_cut_by_a_crash_is_redrawn_and_continued(fx):
    fx.model([SLOW | {"text": "Starting."}, "Finished."])
    with Shell(fx, "--yolo", "Go.") as shell:
        slow_pid(fx)
        shell.process.send_signal(signal.SIGKILL)
    with Shell(fx, "-c", "--yolo") as shell:
        shell.wait_for("/continue")
        assert "┃ Go." in shell.text
        shell.send("/continue")
        shell.wait_for("Finished.")
        assert shell.text.count("Starting.") == 1
        shell.idle().send("/continue")
        shell.wait_for("no unfinished turn")


def test_a_prompt_waits_for_another_fx_to_leave_the_session_and_esc_takes_it_back(fx):
    fx.model([SLOW, "My turn."])
    with Shell(fx, "--yolo", "Go.") as first:
        slow_pid(fx)
        with Shell(fx, "-c") as second:
            second.send("Mine.")
            second.wait_for("Another fx is working")
            second.type(ESC)
            second.wait_draft("Mine.")
            second.idle().type(ENTER)
            first.process.kill()
            second.wait_for("My turn.")
            assert second.text.count("sleep 600") == 1


def test_switching_provider_keeps_the_conversation_the_mode_and_the_grants(fx, serve):
    first, second = serve([append("x"), "One."]), serve([append("x"), "Two."])
    connection = {"protocol": "openai-chat-completions", "auth": {"type": "none"}}
    providers = {name: connection | {"base_url": f"{each.url}/v1"} for name, each in {"a": first, "b": second}.items()}
    fx.settings({"provider": "a", "models": {"a": "small", "b": "large"}, "providers": providers})
    with Shell(fx) as shell:
        shell.type(SHIFT_TAB * 2 + "Go." + ENTER)
        shell.wait_for(QUESTION)
        shell.type("2")
        shell.wait_for("One.")
        shell.idle().send("/provider b\rAgain.")
        shell.wait_for("Two.")
        assert shell.idle().status == "ask · large"
    assert said(second.requests[-1]) == ["Go.", "Again."]
    assert (fx.work / "runs").read_text() == "x\nx\n"


def test_a_prompt_that_cannot_be_sent_returns_to_the_composer(fx):
    fx.env["FX_SKIP_ONBOARDING"] = "1"
    with Shell(fx) as shell:
        shell.send("My only copy")
        shell.wait_for("No model is set up yet")
        shell.wait_draft("My only copy")
        assert shell.quit() == 0
    assert json.loads((fx.profile / "history.jsonl").read_text().split("\n")[0])["text"] == "My only copy"
