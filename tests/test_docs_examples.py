"""Every Python example in the manual runs as written, with stand-ins for what it leaves to the reader."""

import ast
import asyncio
import contextlib
import functools
import inspect
import json
import os
import re
import shlex
import socket
import subprocess
import sys
import time
import typing
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

import libfx
from libfx.net.transport import DefaultTransport
from support import mcp_server
from support.oauth import approve, visit
from support.tool_calls import plant
from support.waiting import PATIENCE, require_module

ROOT = Path(__file__).parent.parent
PAGES = {page.stem: page.read_text() for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
ELSEWHERE = {"tutorial", "adapters"}
"""These have tests of their own."""


def blocks(page, language="python"):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", PAGES[page])


@libfx.tool(idempotent=False)
async def refund(order_id: str) -> str:
    """Refund an order."""


class Queue:
    async def enqueue(self, wake, delay):
        pass


def _connectors(request):
    import fastapi

    manifest = json.loads(blocks("connectors", "json")[0])
    manifest["operations"]["getOrder"] = manifest["operations"]["refundOrder"] | {"kind": "query"}
    Path("shop.json").write_text(json.dumps(manifest))
    request.getfixturevalue("monkeypatch").setenv("SHOP_TOKEN", "a-token")
    app = fastapi.FastAPI()
    app.get("/orders/{id}", operation_id="get_order")(lambda id: None)
    app.post("/orders/{id}/refunds")(lambda id: None)
    return {"app": app, "token": "Bearer a-token"}


def _postgres(request):
    dsn = request.getfixturevalue("postgres").dsn
    message = SimpleNamespace(body={"sessionId": "none", "messageId": "m"}, id="d")
    return {"dsn": dsn, "DSNS": [dsn], "MyQueue": Queue, "message": message, "when_this_invocation_ends": 2**40}


def _embedding(request):
    async def send_text(text):
        if "Done." in text:
            names["terminal"].write("/quit\r")

    request.getfixturevalue("monkeypatch").setenv("FX_MODEL", "claude-opus-5.5")
    names = {"websocket": SimpleNamespace(send_text=send_text)}
    return names


def _mcp(request):
    Path("npx").write_text(f"#!/bin/sh\nexec {shlex.join([sys.executable, mcp_server.__file__])}\n")
    Path("npx").chmod(0o755)
    request.getfixturevalue("monkeypatch").setenv("PATH", os.getcwd(), prepend=os.pathsep)
    return {}


def _sign_in(request):
    oauth, saved = request.getfixturevalue("oauth"), []
    login = functools.partial(libfx.chatgpt.browser_login, issuer=oauth.url)
    request.getfixturevalue("monkeypatch").setattr(libfx.chatgpt, "browser_login", login)
    oauth.script = ["Done."]

    def open_in_browser(_, url):
        asyncio.get_running_loop().run_in_executor(None, lambda: visit(approve(url)))

    vault = SimpleNamespace(save=saved.append, load=lambda: saved[-1], lock=contextlib.nullcontext)
    return {"host_id": str(uuid.uuid4()), "vault": vault, "print": open_in_browser}


def _skills(request):
    plant(Path.cwd(), {"skills/returns/SKILL.md": "Take returns."})
    return {"BASE": "You run a shop."}


def _web(request):
    import fastapi

    return {"api": fastapi.FastAPI(), "agent": libfx.create_agent(model=libfx.ScriptedModel(["Done."]))}


GIVEN = {
    "api": lambda request: {"data": b""},
    "connectors": _connectors,
    "deploying": _postgres,
    "embedding": _embedding,
    "mcp": _mcp,
    "models": lambda request: {"key": "a-key"},
    "postgres": _postgres,
    "sign-in": _sign_in,
    "skills": _skills,
    "storage": lambda request: {"mine": libfx.create_memory_persistence()},
    "web": _web,
    "workers": _postgres,
}


@pytest.fixture
def offline(serve, tmp_path, monkeypatch):
    """A scripted model answers for every hosted one, and no other machine can be found."""
    server, send, look_up = serve(lambda _: "Done."), DefaultTransport.send, socket.getaddrinfo

    def redirected(self, method, url, *rest):
        return send(self, method, re.sub("^https://[^/]+", server.url, url), *rest)

    def only_loopback(host, *rest, **options):
        assert host in ("127.0.0.1", "localhost")
        return look_up(host, *rest, **options)

    monkeypatch.setattr(DefaultTransport, "send", redirected)
    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.chdir(tmp_path)
    variables = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "ANTHROPIC_API_KEY": "a-key"}
    variables |= {"FX_DISABLE_KEYCHAIN": "1", "AWS_EC2_METADATA_DISABLED": "true"}
    for name in os.environ.keys() - {"FX_TEST_ALL", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page) and page not in ELSEWHERE])
async def test_a_pages_examples_run_and_their_agents_answer(page, offline, request):
    names = GIVEN.get(page, lambda _: {})(request)
    names |= {"libfx": libfx, "time": time, "refund": refund, "model": "anthropic/claude-opus-5.5"}
    names |= {"__name__": __name__, "Literal": typing.Literal, "Protocol": typing.Protocol}
    names |= {"Any": typing.Any, "Sequence": typing.Sequence}
    for block in blocks(page):
        block = re.sub(r'(?<=\()\.\.\.(?=,)|model="?\.\.\."?', "model=model", block).replace("[...]", "[refund]")
        block = re.sub('"postgresql://.*?"', "dsn", block)
        ran = eval(compile(block, f"{page}.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        await (ran if inspect.iscoroutine(ran) else asyncio.sleep(0))
        if "result" in names:
            assert names.pop("result").text == "Done."
        if agent := names.pop("agent", None):
            async with agent:
                if "as agent" not in block and "libfx.world" not in block:
                    assert (await agent.session().prompt("Go.").result).text == "Done."


def test_the_adapters_examples_run(serve, tmp_path):
    for module in ("pydantic_ai", "langgraph"):
        require_module(module)
    shop = "import pydantic_ai\nclerk = pydantic_ai.Agent('openai:gpt-5.2', tools=[lookup, refund])\n"
    tools = "".join(f'def {name}(id: str):\n    """An order."""\n' for name in ("lookup", "refund"))
    (tmp_path / "shop.py").write_text(tools + shop)
    given = "from shop import lookup, refund\nfrom langchain.agents.middleware import PIIMiddleware\n"
    given += "redact = PIIMiddleware('email')\n"
    program = "".join([given, *blocks("adapters"), "print(result.text)\nawait agent.close()"])
    runner = (
        f"import asyncio, sys; asyncio.run(eval(compile(sys.argv[1], '', 'exec', {ast.PyCF_ALLOW_TOP_LEVEL_AWAIT})))"
    )
    env = {"OPENAI_BASE_URL": f"{serve(['Done.']).url}/v1", "OPENAI_API_KEY": "a-key"}
    options = {"cwd": tmp_path, "env": env, "text": True, "timeout": PATIENCE * 2}
    assert subprocess.check_output([sys.executable, "-c", runner, program], **options) == "Done.\n"
