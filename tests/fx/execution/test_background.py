import json
import os
import re
import urllib.request

import pytest

from fx.execution import records
from fx.execution.jobs import find_address
from support.fx import call, is_running
from support.sandboxes import PYTHON, attempts, connect, listening, script, succeeded, use
from support.tool_calls import assert_fails, pid_in, plant, play, shell
from support.waiting import wait_until

GATED = "until [ -e go ]; do sleep 0.02; done"
SERVER = f"{PYTHON} -ISu -m http.server --bind 127.0.0.1"


def interact(id="shell-1", **options):
    return call("shell", action="interact", session_id=id, **options)


def stop(id="shell-1", **options):
    return call("shell", action="stop", session_id=id, **options)


def record(fx, number=1):
    return next((json.loads(path.read_text()) for path in fx.profile.glob(f"background/*/{number}.json")), {})


def log(fx):
    return "".join(path.read_text() for path in fx.profile.glob("background/*/1.log"))


def fetch(url):
    with urllib.request.urlopen(url.replace("localhost", "127.0.0.1")) as response:
        return response.read()


def test_a_slow_command_goes_on_in_the_background_and_no_output_is_lost_or_repeated(fx):
    started, nothing, ended, again = play(
        fx,
        shell(f"{GATED}; echo one; rm go; {GATED}; echo two; exit 3", yield_time_ms=0),
        interact(yield_time_ms=0),
        lambda _: (fx.work / "go").touch(),
        lambda _: wait_until(lambda: log(fx) and not (fx.work / "go").exists()) and (fx.work / "go").touch(),
        interact(yield_time_ms=60_000),
        interact(),
    )
    assert started == nothing == '[still running, as session_id "shell-1". Use action "interact" or "stop".]'
    assert (ended, again) == ("one\ntwo\n[exit_code: 3]", "[exit_code: 3]")
    shown = fx.json("background", "last")
    assert (shown["kind"], shown["state"], shown["exit_code"]) == ("background_detail", "failed", 3)
    assert fx.run("background", "shell-1").stdout.endswith("one\ntwo\n")


def test_a_job_left_with_an_ampersand_is_listed_and_can_be_stopped(fx):
    listed = []
    *_, stopped, _ = play(
        fx,
        shell("nohup sh -c 'trap \"\" TERM; echo $$ >pid; exec sleep 300' >/dev/null 2>&1 &"),
        lambda _: listed.append((pid_in(fx.work / "pid"), fx.json("background"))),
        stop(force=True),
        lambda _: listed.append(is_running(listed[0][0])),
        shell("sleep 300 &"),
    )
    (_, during), alive = listed
    assert (during["count"], during["records"][0]["state"], alive) == (1, "running", False)
    assert stopped == "[shell-1 has stopped.]"
    latest = fx.json("background")["records"][0]
    assert (latest["id"], latest["state"], latest["diagnostic"]) == ("shell-2", "stopped", "It ended when fx exited.")


def test_a_job_of_a_killed_fx_is_dead_and_its_id_is_never_used_again(fx):
    fx.model([shell("sleep 300 &"), shell("sleep 300")])
    process = fx.start("ask", "--yolo", "Go.")
    wait_until(lambda: record(fx))
    process.kill()
    process.wait()
    assert fx.json("background", "1")["state"] == "dead"
    started, old = play(fx, shell("sleep 300 &"), stop("shell-1"))
    assert '"shell-2"' in started
    assert_fails(old, "not_found", "shell-2 (sleep 300 &)")


def test_a_job_runs_though_its_log_cannot_be_kept_in_the_profile(fx):
    plant(fx.profile, {"background": "a file"})
    assert play(fx, shell("sleep 300 &"), stop())[1] == "[shell-1 has stopped.]"


def test_a_timeout_holds_in_the_background(fx):
    _, ended = play(fx, shell("sleep 300", yield_time_ms=0, timeout_ms=1500), interact(yield_time_ms=60_000))
    assert ended == "[shell-1 has failed. It timed out.]"


@pytest.mark.parametrize("kind", [None, "bubblewrap", "landlock"])
def test_a_program_on_a_terminal_takes_keys_and_ctrl_c(fx, kind):
    if kind:
        use(fx, kind)
    program = "trap 'echo caught; exit 5' INT; stty size; read -r name </dev/tty; echo hello $name; "
    results = play(
        fx,
        script(fx, program + "while :; do sleep 0.05; done", tty=True, yield_time_ms=0),
        lambda _: wait_until(lambda: "40 120" in log(fx)),
        interact(chars="Ada\n"),
        *["clear"] * bool(kind),  # The keys are reviewed.
        lambda _: wait_until(lambda: "hello" in log(fx)),
        interact(chars="\x03", yield_time_ms=60_000),
        flags=() if kind else ("--yolo",),
    )
    assert "Ada\nhello Ada\n" in "".join(results)
    assert results[-1].endswith("caught\n[exit_code: 5]")


