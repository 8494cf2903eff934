"""A session of `fx acp`, with its memos: the editor's system prompt, and the names of the MCP tools that it called."""

import contextlib
import sqlite3
import tempfile
from pathlib import Path

from model_server import ModelServer
from support.editor import Editor, text
from support.fx import Fx, call
from support.mcp_server import COMMAND

SYSTEM_PROMPT = "Be a pirate."


def make_editor_session(folder):
    with contextlib.ExitStack() as stack:
        top = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        fx = Fx(top, lambda *script, **options: stack.enter_context(ModelServer(*script, **options)))
        stack.callback(fx.close)
        fx.model([call("mcp_toy_echo", message="hi"), "Arr."])
        (editor := Editor(fx, "--yolo")).initialize()
        toy = {"name": "toy", "command": COMMAND[0], "args": COMMAND[1:]}
        editor.open(fx.work, mcpServers=[toy], systemPrompt=[text(SYSTEM_PROMPT)]).prompt("Go.")
        editor.leave()
        with contextlib.closing(sqlite3.connect(fx.profile / "sessions/sessions.db")) as db:
            db.execute("VACUUM INTO ?", [str(folder / "editor.db")])
