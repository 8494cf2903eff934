"""Picks the sandbox that fx uses, and probes it with files and servers that the test has made."""

import contextlib
import functools
import os
import re
import socket
import sys

import pytest

from fx.execution.sandbox.mechanism import Unavailable
from support.tool_calls import patch_fx, plant, shell

PYTHON = os.path.realpath(sys.executable)
NO_BUBBLEWRAP = "import fx.execution.sandbox.bubblewrap as b; b._SYSTEM = ('/nowhere',)\n"
NO_LANDLOCK = "import fx.execution.sandbox.landlock as l; l._CREATE_RULESET = 100_000\n"
RULES = {"bash": {"sh *": "allow"}, "network": {"sh online*": "allow"}, "unsandboxed": "allow"}


@functools.cache
def _obstacle(name):
    from fx.execution.sandbox.bubblewrap import Bubblewrap
    from fx.execution.sandbox.landlock import Landlock

    try:
        {"bubblewrap": Bubblewrap, "landlock": Landlock}[name]().close()
    except Unavailable as error:
        return str(error)
    return None


def require_sandbox(name):
    if sys.platform != "linux":
        pytest.skip(f"{name} is for Linux")
    if obstacle := _obstacle(name):
        (pytest.fail if os.environ.get("FX_TEST_ALL") == "1" else pytest.skip)(obstacle)


def use(fx, name, **rules):
    """Scripts then run unreviewed, and those whose name starts with `online` have the network."""
    require_sandbox(name)
    if name == "landlock":
        patch_fx(fx, "import os; del os.environ['PYTHONPATH']\n" + NO_BUBBLEWRAP)
    fx.settings({"permission": RULES | rules})


def script(fx, text, name="script", **options):
    """A step that runs this text from a file, so that the gate sees none of it."""
    name = f"{name}-{len(list(fx.work.glob('*.sh')))}.sh"
    plant(fx.work, {name: text})
    return shell(f"sh {name}", **options)


def attempts(fx, commands, name="script", **options):
    """A step that tries each command. Give its result to `succeeded`."""
    lines = (f"if ({command}) >/dev/null 2>&1; then echo '+{key}'; fi" for key, command in commands.items())
    return script(fx, "\n".join([*lines, "echo tried"]), name, **options)


def succeeded(result):
    assert "tried\n" in result, result
    return set(re.findall(r"(?m)^\+(.*)", result))


def connect(address, family="AF_INET"):
    return f'{PYTHON} -IS -c "import socket; socket.socket(socket.{family}).connect({address!r})"'


@contextlib.contextmanager
def listening(address=("127.0.0.1", 0), family=socket.AF_INET):
    with socket.create_server(address, family=family) as server:
        yield server.getsockname()