def test_each_misuse_says_how_to_succeed(fx):
    _, *results = play(
        fx, shell("sleep 300 &"), interact(chars="x"), interact("nope"), call("shell", session_id="shell-1")
    )
    expected = [("invalid_command", "tty=true"), ("not_found", "shell-1"), ("invalid_command", "interact")]
    for result, (kind, advice) in zip(results, expected, strict=True):
        assert_fails(result, kind, advice)
    assert fx.run("background", "9").returncode == 1


def test_ask_json_describes_a_background_command(fx):
    fx.model([shell("sleep 300", yield_time_ms=0), stop(), "done"])
    started, stopped = fx.json("ask", "--yolo", "Go.")["tool_calls"]
    result = started["command_result"]
    assert (started["status"], result["kind"], result["session_id"]) == ("success", "background", "shell-1")
    assert os.path.exists(result["output_file"])
    assert (stopped["status"], stopped["command_result"]["state"]) == ("success", "stopped")


@pytest.mark.parametrize(("kind", "name"), [("bubblewrap", "script"), ("bubblewrap", "online"), ("landlock", "script")])
def test_a_server_is_reached_by_the_next_command_and_by_the_user(fx, kind, name):
    use(fx, kind)
    plant(fx.work, {"page": "x" * 300_000})
    seen = []

    def visit(_):
        seen.extend([url := wait_until(lambda: record(fx).get("server_url")), fetch(f"{url}page")])
        return attempts(fx, {"reached": connect(("127.0.0.1", int(re.search(r"\d+", url)[0])))})

    def find_it_gone(_):
        with pytest.raises(OSError, match="refused"):
            fetch(seen[0])

    _, reached, _ = play(fx, script(fx, f"{SERVER} 0 &", name), visit, stop(), find_it_gone, flags=())
    assert (succeeded(reached), seen[1]) == ({"reached"}, b"x" * 300_000)


def test_a_port_that_is_taken_outside_gets_another_and_a_later_command_can_kill_the_server(fx):
    use(fx, "bubblewrap")
    plant(fx.work, {"page": "inside"})
    seen = []
    with listening() as (_, port):
        *_, ended = play(
            fx,
            script(fx, f"{SERVER} {port} & echo $! >pid"),
            lambda _: seen.extend([url := wait_until(lambda: record(fx).get("server_url")), fetch(f"{url}page")]),
            script(fx, "kill $(cat pid)"),
            interact(yield_time_ms=60_000),
            flags=(),
        )
    assert (str(port) in seen[0], seen[1]) == (False, b"inside")
    assert ended.endswith("[shell-1 has exited.]")


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("  Local:   http://localhost:5173/app/\n", ("http", 5173, "/app/")),
        ("Serving HTTP on 0.0.0.0 port 8000 (http://0.0.0.0:8000/) ...", ("http", 8000, "/")),
        ("Ready at https://[::1]:8443.", ("https", 8443, "")),
        ("Example app listening on port 3000\n", ("http", 3000, "")),
        ("http://localhost:51", None),
        ("See https://example.com:8080/ and http://localhost:80@example.com", ("http", 80, "")),
    ],
)
def test_a_server_is_found_by_what_it_prints(text, address):
    assert find_address(text) == address


def test_logs_and_records_are_bounded(fx, monkeypatch):
    monkeypatch.setattr(records, "MAX_LOG_BYTES", 1000)
    monkeypatch.setattr(records, "KEPT_RECORDS", 2)
    running = records.Log(str(fx.work))
    for number in range(1000):
        running.write(f"line {number}\n")
    for _ in range(5):
        records.Log(str(fx.work)).close()
    assert os.path.getsize(running.path) < 1100
    assert records.tail(running.path, 9) == "line 999\n"
    assert sorted(os.listdir(fx.work)) == ["1.log", "4.log", "5.log", "6.log"]
    running.close()


def test_a_run_names_the_jobs_that_it_cuts_short_and_with_no_save_keeps_no_log(fx):
    fx.model([shell("sleep 300", yield_time_ms=0), shell("sleep 301 &"), stop("shell-2"), "done"])
    warnings = [line for line in fx.run("ask", "--yolo", "--no-save", "Go.").stderr.splitlines() if line[:3] == "fx:"]
    assert [line for line in warnings if "shell-" in line] == [
        "fx: shell-1 was still running, and ends with fx: sleep 300"
    ]
    assert not (fx.profile / "background").exists()
