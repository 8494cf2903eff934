"""`python -m libfx serve` and `graph`. The page's tests run the first as well."""

import json
import os
import socket
import subprocess
import sys
import typing

import libfx
from libfx.core.session_info import WaitingOn
from support.hosting import refusal
from support.waiting import PATIENCE

COMMAND = [sys.executable, "-m", "libfx"]
APP = """
import libfx
agent = libfx.sync.create_agent(model=libfx.ScriptedModel(["Hello."]), durability=libfx.memory())
"""


def test_it_serves_a_blocking_agent_on_loopback_behind_the_guard(tmp_path):
    import httpx2

    (tmp_path / "app.py").write_text(APP)
    command = [*COMMAND, "serve", "app:agent", "--port", "0", "--allow-host", "agents.test"]
    with subprocess.Popen(command, cwd=tmp_path, text=True, stderr=subprocess.PIPE) as server:
        try:
            url, token = server.stderr.readline().split()[-1].split("#token=")
            assert url.startswith("http://127.0.0.1:")
            with httpx2.Client(base_url=url, timeout=PATIENCE, verify=False) as client:

                def prompt(**headers):
                    return client.post("/sessions/s/prompt", json={"input": "Hi"}, headers=headers)

                assert refusal(prompt()) == (401, "FX_TOKEN_REFUSED")
                client.headers["authorization"] = f"Bearer {token}"
                assert refusal(prompt(origin="http://other.test")) == (403, "FX_ORIGIN_REFUSED")
                assert refusal(prompt(host="other.test")) == (403, "FX_HOST_REFUSED")
                assert '"delta":"Hello."' in prompt(host="agents.test", accept="application/x-ndjson").text
                assert client.get("/graph").json() == libfx.render_session_graph()
                assert client.get("/static/..%2fpage.py").status_code == 404
        finally:
            server.terminate()
        assert server.wait(PATIENCE) == 0


def test_what_keeps_it_from_serving_is_said_plainly(tmp_path):
    (tmp_path / "app.py").write_text(APP)
    (tmp_path / "bare.py").write_text(APP + "import sys; sys.modules['uvicorn'] = None")

    def failure(*arguments, **environment):
        options = {"cwd": tmp_path, "env": os.environ | environment, "timeout": PATIENCE}
        done = subprocess.run([*COMMAND, "serve", *arguments], capture_output=True, text=True, **options)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
        return done.stderr

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --host or --port" in failure("app:agent", "--port", str(taken.getsockname()[1]))
    assert "at least 16" in failure("app:agent", FX_SERVE_TOKEN="")
    assert "pip install" in failure("bare:agent")


def test_the_graph_holds_every_wait_and_names_real_actions():
    graph = json.loads(subprocess.check_output([*COMMAND, "graph"], timeout=PATIENCE))
    assert graph == libfx.render_session_graph()
    assert {step["id"] for step in graph["steps"] if step["waits"]} == set(typing.get_args(WaitingOn))
    reached = {graph["start"]}
    for _ in graph["steps"]:
        reached |= {each["to"] for each in graph["transitions"] if each["from"] in reached}
    assert reached == {step["id"] for step in graph["steps"]}
    assert [action["id"] for action in graph["actions"]] == ["resolve_interrupt", "answer_question", "steer", "cancel"]
    for action in graph["actions"]:
        assert set(action["arguments"]) <= typing.get_type_hints(getattr(libfx.Session, action["id"])).keys()
        assert set(action["steps"]) <= reached
