import json
import threading

from support.fx import call, error_of, is_running, together, tool_results
from support.saved import PRINTED, SLOW, SLOW_COMMAND, kill_during_slow_command, said, wait_until_stored
from support.waiting import wait_until

RECOVER = "ask", "--resume", "last", "--continue-recovery"


def test_after_kill_9_the_command_is_dead_and_the_turn_is_finished_without_it(fx):
    server = fx.model([SLOW, "It was cut."])
    pids = kill_during_slow_command(fx)
    wait_until(lambda: not any(map(is_running, pids)))
    assert "(unfinished)" in fx.run("sessions").stdout
    assert " ".join(RECOVER) in fx.run("doctor").stdout

    done = fx.run(*RECOVER, "--yolo")
    assert (done.returncode, done.stdout) == (0, "It was cut.\n")
    assert f"● Run {SLOW_COMMAND}\n" in done.stderr
    [error] = map(error_of, tool_results(server.requests[-1]))
    assert (error["type"], error["output_so_far"].strip()) == ("outcome_unknown", PRINTED)
    assert SLOW_COMMAND in error["arguments"]
    assert (fx.work / "runs").read_text() == "ran\n"
    assert fx.json(*RECOVER)["error"] == "NothingToRecover"
    assert len(server.requests) == 2


def test_a_new_prompt_after_the_kill_keeps_every_step_and_runs_none(fx):
    write, late = (call("write_file", path=name, content="x") for name in ("early.txt", "late.txt"))
    server = fx.model([write, together(SLOW, late), "Noted."])
    kill_during_slow_command(fx)
    done = fx.run("ask", "--yolo", "--resume", "last", "Never mind.")
    assert (done.returncode, done.stdout) == (0, "Noted.\n")
    written, cut, never_run = tool_results(server.requests[-1])
    assert "early.txt" in written
    assert PRINTED in cut
    assert "did not run" in never_run
    assert said(server.requests[-1], "user") == ["Deploy.", "Never mind."]
    assert ((fx.work / "runs").read_text(), (fx.work / "late.txt").exists()) == ("ran\n", False)


def test_recovery_works_in_the_turns_own_folder_and_under_todays_mode(fx):
    fx.model([SLOW, call("write_file", path="a.txt", content="a"), call("shell", command="touch b.txt; if")])
    kill_during_slow_command(fx)
    id = fx.json("session", "last")["id"]
    data = fx.json("ask", "--resume", id, "--continue-recovery", cwd=fx.home)
    assert data["error"] == "NonInteractivePermissionRequired"
    assert [each["status"] for each in data["tool_calls"]] == ["error", "success", "error"]
    assert sorted(path.name for path in fx.work.glob("*.txt")) == ["a.txt"]
    fx.work.rename(fx.work.with_name("moved"))
    assert fx.json("ask", "--resume", id, "--continue-recovery", cwd=fx.home)["error"] == "WorkspaceMissing"


def test_a_kill_while_text_streams_keeps_the_text(fx):
    server = fx.model([{"text": ["Half of ", "it"], "stall": 2}, "The rest."])
    process = fx.start("ask", "Go.")
    assert process.stdout.read(8) == "Half of "
    wait_until_stored(fx, "Half of ")
    process.kill()
    fx.finish(process)
    assert "┃ Go.\nHalf of \n[unfinished]" in fx.run("session", fx.json("session", "last")["id"]).stdout
    assert fx.run(*RECOVER).stdout == "The rest.\n"
    assert said(server.requests[-1], "assistant") == ["Half of "]


def test_two_processes_on_one_session_take_turns(fx):
    held = {"text": "Working.", "hold": (1, go_on := threading.Event())} | call("glob_files", pattern="*")
    server = fx.model([held, "First done.", "Second done."])
    first = fx.start("ask", "--model", "one", "a")
    server.wait(1)
    second, quitter = (fx.start("ask", "--model", "two", "--resume", "last", prompt) for prompt in ("b", "c"))
    for process in (second, quitter):
        assert any("Waiting for the session" in line for line in process.stderr)
    quitter.terminate()
    assert fx.finish(quitter).returncode == 143
    go_on.set()
    assert [fx.finish(process).stdout for process in (first, second)] == ["Working.\n\nFirst done.\n", "Second done.\n"]
    assert [request.json["model"] for request in server.requests] == ["one", "one", "two"]
    roles = [message["role"] for message in server.requests[-1].json["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]
    assert fx.json("session", "last")["history_len"] == 2


def test_twenty_processes_share_a_store_that_none_found(fx):
    def script(request):
        [name] = said(request, "user")
        return name if tool_results(request) else call("write_file", path=name, content=name)

    fx.model(script)
    names = [f"task-{number:02}" for number in range(20)]
    for name, process in [(name, fx.start("ask", "--json", name)) for name in names]:
        done = fx.finish(process)
        assert (done.returncode, json.loads(done.stdout)["output"]) == (0, name), done.stderr
    assert sorted(session["title"] for session in fx.json("sessions")["sessions"]) == names
    assert fx.json("doctor")["fail_count"] == 0
