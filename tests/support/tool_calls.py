"""Plays tool calls through the real command, with room for the test to act between them."""

import os
import re
import subprocess

from support.fx import ROOMY, call, error_of, tool_results
from support.waiting import require, wait_until


def play(fx, *steps, flags=("--yolo",), **options):
    """Like `Fx.results`, but a step may be a function, which is given the results so far.

    It runs while fx waits for the model. It returns the step to play, or anything else to play the next.
    """
    remaining = iter([*steps, "done"])

    def script(request):
        while callable(step := next(remaining)):
            if isinstance(step := step(tool_results(request)), dict):
                break
        return step

    server = fx.model(script)
    done = fx.run("ask", *flags, "Go.", **{"env": ROOMY | fx.env} | options)
    assert (done.returncode, done.stdout.strip()) == (0, "done"), done.stderr
    return tool_results(server.requests[-1])[len(tool_results(server.requests[0])) :]


def read(path, **options):
    return call("read_file", path=path, **options)


def write(path, content):
    return call("write_file", path=path, content=content)


def edit(path, old, new, **options):
    return call("edit_file", path=path, old_string=old, new_string=new, **options)


def shell(command, **options):
    return call("shell", command=command, **options)


def failure(result):
    """A failure's type, and all that it says. Every failure must say what to do next."""
    error = error_of(result)
    return error["type"], f"{error['message']} {error['suggestion']}"


def assert_fails(result, kind, *phrases):
    actual, text = failure(result)
    assert actual == kind, text
    for phrase in phrases:
        assert phrase in text


def handle_in(result):
    return re.search(r'handle "(result-\w+)"', result)[1]


def plant(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def git(folder, *arguments):
    """Run git with none of this machine's settings."""
    env = {"PATH": os.defpath, "HOME": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run([require("git"), *arguments], cwd=folder, env=env, capture_output=True, check=True).stdout


def patch_fx(fx, code):
    """Have later runs execute this code as they start."""
    plant(fx.home, {"patch/sitecustomize.py": code})
    fx.env["PYTHONPATH"] = str(fx.home / "patch")


def pid_in(path):
    return int(wait_until(lambda: path.exists() and path.read_text()))
