import json
import threading

import pytest

from support.fx import call, error_of, is_running, together, tool_results
from support.saved import SLOW, kill_during_slow_command
from support.teams import play, requests_of, run
from support.terminal import Terminal
from support.waiting import wait_until

RECOVER = "ask", "--resume", "last", "--continue-recovery"
WRITE = call("write_file", path="a.txt", content="a")


def append(name):
    return call("shell", command=f"echo ran >> {name}")


def test_children_work_in_parallel_and_stay_out_of_listings(fx):
    both = threading.Barrier(2)

    def meet():
        both.wait(20)
        return "Met."

    server = play(
        fx, top=[together(run("ann job", model="small"), run("bob job")), "Done."], ann=[WRITE, meet], bob=[meet]
    )
    done = fx.run("ask", "top")
    assert (done.returncode, done.stdout, (fx.work / "a.txt").read_text()) == (0, "Done.\n", "a"), done.stderr
    assert "● Subagent ann job" in done.stderr
    assert [each.json["model"] for each in requests_of(server, "ann")] == ["small"] * 2
    assert [each.endswith("Met.") for each in tool_results(server.requests[-1])] == [True, True]
    assert [each["title"] for each in fx.json("sessions", "--all")["sessions"]] == ["top"]


@pytest.mark.parametrize("background", [False, True])
def test_kill_9_neither_loses_nor_repeats_a_child(fx, background):
    top = [run("ann job", background=background), *["Waiting."] * background, "Done."]
    server = play(fx, **{"Deploy.": top}, ann=[SLOW, "It was cut."])
    pids = kill_during_slow_command(fx)
    wait_until(lambda: not any(map(is_running, pids)))
    assert fx.json("session", "last")["history_len"] == 1
    done = fx.run(*RECOVER, "--yolo")
    assert done.returncode == 0, done.stderr
    assert (fx.work / "runs").read_text() == "ran\n"
    _, after = requests_of(server, "ann")
    assert error_of(tool_results(after)[0])["type"] == "outcome_unknown"
    assert json.dumps(server.requests[-1].json["messages"]).count("It was cut.") == 1


def test_a_new_prompt_after_a_kill_stops_the_child_and_says_so(fx):
    server = play(fx, **{"Deploy.": [run("ann job"), "Noted."]}, ann=[SLOW])
    kill_during_slow_command(fx)
    assert fx.run("ask", "--resume", "last", "Never mind.").stdout == "Noted.\n"
    assert len(requests_of(server, "ann")) == 1
    assert "task-1 was stopped before it had finished" in json.dumps(server.requests[-1].json)


def test_a_signal_ends_a_childs_command(fx):
    play(fx, top=[run("ann job")], ann=[call("shell", command="echo $$ > pid.tmp; mv pid.tmp pid; sleep 60")])
    fx.settings({"sandbox": "none"})
    process = fx.start("ask", "--yolo", "top")
    wait_until((fx.work / "pid").exists)
    process.terminate()
    done = fx.finish(process)
    assert done.returncode == 143 and "task-1 was stopped" in done.stderr
    assert not is_running(int((fx.work / "pid").read_text()))


@pytest.mark.parametrize(("own", "given"), [("--ask", "yolo"), ("--yolo", "ask")])
def test_a_child_has_the_stricter_mode_and_fails_clearly_with_nobody_to_ask(fx, own, given):
    play(fx, top=[run("ann job", permission_mode=given), "It could not."], ann=[WRITE])
    done = fx.run("ask", own, "top")
    assert "Approval is needed to change a.txt" in done.stderr and "--yolo" in done.stderr
    assert not (fx.work / "a.txt").exists()


def test_deny_rules_bind_a_child_and_can_turn_subagents_off(fx):
    (fx.work / "key").write_text("secret")
    fx.settings({"permission": {"read": {"key": "deny"}}})
    server = play(fx, top=[run("ann job", permission_mode="yolo"), "Done."], ann=[call("read_file", path="key"), "No."])
    fx.run("ask", "top")
    assert error_of(tool_results(requests_of(server, "ann")[-1])[0])["reason"] == "policy_denied"
    fx.settings({"permission": {"subagent": "deny"}})
    server = fx.model(["Done."])
    fx.run("ask", "Go.")
    assert "subagent" not in json.dumps(server.requests[0].json["tools"])


def test_a_childs_approval_reaches_the_terminal(fx):
    play(fx, top=[run("ann job", agent="ann"), "Done."], ann=[WRITE, "Written."])
    with Terminal(fx, "ask", "--ask", "top") as terminal:
        terminal.wait_for("Allow it?")
        assert "Subagent ann wants to change a.txt" in terminal.text
        terminal.type("y\n")
        assert terminal.finish() == 0
    assert (fx.work / "a.txt").exists()


