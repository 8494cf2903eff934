"""Other people's servers, and the protocol's conformance suite. `.ci/run` installs them."""

import json
import sys
from pathlib import Path

from support.fx import call
from support.node import isolated, node_for

OTHERS = Path(__file__).with_name("others")
PACKAGES = OTHERS / "node_modules/@modelcontextprotocol"


def node():
    return node_for(OTHERS / "node_modules/.bin/conformance")


def test_the_conformance_suite(fx):
    options = "--suite", "all", "--expected-failures", OTHERS / "expected_failures.yml"
    done = isolated(fx, sys.executable, OTHERS / "driver.py", node(), *options)
    assert done.returncode == 0, done.stdout[-5000:]
    assert "✓ auth/scope-step-up" in done.stdout


def test_signing_in_and_out(fx):
    options = "--scenario", "auth/metadata-default", "--timeout", "100000"
    command = f"{sys.executable} {OTHERS / 'login.py'}"
    done = isolated(fx, node(), PACKAGES / "conformance/dist/index.js", "client", "--command", command, *options)
    assert done.returncode == 0 and "AssertionError" not in done.stdout, done.stdout[-5000:]


def test_the_reference_servers(fx):
    servers = {
        "all": {"command": [node(), str(PACKAGES / "server-everything/dist/index.js")]},
        "fs": {"command": [node(), str(PACKAGES / "server-filesystem/dist/index.js"), "."]},
    }
    fx.profile.mkdir()
    (fx.profile / "mcp.json").write_text(json.dumps({"mcp": servers}))
    found, total, _, slow, _ = fx.results(
        call("capability_search", query="sum of two numbers"),
        call("mcp_all_get-sum", a=2, b=3),
        call("mcp_fs_write_file", path=str(fx.work / "a.txt"), content="hello"),
        call("mcp_all_trigger-long-running-operation", duration=0.2, steps=2),
        call("mcp_all_get-tiny-image"),
    )
    assert "mcp_all_get-sum" in found and "5" in total and "completed" in slow
    assert (fx.work / "a.txt").read_text() == "hello"
    assert b"data:image/png;base64," in fx.server.requests[-1].body
