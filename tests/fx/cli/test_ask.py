import json
import threading

import pytest

from support.fx import call, together, tool_results
from support.saved import said, store

FIELDS = {"output", "final_output", "exit_code", "model", "session_id", "steps", "tool_calls", "usage"}


def test_replies_go_raw_to_stdout_and_progress_to_stderr(fx):
    (fx.work / "a.py").write_text("x = 1\n")
    edit = call("edit_file", path="a.py", old_string="1", new_string="2")
    server = fx.model([{"text": ["I will ", "look."]} | call("read_file", path="a.py"), edit, "**Fixed** it."])
    done = fx.run("ask", "Fix", "a.py")
    assert (done.returncode, done.stdout) == (0, "I will look.\n\n**Fixed** it.\n")
    assert done.stderr == "● Read a.py\n● Edit a.py\n  +1 -1\n"
    assert (fx.work / "a.py").read_text() == "x = 2\n"
    assert said(server.requests[0], "user") == ["Fix a.py"]
    assert [path.stat().st_mode & 0o777 for path in (fx.profile, store(fx))] == [0o700, 0o600]


def test_text_is_printed_while_it_streams(fx):
    fx.model([{"text": ["First. ", "Second."], "hold": (2, go_on := threading.Event())}])
    process = fx.start("ask", "Go.")
    assert process.stdout.read(7) == "First. "
    go_on.set()
    assert fx.finish(process).stdout == "Second.\n"


def test_json_reports_the_turn(fx):
    calls = together(call("shell", command="echo out; echo e >&2; exit 3"), call("glob_files", pattern="*"))
    calls = together(calls, call("ask_user_question", questions=[{"question": "Which?"}]))
    fx.model([calls | {"text": "Looking.", "usage": [10, 2]}, {"text": "Done.", "usage": [20, 3]}])
    data = fx.json("ask", "--yolo", "Go.")
    assert data.keys() == FIELDS
    assert (data["output"], data["final_output"]) == ("Looking.\n\nDone.", "Done.")
    assert (data["exit_code"], data["model"], data["steps"]) == (0, "mock", 3)
    assert data["usage"] == {"input_tokens": 30, "output_tokens": 5}
    assert data["session_id"] == fx.json("session", "last")["id"]
    shell, glob, asked = data["tool_calls"]
    assert asked["question"] == "Which?"
    assert (shell["name"], shell["status"], glob) == ("shell", "error", {"name": "glob_files", "status": "success"})
    assert shell["command_result"].pop("duration_ms") >= 0
    assert shell["command_result"] == {
        "kind": "foreground",
        "command": "echo out; echo e >&2; exit 3",
        "cwd": str(fx.work),
        "exit_code": 3,
        "signal": None,
        "timed_out": False,
        "truncated": False,
        "stdout_bytes": 4,
        "stderr_bytes": 2,
        "output_file": None,
        "stdout_file": None,
        "stderr_file": None,
    }


def test_usage_that_the_server_does_not_report_is_null(fx):
    fx.model([{"raw": b'data: {"choices":[{"delta":{"content":"Hi."},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n'}])
    assert fx.json("ask", "Go.")["usage"] == {"input_tokens": None, "output_tokens": None}


def test_quiet_prints_no_reply_and_no_save_stores_nothing(fx):
    fx.model(["One.", "Two."])
    done = fx.run("ask", "--quiet", "--no-save", "Go.")
    assert (done.returncode, done.stdout) == (0, "")
    data = fx.json("ask", "--no-save", "Go.")
    assert (data["final_output"], data["session_id"]) == ("Two.", "")
    assert not fx.profile.exists()


def test_flags_choose_the_server_the_model_and_the_effort(fx, serve):
    unused, chosen = fx.model([]), serve(["Hi."])
    fx.env["FX_API_KEY"] = "the-key"
    assert fx.run("--base-url", f"{chosen.url}/v1", "ask", "--model=big", "--effort", "high", "Go.").stdout == "Hi.\n"
    [request] = chosen.requests
    assert (request.json["model"], request.json["reasoning_effort"]) == ("big", "high")
    assert request.headers["authorization"] == "Bearer the-key"
    assert unused.requests == chosen.others == []


def test_timeout_limits_a_command_whatever_the_model_asks_for(fx):
    [result] = fx.results(call("shell", command="sleep 600", timeout_ms=900_000), flags=("--yolo", "--timeout", "0.1"))
    assert "timed out after 0.1 s" in result


def test_resume_adds_to_the_latest_session_or_to_a_named_one(fx):
    server = fx.model(lambda request: f"Reply {len(said(request, 'user'))}.")
    first, second = (fx.json("ask", prompt)["session_id"] for prompt in ("a", "b"))
    assert fx.json("ask", "--resume", "last", "c")["session_id"] == second
    assert fx.json("ask", "--resume", first, "d")["session_id"] == first
    assert fx.json("ask", "--resume-id", first, "e")["output"] == "Reply 3."
    assert [said(request, "user") for request in server.requests[2:]] == [["b", "c"], ["a", "d"], ["a", "d", "e"]]


