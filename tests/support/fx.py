"""Runs the real `fx` command, with a home and a workspace of its own, against a scripted model."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from support.waiting import PATIENCE

COMMAND = [sys.executable, "-P", "-m", "fx"]
ROOMY = {"FX_CONTEXT_WINDOW": str(10**9)}
"""For a script with large steps. A compaction would take one of them for its summary."""


def call(name, /, **arguments):
    """A step of a script in which the model makes one call."""
    return {"tools": [{"name": name, "arguments": arguments}]}


def together(*steps):
    """Several calls in one reply."""
    return {"tools": [tool for step in steps for tool in step["tools"]]}


def tool_results(request):
    return [message["content"] for message in request.json["messages"] if message["role"] == "tool"]


def error_of(result):
    return json.loads(result)["error"]


def is_running(pid):
    """A zombie is not: an orphan stays one where nothing reaps it."""
    try:
        os.kill(pid, 0)
        return not Path("/proc/self").exists() or Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (ProcessLookupError, FileNotFoundError):
        return False


class Fx:
    def __init__(self, folder, serve):
        self.home, self.work = folder.resolve() / "home", folder.resolve() / "work"
        self.profile = self.home / ".fx"
        self.home.mkdir()
        self.work.mkdir()
        self.env = {"HOME": str(self.home), "PATH": os.defpath, "LANG": "C.UTF-8", "TERM": "xterm-256color"}
        self.env |= {"FX_DISABLE_KEYCHAIN": "1", "FX_NO_OPEN_BROWSER": "1"}
        self.server = None
        self._serve = serve
        self._started = []

    def model(self, script, **options):
        """Have later runs use a new server with this script."""
        self.server = self._serve(script, **options)
        self.env |= {"FX_BASE_URL": f"{self.server.url}/v1", "FX_MODEL": "mock"}
        return self.server

    def settings(self, content):
        self.profile.mkdir(exist_ok=True)
        data = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
        (self.profile / "settings.json").write_bytes(data.encode() if isinstance(data, str) else data)

    def start(self, *arguments, **options):
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        defaults |= {"cwd": self.work, "env": self.env, "encoding": "utf-8", "start_new_session": True}
        self._started.append(subprocess.Popen([*COMMAND, *arguments], **defaults | options))
        return self._started[-1]

    def finish(self, process, input=None):
        stdout, stderr = process.communicate(input, timeout=PATIENCE)
        assert "Traceback" not in str(stderr), stderr
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run(self, *arguments, input=None, **options):
        piped = {} if input is None else {"stdin": subprocess.PIPE}
        return self.finish(self.start(*arguments, **piped | options), input)

    def json(self, *arguments, **options):
        [line] = self.run(*arguments, "--json", **options).stdout.removesuffix("\n").split("\n")
        return json.loads(line)

    def results(self, *steps, flags=("--yolo",)):
        """Play these steps in one turn, and return every tool result as the model was sent it."""
        server = self.model([*steps, "done"])
        done = self.run("ask", *flags, "Go.", env=ROOMY | self.env)
        assert done.returncode == 0, done.stderr
        return tool_results(server.requests[-1])

    def close(self):
        for process in self._started:
            with process:
                process.kill()


@contextlib.contextmanager
def temporary_fx():
    """The `fx` fixture, outside a test."""
    from model_server import ModelServer

    with contextlib.ExitStack() as stack:
        top = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        with contextlib.closing(Fx(top, lambda script: stack.enter_context(ModelServer(script)))) as fx:
            yield fx
