import os
import sys

from support.fx import call, is_running
from support.tool_calls import assert_fails, git, handle_in, patch_fx, pid_in, plant, play, shell
from support.waiting import wait_until


def test_a_result_is_the_output_and_how_the_command_ended(fx):
    results = play(fx, shell("echo out"), shell("printf err >&2; exit 3"), shell("kill -9 $$"), shell("yes | head -1"))
    assert results == ["out\n[exit_code: 0]", "err\n[exit_code: 3]", "[killed by signal 9]", "y\n[exit_code: 0]"]


def test_each_command_has_a_new_shell(fx):
    (fx.work / "sub").mkdir()
    _, second, third = play(fx, shell("cd sub; export A=1"), shell('echo "$PWD,$A"'), shell("pwd", cwd="sub"))
    assert (second, third) == (f"{fx.work},\n[exit_code: 0]", f"{fx.work}/sub\n[exit_code: 0]")


def test_output_becomes_plain_text(fx):
    [result] = play(fx, shell(r"printf '\033[31mred\033[0m\033]0;title\007\n10%%\r99%%\rdone\r\n\377\n'"))
    assert result == "red\ndone\n\ufffd\n[exit_code: 0]"


def test_commands_get_the_users_environment_without_the_models_key(fx):
    plant(fx.home, {"bin/python": "#!/bin/sh\necho the users python\n"})
    (fx.home / "bin/python").chmod(0o755)
    fx.env |= {"PATH": f"{fx.home}/bin:{os.defpath}", "FX_API_KEY": "a-secret-key", "MINE": "kept"}
    [result] = play(fx, shell('python; echo "$PATH"; echo "$MINE,${FX_API_KEY+set},$VIRTUAL_ENV,$PYTHONPATH"'))
    assert result == f"the users python\n{fx.env['PATH']}\nkept,,,\n[exit_code: 0]"


def test_nothing_waits_for_the_user_or_takes_their_keys(fx):
    git(fx.work, "init")
    plant(fx.home, {".gitconfig": "[user]\nname=T\nemail=t@example.com\n[core]\neditor=sleep 600 #\npager=sleep 600\n"})
    fx.env |= dict.fromkeys(("EDITOR", "PAGER"), "sleep 600 #")
    patch_fx(fx, "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0)")
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal, "rb", buffering=0) as typed:
        keys.write(b"my keys\n")
        cat, password, commit, log = play(
            fx,
            shell("cat"),
            shell("read -r password </dev/tty"),
            shell("git commit --allow-empty"),
            shell("git commit -q --allow-empty -m first && git -p log --format=%s"),
            stdin=terminal,
        )
        os.set_blocking(terminal, False)
        assert typed.read(100) == b"my keys\n"
    assert cat == "[exit_code: 0]"
    assert "/dev/tty" in password
    assert "empty commit message" in commit
    assert log == "first\n[exit_code: 0]"


def test_a_flood_of_output_leaves_its_start_and_end_and_a_small_session(fx):
    preview, gap = play(
        fx,
        shell("echo first; yes 'a line of output' | head -c 1000000000; echo; echo last; exit 4"),
        lambda results: call("read_tool_result", handle=handle_in(results[0]), query="not kept"),
    )
    assert preview.startswith("first\n")
    assert "last\n[exit_code: 4]" in preview
    assert len(preview) < 4500
    assert "992000012 bytes were not kept" in gap
    assert sum(path.stat().st_size for path in fx.profile.rglob("*")) < 20_000_000


def test_a_timeout_kills_a_command_that_ignores_sigterm_and_keeps_its_output(fx):
    result, _ = play(
        fx,
        shell("trap '' TERM; echo so far; sleep 600 & echo $! >pid; wait", timeout_ms=4500),
        lambda _: wait_until(lambda: not is_running(pid_in(fx.work / "pid"))) and shell("true"),
    )
    assert result.startswith("so far\n[timed out after 4.5 s")
    assert "Raise timeout_ms" in result


def test_the_users_timeout_binds_the_model(fx):
    [result] = play(fx, shell("sleep 600", timeout_ms=600_000), flags=("--yolo", "--timeout", "1"))
    assert result.startswith("[timed out after 1 s")
    assert "user's limit" in result


def test_a_job_outlives_its_command_but_not_fx(fx):
    job = "import os, time; print('x' * 500_000); open('pid', 'w').write(str(os.getpid())); time.sleep(600)"
    started, _, alive = play(
        fx,
        shell(f'(until [ -e go ]; do sleep 0.01; done; exec {sys.executable} -c "{job}") & echo started'),
        shell("touch go"),
        lambda _: shell(f"kill -0 {pid_in(fx.work / 'pid')}"),
    )
    assert started.startswith('started\n[exit_code: 0]\n[what it started is still running, as session_id "shell-1"')
    assert alive == "[exit_code: 0]"
    wait_until(lambda: not is_running(pid_in(fx.work / "pid")))


def test_each_failure_says_how_to_succeed(fx):
    expected = [
        (shell(" "), "invalid_command", "Send a shell command"),
        (shell("echo \0"), "invalid_command", "printf"),
        (shell("pwd", cwd="missing"), "not_found", "Check the path"),
        (shell(": " + "x" * 3_000_000), "tool_failed", "script file"),
    ]
    for result, (_, kind, advice) in zip(play(fx, *(step for step, _, _ in expected)), expected, strict=True):
        assert_fails(result, kind, advice)