@pytest.mark.parametrize(
    ("arguments", "exit_code", "error"),
    [
        ([], 2, "UsageError"),
        (["--bogus", "Go."], 2, "UsageError"),
        (["--no-save", "--resume", "last", "Go."], 2, "UsageError"),
        (["--resume", "a", "--resume-id", "b", "Go."], 2, "UsageError"),
        (["--continue-recovery"], 2, "UsageError"),
        (["--resume", "last", "--continue-recovery", "Go."], 2, "UsageError"),
        (["--timeout", "nan", "Go."], 2, "UsageError"),
        (["--permission-mode", "never", "Go."], 2, "UsageError"),
        (["--config", "max_agent_steps=many", "Go."], 2, "UsageError"),
        (["--provider", "nowhere", "Go."], 1, "NoModel"),
        (["--resume", "last", "Go."], 1, "NoSavedSessions"),
        (["--resume-id", "last", "Go."], 1, "SessionNotFound"),
        (["--resume", "../\udcff", "Go."], 1, "SessionNotFound"),
    ],
)
def test_an_early_failure_keeps_the_shape_of_the_json(fx, arguments, exit_code, error):
    server = fx.model([])
    done = fx.run("ask", *arguments, "--json")
    data = json.loads(done.stdout)
    assert (done.returncode, data["exit_code"], data["error"]) == (exit_code, exit_code, error)
    assert data.keys() == FIELDS | {"error", "error_message"}
    assert done.stderr.startswith("fx: ")
    assert server.requests == []


@pytest.mark.parametrize(
    ("step", "error"),
    [
        ({"status": 401}, "FX_MODEL_AUTH"),
        ({"text": "Half a sen", "finish": "length"}, "OutputLimitReached"),
        ({"text": "No.", "finish": "content_filter"}, "ModelRefused"),
        (call("glob_files", pattern="*"), "StepLimitReached"),
    ],
)
def test_a_turn_that_stops_short_fails(fx, step, error):
    fx.model([step])
    done = fx.run("ask", "--json", "--config", "max_agent_steps=1", "Go.")
    data = json.loads(done.stdout)
    assert (done.returncode, data["exit_code"], data["error"]) == (1, 1, error)
    assert ("auth_failure" in data) == (error == "FX_MODEL_AUTH")
    assert data["error_message"] in done.stderr


def test_a_profile_that_cannot_be_made_is_explained(fx):
    fx.model(["Hi."])
    fx.profile.symlink_to("gone")
    done = fx.run("ask", "Go.")
    assert done.returncode == 1
    assert f"Cannot create {fx.profile}" in done.stderr
    assert fx.run("ask", "--no-save", "Go.").stdout == "Hi.\n"


def test_a_silent_stream_is_retried_in_view_and_nothing_is_doubled(fx):
    step = {"text": ["Let me ", "count."]} | call("shell", command="echo ran >> runs")
    fx.model([step | {"stall": 5}, step, "Done."])
    done = fx.run("ask", "--yolo", "--config", "model_idle_timeout_ms=4000", "Go.")
    assert (done.returncode, done.stdout) == (0, "Let me count.\n\nDone.\n")
    assert "sent nothing for 4 s" in done.stderr
    assert "(attempt 2 of 5)" in done.stderr
    assert (fx.work / "runs").read_text() == "ran\n"


def test_retries_end_and_the_turn_can_be_taken_up_later(fx):
    busy = {"status": 503, "headers": {"retry-after": "0"}}
    server = fx.model([busy, busy, busy, "Back."])
    data = fx.json("ask", "--config", "max_model_attempts=2", "Go.")
    recovery = data["recovery"]
    assert (data["exit_code"], len(server.requests)) == (1, 2)
    assert (recovery["state"], recovery["required_action"], recovery["attempt"]) == ("paused", "continue_recovery", 2)
    data = fx.json("ask", "--resume", "last", "--continue-recovery")
    assert (data["exit_code"], data["output"], data["recovery"]["state"]) == (0, "Back.", "recovered")
    assert "Go." in said(server.requests[-1], "user")[0]


def test_awkward_text_passes_through_every_stream_and_the_store(fx):
    odd = "a\u2028b\u0085c\0d\x9b"
    server = fx.model([call("shell", command=r"printf 'x\377\0y'"), odd + "\ud83d!", "Again."])
    done = fx.run("ask", "--yolo", "--json", "-", "bad \udcff", input=odd)
    [line] = done.stdout.splitlines()
    assert json.loads(line)["final_output"] == odd + "\ufffd!"
    [turn] = fx.json("session", json.loads(line)["session_id"])["history"]
    assert (turn["user"]["text"], turn["assistant"]) == (f"bad \ufffd\n\n{odd}", odd + "\ufffd!")
    assert fx.run("ask", "--resume", "last", "More.").stdout == "Again.\n"
    assert said(server.requests[-1], "assistant")[-1] == odd + "\ufffd!"
    assert tool_results(server.requests[-1])[0].startswith("x\ufffd")
