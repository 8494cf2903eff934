"""A command for the conformance suite: the real `fx mcp login`, a later run on its stored token, and `logout`."""

import subprocess
import sys
from urllib.request import urlopen

FX = [sys.executable, "-P", "-m", "fx", "mcp"]


def run(*words):
    return subprocess.run([*FX, *words], capture_output=True, text=True)


run("add", "--transport", "http", "s", sys.argv[1])
with subprocess.Popen([*FX, "login", "s"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as login:
    urlopen(next(line for line in login.stderr if line.startswith("http")).strip()).close()
    assert login.stdout.read() == "Signed in to s.\n", login.stderr.read()
assert (done := run("prompt", "list", "s")).returncode == 0, done.stderr
assert run("logout", "s").stdout == "Signed out of s.\n"
assert "run `fx mcp login s`" in (done := run("prompt", "list", "s")).stderr, done.stderr
