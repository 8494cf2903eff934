"""Runs `suite.py` over each adapter, and that framework's own `suite_*.py` with it.

A framework takes seconds to import and changes the process that does, so each gets one process to itself.
To work on one: FRAMEWORK=pydantic_ai pytest tests/libfx/adapters/suite.py
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.waiting import require, require_module

HERE = Path(__file__).parent
FRAMEWORKS = {
    "pydantic_ai": "pydantic_ai",
    "openai_sdk": "agents",
    "langgraph": "langgraph",
    "google_adk": "google.adk",
    "claude_sdk": "claude_agent_sdk",
}
"""By adapter: the module that it needs."""
QUIET = {"DO_NOT_TRACK": "1", "OPENAI_AGENTS_DISABLE_TRACING": "1", "PYDANTIC_AI_NO_BANNER": "1"}
QUIET |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_TELEMETRY": "1", "DISABLE_AUTOUPDATER": "1"}


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_the_suite(name, tmp_path):
    require_module(FRAMEWORKS[name])
    signal.alarm(0)  # Each test inside has its own limit.
    files = [HERE / "suite.py", *HERE.glob(f"suite_{name}.py")]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 't'}", *files]
    if name == "claude_sdk":  # It runs the program that its package ships, which gets no network but loopback.
        command = [require("unshare"), "-rn", "sh", "-c", '"$0" link set lo up && exec "$@"', require("ip"), *command]
    env = {"FRAMEWORK": name, "HOME": str(tmp_path), "PATH": os.defpath, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    env |= QUIET | {key: value for key, value in os.environ.items() if key.startswith(("PYTHON", "FX_TEST"))}
    env |= {"TMPDIR": str(tmp_path), "SSL_CERT_DIR": str(tmp_path)}  # Or each HTTP client reads every certificate.
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
