"""Each script in its real shell: bash and zsh by pressing Tab on a terminal, and fish through `complete -C`."""

import contextlib
import os
import pty
import select
import subprocess

import pytest

from fx.cli.completion import script
from fx.cli.grammar import COMMANDS
from support.waiting import PATIENCE, require

CASES = {
    "worksp": "workspace",
    "--model status worksp": "workspace",
    "--vers": "--version",
    "ask go on --no-sa": "--no-save",
    "sessions --no-sa": "--no-sa",
    "ask --permission-mode y": "yolo",
    "ask --resume l": "last",
    "ask --provider anth": "anthropic",
    "ask --image pic": "picture.png",
    "ask pic": "pic",
    "config sch": "schema",
    "config --json set statusLine.c": "statusLine.context",
    "config set theme sch": "sch",
    "workspace remove pic": "picture.png",
    "help compl": "completion",
    "completion z": "zsh",
}
JOINED = {"ask --permission-mode=y": "--permission-mode=yolo", "ask --model=m --no-sa": "--no-save"}
SHELLS = {
    "bash": (["--norc", "-i"], "source ./script"),
    "zsh": (["-f", "-i"], "autoload compinit; compinit -u -D; source ./script"),
    "zsh from fpath": (["-f", "-i"], "fpath=($PWD $fpath); cp script _fx; autoload compinit; compinit -u -D"),
}


@pytest.fixture(autouse=True)
def picture(fx):
    (fx.work / "picture.png").touch()


@pytest.mark.parametrize("way", SHELLS)
def test_tab_completes_in_a_real_shell(fx, way):
    shell, (options, load), cases = way.split()[0], SHELLS[way], CASES | JOINED
    (fx.work / "script").write_text(script(shell))
    lines = [load, 'fx() { echo "${@: -1}" >> typed; }', *(f"fx {line}\t" for line in cases), "exit"]
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    command = [require(shell), *options]
    with subprocess.Popen(command, cwd=fx.work, env=fx.env | {"PS1": "ready>"}, start_new_session=True, **streams):
        os.close(terminal)
        try:
            os.write(keyboard, "\n".join([*lines, ""]).encode())
            with contextlib.suppress(OSError):  # The shell has left.
                while select.select([keyboard], [], [], PATIENCE)[0] and os.read(keyboard, 65536):
                    pass
        finally:
            os.close(keyboard)
    assert dict(zip(cases, (fx.work / "typed").read_text().split(), strict=True)) == cases


def test_fish_offers_the_same(fx):
    (fx.work / "script").write_text(script("fish"))
    program = 'source script; for line in $argv; echo (complete -C "fx $line" | cut -f1); end'
    command = [require("fish"), "--no-config", "-c", program, "--", *CASES]
    offers = subprocess.check_output(command, cwd=fx.work, env=fx.env, text=True, timeout=PATIENCE).splitlines()
    for (line, expected), offered in zip(CASES.items(), offers, strict=True):
        assert offered.split()[:1] == ([] if line.endswith(f" {expected}") else [expected]), line


def test_the_command_prints_every_command_and_flag_and_wants_a_shell(fx):
    words = set(fx.run("completion", "bash").stdout.replace("(", " ").replace(")", " ").split())
    assert words >= {
        *" ".join(COMMANDS).split(),
        *(option.flag for command in COMMANDS.values() for option in command.options),
    }
    assert fx.run("completion", "csh").returncode == 2
