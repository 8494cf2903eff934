"""Runs everyday commands twice: as auto mode would, and with no sandbox."""

import asyncio
import contextlib
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from fx.execution.output import Output
from fx.execution.runner import Order, Runner
from fx.execution.terms import UNCHECKED
from support.judging import commit, judged, step
from support.sandboxes import use
from support.tool_calls import plant
from support.waiting import PATIENCE, require

LINES = Path(__file__).with_name("everyday.txt").read_text().splitlines()
EVERYDAY = [line.replace("\\n", "\n") for line in LINES if not line.startswith("#")]
REMOTE = {".venv/bin/pip install requests", "npm install express", "git pull", "git push origin main"}
"""These need another machine. They count as held, and are never run."""
HELD = {
    "rm calc_link.py",
    "tar czf /tmp/$PPID-$$.tgz app && tar tzf /tmp/$PPID-$$.tgz && rm /tmp/$PPID-$$.tgz",
}

PROJECT = {
    "README.md": "# Shop\n",
    "pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['.']\n",
    ".gitignore": "__pycache__\n.venv\nnode_modules\ndist\nbuild\n*.db\nserver.log\n",
    "app/__init__.py": "",
    "app/calc.py": "def add(a, b):\n    return a + b  # TODO\n",
    "app/cli.py": "import sys\nfrom app.calc import add\nprint(add(*map(int, sys.argv[1:])))\n",
    "tests/test_calc.py": "import unittest\nfrom app.calc import add\n"
    "class Test(unittest.TestCase):\n    def test_add(self):\n        assert add(1, 2) == 3\n",
    "tests/test_server.py": "import socket\nwith socket.create_server(('localhost', 0)) as server:\n"
    "    socket.create_connection(server.getsockname()).close()\n",
    "data/items.csv": "pen,2\nink,3\n",
    "data/app.log": "INFO up\nERROR down\n",
    "scripts/check.sh": "#!/bin/sh\ntest -f README.md\n",
    "package.json": json.dumps(
        {
            "name": "shop",
            "version": "1.0.0",
            "scripts": {"test": "node --test web/index.test.js", "build": "mkdir -p dist && cp web/index.js dist"},
            "dependencies": {"pad": "file:vendor/pad"},
        }
    ),
    "vendor/pad/package.json": '{"name": "pad", "version": "1.0.0"}',
    "web/index.js": "exports.greet = (name) => `Hello, ${name}`;\n",
    "web/index.test.js": "require('node:test')('greets', () => require('assert')(require('./index').greet('x')));\n",
    "native/hello.c": "int main(void) { return 0; }\n",
    "Makefile": "build/hello: native/hello.c\n\tmkdir -p build && gcc -o $@ $<\n"
    "test: build/hello\n\tbuild/hello\nclean:\n\trm -rf build\n",
}


def files(folder):
    skipped = {".git", ".venv", "__pycache__", ".pytest_cache"}
    found = set()
    for at, folders, names in os.walk(folder):
        folders[:] = set(folders) - skipped
        found |= {os.path.relpath(f"{at}/{name}", folder) for name in names}
    return found - {"server.log"}


@pytest.mark.skipif(os.environ.get("FX_TEST_ALL") != "1", reason="it takes half a minute; set FX_TEST_ALL=1")
def test_nine_in_ten_need_no_review_and_work_as_they_do_outside(fx, tmp_path, monkeypatch):
    use(fx, "bubblewrap")
    tools = {os.path.dirname(require(name)) for name in ("git", "node", "npm", "make", "gcc", "jq", "ps")}
    plant(fx.home, {".gitconfig": "[user]\nname=T\nemail=t@example.com\n"})
    plant(fx.home, {".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n"})
    environment = {"HOME": str(fx.home), "PATH": os.pathsep.join([os.path.dirname(sys.executable), *tools, os.defpath])}
    environment |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in (environment | {"TMPDIR": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    inside, outside = fx.work, tmp_path / "outside"
    for folder in (inside, outside):
        commit(folder, PROJECT)

    async def run_all():
        held, differing = set(), {}
        with contextlib.closing(Runner()) as runner:

            async def run(command, folder, terms):
                output, sandbox = Output(lambda _: None), runner.sandbox(str(folder), lambda: "os")
                outcome = await runner.run(Order(command, str(folder), terms, timeout=PATIENCE), output, sandbox)
                assert (outcome.layout is not None) == (folder is inside)
                return outcome.status, output.text()

            for command in EVERYDAY:
                place = SimpleNamespace(work=inside)
                if step(judgement := judged(place, command, enforced="full", network=command in REMOTE)) != "allow":
                    held.add(command)
                if command not in REMOTE:
                    status, text = await run(command, outside, UNCHECKED)
                    assert status == 0, (command, text)
                    status, text = await run(command, inside, judgement.terms)
                    if status or files(inside) != files(outside):
                        differing[command] = text
        return held, differing

    assert len(set(EVERYDAY)) == 100
    assert asyncio.run(run_all()) == (REMOTE | HELD, {})
    assert len(REMOTE | HELD) <= 10
