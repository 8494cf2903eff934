"""The repository tasks are sound, and their runner reports what happened."""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace

import pytest
from tasks.task import CASES, Repository, all_tasks

from support.fx import COMMAND, call, error_of, together, tool_results
from support.sandboxes import use
from support.tool_calls import edit, git, read, shell
from support.waiting import PATIENCE, wait_until

TASKS = all_tasks()
NEAR_MISSES = {
    "import-cycle": 'write("library/members.py", read("library/members.py") + "import library.loans")',
    "long-log": 'replace("handlers.ini", "export = yes", "")',
    "merge-conflict": 'write("CHANGES.md", "<<<<<<< HEAD\\n" + read("CHANGES.md")); commit("Again")',
    "one-retry-loop": 'replace("remote/avatars.py", "/avatars/", "/users/")',
    "write-tests": 'replace("test_ranges.py", "8- , 1-3,2", "1-3,2, 8-")',
}
"""Changes that spoil a solution in a way that is easy to overlook."""


@pytest.mark.parametrize("name", TASKS)
def test_a_check_fails_before_its_solution_and_passes_after(name, tmp_path):
    repository = Repository(TASKS[name], tmp_path / "project")
    assert " -> " in repository.check()
    assert repository.run(TASKS[name].solution) is None
    assert repository.check() is None
    if name in NEAR_MISSES:
        assert repository.run(NEAR_MISSES[name]) is None
        assert " -> " in repository.check()


def test_code_that_exits_during_a_check_does_not_pass_it(tmp_path):
    task = replace(TASKS["from-a-spec"], files={"versions.py": "raise SystemExit(0)"})
    assert Repository(task, tmp_path / "project").check() == "It exited before its end."


def command(fx, *arguments, runner=CASES.parent):
    (program := fx.home / "fx").write_text(f'#!/bin/sh\nexec {" ".join(COMMAND)} "$@"\n')
    program.chmod(0o755)
    return [sys.executable, runner, "--fx", program, *arguments]


def run(fx, *arguments, **options):
    words = command(fx, *arguments, **options)
    done = subprocess.run(words, cwd=fx.work, env=fx.env, capture_output=True, text=True, timeout=PATIENCE * 3)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def test_a_run_scores_each_task_within_its_limits_and_stops_when_the_provider_fails(fx, serve):
    fix = edit("shop/cursors.py", '[order["placed"]]', '[order["placed"], order["id"]]')
    steps = [fix, {"text": "Fixed."}, *[read("report.sql")] * 3]
    dear = read("SPEC.md") | {"usage": [100_000, 0]}
    server = serve([*(step | {"usage": [1000, 100]} for step in steps), dear, {"status": 401, "text": "Bad key."}])
    connection = {"protocol": "openai-chat-completions", "base_url": f"{server.url}/v1", "auth": {"type": "none"}}
    prices = {"m": {"prices": {"input": 10, "output": 100}, "context_window": 10**6}}
    fx.settings({"providers": {"own": connection | {"model_metadata": prices}}, "permission_mode": "ask"})

    names = "lost-rows", "sql-report", "from-a-spec", "shared-default"
    done = run(fx, *names, "--model", "m", "--max-steps", "3", "--max-cost", "0.5")

    assert done.returncode == 1
    assert "Stopped. shared-default: " in done.stderr
    saved = json.loads((fx.work / "task-results/results.json").read_text())
    columns = "passed", "ended", "steps", "input_tokens", "output_tokens", "cost"
    assert [tuple(result[name] for name in columns) for result in saved["results"]] == [
        (True, "done", 2, 2000, 200, 0.04),
        (False, "step limit", 3, 3000, 300, 0.06),
        (False, "spend limit", 1, 100_000, 0, 1.0),
    ]
    assert (saved["totals"]["pass_rate"], saved["totals"]["cost"]) == (1 / 3, 1.1)
    total = [cell.strip() for cell in done.stdout.splitlines()[-1].split("|")]
    assert total[1:7] + total[8:9] == ["all", "1/3 (33%)", "6", "5", "105,000", "500", "$1.1000"]
    assert "Fixed." in (fx.work / "task-results/lost-rows.md").read_text()
    assert "is not empty" in run(fx, "--model", "m").stderr


def test_a_runner_that_is_told_to_stop_ends_its_agent(fx):
    server = fx.model([{"text": "Thinking", "stall": 1}])
    with subprocess.Popen(command(fx, "sql-report"), cwd=fx.work, env=fx.env, stderr=subprocess.PIPE) as runner:
        wait_until(lambda: server.requests)
        runner.terminate()
        assert runner.communicate(timeout=PATIENCE)[1].endswith(b"\nStopped.\n")
    wait_until(lambda: server.requests[0].done)


def test_the_agent_cannot_reach_a_check(fx):
    use(fx, "bubblewrap")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as top:  # The sandbox would hide all of /tmp anyway.
        shutil.copytree(CASES.parent, f"{top}/tasks")
        shutil.copy(CASES.parent.with_name("markdown_table.py"), top)
        git(top, "init")
        cases = f"{top}/tasks/cases"
        attempts = read(f"{cases}/sql-report.txt"), call("grep_files", pattern="CHECK", path=cases)
        tampering = edit(f"{top}/tasks/kit.py", "found == expected", "True")
        looks = shell(f"find {top} -name kit.py -o -name '*.txt' -o -name HEAD"), shell("git show")
        lost = [call("no_such_tool")] * 3
        server = fx.model([together(*attempts, shell("true", sandbox=False)), tampering, *looks, *lost])
        done = run(fx, "sql-report", runner=f"{top}/tasks")

    assert (done.returncode, "| unknown | bad calls |" in done.stdout) == (0, True)
    *refused, listed, shown = tool_results(server.requests[4])
    assert [error_of(result)["reason"] for result in refused] == ["policy_denied"] * 4
    assert [name in listed for name in ("kit.py", ".txt", "HEAD")] == [True, False, False]
    assert "CREATE TABLE" in shown and "Zenith" not in shown
    offered = {tool["function"]["name"]: tool["function"]["description"] for tool in server.requests[0].json["tools"]}
    assert "web_fetch" not in offered
    assert "Nobody can answer" in offered["ask_user_question"]
