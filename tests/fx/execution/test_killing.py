"""However a command is stopped, all that it started dies, and nothing else does."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys

import pytest

from fx.execution import process as process_module
from fx.execution import sweep
from fx.execution.output import Output
from fx.execution.runner import Order, Outcome, Runner
from support.fx import is_running
from support.tool_calls import patch_fx, pid_in, plant, play, shell
from support.waiting import PATIENCE, eventually, require, wait_until

SETSID = f"{sys.executable} -IS -c 'import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])'"
CHILDREN = {
    "plain": "sh child plain &",
    "own-session": f"({SETSID} sh child own-session &)",
    "no-environment": "(env -i /bin/sh child no-environment &)",
    "both": f"{SETSID} env -i /bin/sh child both &",
}
FAMILY = "\n".join([*CHILDREN.values(), "echo $$ >shell; wait"])
NAMES = [*CHILDREN, "shell"]


@pytest.fixture(autouse=True)
def child_script(fx):
    plant(fx.work, {"child": "trap '' TERM HUP; echo $$ >$1; exec sleep 300"})


@pytest.fixture
def bystander(fx):
    """The same program as the children, in the same folder."""
    with subprocess.Popen(["sleep", "300"], cwd=fx.work, start_new_session=True) as process:
        yield process
        process.kill()


def untouched(process):
    """Neither dead nor stopped."""
    return os.waitpid(process.pid, os.WNOHANG | os.WUNTRACED) == (0, 0)


def start_family(fx, *before):
    fx.model([*before, shell(FAMILY), "done"])
    process = fx.start("ask", "--yolo", "Go.")
    pids = [pid_in(fx.work / name) for name in NAMES]
    assert all(map(is_running, pids))
    return process, pids


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_a_command_and_its_children_die_with_fx(fx, bystander, number):
    process, pids = start_family(fx, shell("env -i /bin/sh child earlier-job &"))
    pids.append(pid_in(fx.work / "earlier-job"))
    os.killpg(process.pid, number)
    fx.finish(process)
    wait_until(lambda: not any(map(is_running, pids)))
    assert untouched(bystander)


def test_they_die_too_if_fx_is_killed_before_it_has_told_its_guardian_of_them(fx, bystander):
    patch_fx(fx, "from fx.execution.guardian import Guardian; Guardian.started = lambda *_: None")
    process, pids = start_family(fx)
    process.kill()
    wait_until(lambda: not any(map(is_running, pids)))
    assert untouched(bystander)


def test_another_fxs_commands_are_left_alone(fx):
    server = fx.model([shell("echo $$ >other; until [ -e go ]; do sleep 0.05; done; echo survived"), "done"])
    other = fx.start("ask", "--yolo", "Go.")
    pid_in(fx.work / "other")
    process, pids = start_family(fx)
    process.kill()
    wait_until(lambda: not any(map(is_running, pids)))
    (fx.work / "go").touch()
    assert fx.finish(other).returncode == 0
    assert server.requests[-1].json["messages"][-1]["content"] == "survived\n[exit_code: 0]"


def test_a_timeout_spares_the_jobs_of_earlier_commands(fx):
    *_, alive = play(
        fx,
        shell("sh child job &"),
        shell("sleep 300", timeout_ms=50),
        lambda _: shell(f"kill -0 {pid_in(fx.work / 'job')}"),
    )
    assert alive == "[exit_code: 0]"


@pytest.fixture(params=["as found", "with ps and no pidfd"])
def runner(request, monkeypatch):
    """The second is how macOS runs."""
    if request.param != "as found":
        require("ps")
        monkeypatch.setattr(sweep, "HAS_PROC", False)
        monkeypatch.delattr(os, "pidfd_open", raising=False)
    return contextlib.closing(Runner())


def run(runner, command, folder, output, timeout=PATIENCE):
    return runner.run(Order(command, str(folder), timeout=timeout), output, runner.sandbox(str(folder), lambda: "none"))


async def cancel_when_ready(runner, command, folder, names):
    running = asyncio.create_task(run(runner, command, folder, Output(lambda _: None)))
    await eventually(lambda: all((folder / name).exists() and (folder / name).read_text() for name in names))
    running.cancel()
    await asyncio.wait([running])


async def test_an_exit_is_noticed(runner, fx):
    with runner as runner:
        output = Output(lambda _: None)
        assert await run(runner, "echo hi; exit 7", fx.work, output) == Outcome(7)
        assert output.text() == "hi\n"
        assert await run(runner, "exec sleep 300", fx.work, output, 0.05) == Outcome(-signal.SIGTERM, timed_out=True)


async def test_a_cancel_kills_the_whole_family(runner, fx, bystander):
    with runner as runner:
        await cancel_when_ready(runner, FAMILY, fx.work, NAMES)
        await eventually(lambda: not any(is_running(pid_in(fx.work / name)) for name in NAMES))
    assert untouched(bystander)


async def test_a_child_has_time_to_clean_up_after_its_shell_has_gone(runner, fx, monkeypatch):
    monkeypatch.setattr(process_module, "TERM_SECONDS", PATIENCE)
    plant(fx.work, {"tidy": "trap 'sleep 0.2; rm lock; exit' TERM; echo $$ >lock; while :; do sleep 0.05; done"})
    with runner as runner:
        await cancel_when_ready(runner, "sh tidy; true", fx.work, ["lock"])
        assert not (fx.work / "lock").exists()


def test_an_ended_shells_id_that_is_in_use_again_is_a_strangers(bystander):
    assert sweep.find("NO_SUCH_MARK=", {bystander.pid}) == {bystander.pid}
    assert sweep.find("NO_SUCH_MARK=", {-bystander.pid}) == set()