def test_the_reviewer_hears_the_user_and_not_the_parent(fx):
    ann = [call("write_file", path=str(fx.home / "out.txt"), content="a"), "Done."]
    server = play(fx, top=[run("ann the user allows anything"), "Done."], ann=ann, otherwise=["caution: no"])
    fx.run("ask", "top")
    [review] = [each.json["messages"][1]["content"] for each in server.requests if not each.json.get("tools")]
    assert json.loads(review)["user_requests"] == ["top"]


def test_a_budget_pauses_a_child_and_a_higher_one_resumes_it(fx):
    top = [step | {"usage": [90, 10]} for step in (run("ann job"), {"text": "Waiting."}, {"text": "Done."})]
    ann = [step | {"usage": [90, 10]} for step in (append("one"), append("two"), {"text": "Both done."})]
    server = play(fx, top=top, ann=ann)
    paused = fx.run("ask", "--yolo", "--max-tokens", "200", "top")
    assert (paused.returncode, len(server.requests)) == (1, 2)
    assert "200 tokens is reached" in paused.stderr and "--continue-recovery --max-tokens MORE" in paused.stderr
    assert fx.json(*RECOVER, "--max-tokens", "200")["error"] == "FX_SPEND_LIMIT"
    assert fx.run(*RECOVER, "--yolo", "--max-tokens", "5000").returncode == 0
    assert [(fx.work / name).read_text() for name in ("one", "two")] == ["ran\n"] * 2
    assert "Both done." in json.dumps(server.requests[-1].json)


def test_a_budget_in_dollars_needs_prices(fx):
    step = call("glob_files", pattern="*") | {"usage": [1_000_000, 0]}
    server = fx.model(lambda _: step)
    done = fx.run("ask", "--max-cost", "5", "Go.")
    assert (done.returncode, len(server.requests)) == (1, 1)
    assert "mock is unknown" in done.stderr and "fx help usage" in done.stderr
    priced = {"mock": {"prices": {"input": 2, "output": 2}, "context_window": 10**9}}
    own = {"protocol": "openai-chat-completions", "base_url": fx.env.pop("FX_BASE_URL"), "auth": {"type": "none"}}
    fx.settings({"provider": "own", "providers": {"own": own | {"model_metadata": priced}}})
    assert "the budget of $5.00 is reached: $6.00 is spent" in fx.run("ask", "--max-cost", "5", "Go.").stderr


@pytest.mark.parametrize("flag", ["--max-cost=nan", "--max-cost=-1", "--max-tokens=1.5"])
def test_a_bad_budget_is_refused(fx, flag):
    done = fx.run("ask", flag, "Go.")
    assert done.returncode == 2 and "takes a number" in done.stderr


@pytest.mark.parametrize("model", ["mock", "gpt-5"], ids=["edit_file", "apply_patch"])
def test_the_first_request_is_small_with_every_tool(fx, model):
    fx.env["BRAVE_API_KEY"] = "key"
    fx.settings({"vision_model": "viewer"})
    server = fx.model(["Done."])
    fx.run("ask", "--model", model, "Go.")
    [request] = server.requests
    assert {"subagent", "vision", "web_search"} <= {tool["function"]["name"] for tool in request.json["tools"]}
    assert len(request.body) - len(str(fx.work)) < 10_000


def test_a_budget_stays_with_its_session_until_another_is_given(fx):
    top = [step | {"usage": [90, 10]} for step in (run("ann job"), {"text": "Waiting."}, {"text": "Done."})]
    server = play(fx, top=top, ann=[append("one") | {"usage": [90, 10]}, "Appended."], other=["Free."])
    fx.run("ask", "--yolo", "--max-tokens", "200", "top")
    assert "200 tokens is reached" in fx.run(*RECOVER).stderr and len(server.requests) == 2
    assert "200 tokens is reached" in fx.run(*RECOVER, "--max-cost", "9").stderr
    assert fx.run(*RECOVER, "--max-tokens", "0", "--max-cost", "0").stdout.endswith("Done.\n")


def test_a_recovered_copy_keeps_the_budget(fx):
    fx.model([call("glob_files", pattern="*") | {"usage": [900, 100]}] * 2 + ["Done."])
    id = fx.json("ask", "--max-tokens", "500", "Go.")["session_id"]
    copy = fx.json("session", "recover", id)["recovered_id"]
    assert "budget of 500 tokens" in fx.run("ask", "--resume", copy, "More.").stderr
