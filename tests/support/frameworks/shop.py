"""The shop's agent made durable, in the framework that `FRAMEWORK` names, with a scripted model server."""

import asyncio
import contextlib
import importlib.util
import json
import os
import runpy
import signal
import sys
import traceback
import warnings
from pathlib import Path

import libfx
from support.frameworks import Desk
from support.waiting import wait_until

EXAMPLES = Path(__file__).parents[3] / "examples"
STORED = Path(__file__).parents[2] / "libfx/adapters/stored"
POLICIES = {"lookup": libfx.ToolPolicy(effect="read")}


class Shop:
    def __init__(self, folder, serve):
        self.name = os.environ["FRAMEWORK"]
        self.team = importlib.import_module(f"support.frameworks.{self.name}")
        self.folder, self.desk = folder, Desk(folder / "runs")
        self._serve = serve

    def script(self, *steps):
        """Steps, or one function of the request."""
        self.server = self._serve(steps[0] if callable(steps[0]) else steps)

    def wire_name(self, tool):
        return getattr(self.team, "wire_name", str)(tool)

    def call(self, tool, /, **arguments):
        return {"tools": [{"name": self.wire_name(tool), "arguments": arguments}]}

    def sent(self, index=-1):
        """A request's body as text, whichever wire it is on."""
        return json.dumps(self.server.requests[index].json, ensure_ascii=False)

    def offered(self, index=-1):
        return {tool.get("function", tool)["name"] for tool in self.server.requests[index].json.get("tools") or ()}

    def agent(self, output=None, **options):
        if "adapter" not in options:
            options = {
                "adapter": self.team.adapter(self.server.url, self.desk, output),
                "tool_policies": POLICIES,
            } | options
        return libfx.create_agent(durability=libfx.local(self.folder / "sessions"), **options)

    @contextlib.asynccontextmanager
    async def session(self, **options):
        """Each is a new start of the application."""
        async with self.agent(**options) as agent:
            yield agent.session("s", context={"customer": "Ada"})

    async def prompt(self, text="Go.", **options):
        async with self.session(**options) as session:
            return await session.prompt(text).result

    async def resume(self, **options):
        async with self.session(**options) as session:
            return await session.resume().result

    async def results(self, **options):
        async with self.session(**options) as session:
            return [(m.name, m.status) for m in (await session.snapshot()).messages if m.role == "tool"]

    async def go_on_from_stored(self, protocol):
        """For each export that a release made with this adapter, the request with which a plain agent goes on."""
        for export in sorted(STORED.glob(f"{self.name}-*.json")):
            self.script("Yes.")
            options = {"model": "m", "provider": libfx.Provider("local", f"{self.server.url}/v1", protocol=protocol)}
            adapter, stored = getattr(libfx.adapters, self.name)(), export.read_bytes()
            async with libfx.create_agent(
                adapter=adapter, checkpoint=stored, durability=libfx.memory(), **options
            ) as agent:
                assert (await agent.prompt("Sure?").result).text == "Yes."
            yield self.sent()

    def kill_when(self, condition, stuck="", kill=os.killpg, **options):
        """Start a turn in another process, and `kill -9` its group."""

        def work():
            self.desk.stuck = stuck
            asyncio.run(self.prompt(**options))

        victim = _fork(work)
        try:
            wait_until(lambda: condition() or os.waitid(os.P_PID, victim, os.WEXITED | os.WNOHANG | os.WNOWAIT))
        finally:
            kill(victim, signal.SIGKILL)
            assert os.waitpid(victim, 0)[1] == signal.SIGKILL

    def example(self, *arguments):
        """What the framework's example prints, as a process of its own."""
        return self._printed(EXAMPLES / "adapters" / f"with_{self.name}.py", arguments, self.folder, dict(os.environ))

    def fx(self, fx, *arguments):
        """What the command prints."""
        return self._printed(importlib.util.find_spec("fx.__main__").origin, arguments, fx.work, fx.env)

    def _printed(self, program, arguments, folder, env):
        printed = self.folder / "printed"

        def work():
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(env)
            sys.argv = [str(program), *arguments]
            with printed.open("w") as sys.stdout, open(os.devnull) as sys.stdin:
                os.dup2(sys.stdout.fileno(), 1)
                try:
                    runpy.run_path(sys.argv[0], run_name="__main__")
                except SystemExit as exit:
                    assert not exit.code

        assert os.waitpid(_fork(work), 0)[1] == 0
        return printed.read_text()


def _fork(work):
    """A fork has the framework imported already. The server's threads are idle, and are not needed in it."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    os.setpgid(pid, pid)
    if pid:
        return pid
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
