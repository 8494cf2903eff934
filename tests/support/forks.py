"""Runs many `fx` commands cheaply: each is a fork of one process that has imported what most of them need."""

import json
import os
import subprocess
import sys
import tempfile
from importlib import import_module


class Forks:
    """Use it in `with`. Its `run` and `json` are those of the `Fx` that it is given."""

    def __init__(self, fx):
        self._fx = fx
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._parent = subprocess.Popen([sys.executable, "-P", __file__], env=fx.env, start_new_session=True, **pipes)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._parent:
            self._parent.kill()

    def run(self, *words, input=""):
        self._parent.stdin.write(json.dumps([words, input, self._fx.env, str(self._fx.work)]) + "\n")
        self._parent.stdin.flush()
        done = subprocess.CompletedProcess(words, *json.loads(self._parent.stdout.readline()))
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *words, input=""):
        return json.loads(self.run(*words, "--json", input=input).stdout)


def _become_fx(words, env, folder, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    sys.argv[1:] = words
    sys.exit(import_module("fx.cli.main").main())


if __name__ == "__main__":
    for module in ("fx.cli.main", "fx.cli.dispatch", "fx.cli.ask", "fx.cli.reports", "fx.agent.coder", "sqlite3"):
        import_module(module)
    while line := sys.stdin.readline():
        words, input, env, folder = json.loads(line)
        streams = [tempfile.TemporaryFile() for _ in range(3)]  # noqa: SIM115
        os.pwrite(streams[0].fileno(), input.encode(), 0)
        if not (child := os.fork()):
            _become_fx(words, env, folder, streams)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        said = [os.pread(stream.fileno(), 1 << 22, 0).decode() for stream in streams[1:]]
        os.write(1, json.dumps([code, *said]).encode() + b"\n")
