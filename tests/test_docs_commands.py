"""Every `fx` line in the manual is one that fx takes, and each that needs nothing outside this machine succeeds."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from fx.cli.arguments import parse
from support.forks import Forks
from support.tool_calls import plant
from support.waiting import require

ROOT = Path(__file__).parent.parent
NOT_RUN = {
    "": "It needs a terminal, as do the shell's own tests.",
    "--harness pydantic-ai": "The same.",
    'ask --harness langgraph "Fix the failing test"': "The adapters' tests run each harness.",
    "demo": "test_install.py runs it from a wheel.",
    "mcp login tracker": "Its server does not exist.",
}
_OPERATIONS = {"get": {"operationId": "get_order"}, "post": {"operationId": "refund"}}
GIVEN = {
    "openapi.json": json.dumps({"openapi": "3.1.0", "paths": {"/orders": _OPERATIONS}}),
    "session.cast": '{"version": 2, "width": 10, "height": 3}\n[0.5, "o", "Hi"]\n',
    "../library/a": "",
    "../docs/a": "",
    "../bin/gh": "#!/bin/sh\necho https://example.com/1\n",
}


def commands_in(page):
    """What follows `fx`, up to any pipe, redirection or comment."""
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text().replace("\\\n", ""))
    found = re.findall(r"(?m)(?:^|\| |scripts/|=\S+ )fx\b(.*?)(?: [|>#]|$)", "".join(blocks))
    return [command.strip() for command in found]


def test_the_manuals_commands_work(fx):
    pages = {page.stem: commands_in(page) for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
    every = {command for commands in pages.values() for command in commands}
    assert not [(command, str(mistake)) for command in every if (mistake := parse(shlex.split(command)).mistake)]
    assert len(every) > 30 and NOT_RUN.keys() <= every

    plant(fx.work, GIVEN)
    (gh := fx.work.parent / "bin/gh").chmod(0o755)
    subprocess.run([require("git"), "init", "-q"], cwd=fx.work, env=fx.env, check=True)
    fx.env |= {"PATH": f"{gh.parent}{os.pathsep}{os.environ['PATH']}", "WORK_KEY": "a-key"}
    fx.model(lambda request: {"status": 400} if failing else "A title\n\nA body.")
    with Forks(fx) as forks:
        for page, commands in pages.items():
            fx.env["FX_HOME"] = str(fx.home / page)
            for words in (shlex.split(command) for command in commands if command not in NOT_RUN):
                if failing := "--continue-recovery" in words:
                    assert forks.run("ask", "Be cut short.").returncode == 1
                    failing = False
                done = forks.run(*words, *["--no-check"] * (words[0] == "setup"), input="piped")
                assert done.returncode == 0, (page, done)
