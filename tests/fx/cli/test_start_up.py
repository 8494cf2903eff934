"""What `fx ask` has loaded when it sends its first request. Start-up time is mostly that."""

import subprocess
import sys

import pytest

import libfx
import libfx.host
from support.waiting import PATIENCE

PROGRAM = """
import asyncio, os, sys  # What asyncio brings differs from one Python to the next.
at_first = set(sys.modules)
from fx.cli.main import main

def at_connect(event, _):
    if event == "socket.connect":
        print(*sys.modules.keys() - at_first)
        print(*map(os.path.basename, sys.path_importer_cache), flush=True)
        os._exit(0)

sys.addaudithook(at_connect)
main()
"""
# Each is the name of a module, or the start of several.
UNNEEDED = (
    *("json", "dataclasses", "random", "shlex", "pathlib", "tempfile", "difflib", "argparse", "rich", "httpx2", "PIL"),
    *("urllib", "ipaddress", "acp", "fx.acp"),
    *("libfx.api.embedded", "libfx.api.exports", "libfx.api.timeline", "libfx.api.wakes"),
    *("libfx.builtins.waits", "libfx.builtins.subagents.child", "libfx.tools.mcp", "libfx.models.accounts"),
    *("libfx.engine.calls", "libfx.engine.compactor", "libfx.engine.serving"),
    *("libfx.models.chat.ollama", "libfx.stores.memory", "libfx.stores.persist"),
    *("fx.cli.ask_json", "fx.commands.sessions", "fx.execution.process", "fx.execution.login_shell"),
    *("fx.permissions.calls", "fx.permissions.shell", "fx.terminal.views", "fx.workspace.snapshots"),
)
MOST_OF_OURS = 220
"""A module costs about a fifth of a per cent of the time. Before raising this, load the new one on first use."""


def test_the_first_request_waits_for_no_module_that_it_does_not_need(fx):
    fx.settings({"effort": "auto", "permission": {"bash": {"git *": "allow"}}})
    fx.model([])
    options = {"cwd": fx.work, "env": fx.env, "stdin": subprocess.DEVNULL, "timeout": PATIENCE}
    for flags in (["--yolo"], []):  # The second finds the store as a crash leaves it, or an fx that is still running.
        command = [sys.executable, "-P", "-c", PROGRAM, "ask", *flags, "Go."]
        modules, searched = map(str.split, subprocess.check_output(command, text=True, **options).splitlines())
        assert {"sqlite3", "fx.tools.shell"} <= set(modules)
        assert [name for name in modules if name.startswith(UNNEEDED)] == []
        assert sum(name.startswith(("fx", "libfx")) for name in modules) <= MOST_OF_OURS
        assert "msgspec" in searched
        assert "libfx" not in searched, "fx.cli.finder spares our folders Python's own search"


@pytest.mark.parametrize("module", [libfx, libfx.host])
def test_every_name_that_is_loaded_on_demand_is_there(module):
    assert [name for name in module.__all__ if not hasattr(module, name)] == []
    assert not hasattr(module, "nothing")
