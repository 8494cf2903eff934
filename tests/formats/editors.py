"""A session of `fx acp`, with its memos: the editor's system prompt, and the names of the MCP tools that it called."""

import contextlib
import sqlite3

from support.editor import Editor, text
from support.fx import call, temporary_fx
from support.mcp_server import COMMAND

SYSTEM_PROMPT = "Be a pirate."


def make_editor_session(folder):
    with temporary_fx() as fx:
        fx.model([call("mcp_toy_echo", message="hi"), "Arr."])
        (editor := Editor(fx, "--yolo")).initialize()
        toy = {"name": "toy", "command": COMMAND[0], "args": COMMAND[1:]}
        editor.open(fx.work, mcpServers=[toy], systemPrompt=[text(SYSTEM_PROMPT)]).prompt("Go.")
        editor.leave()
        with contextlib.closing(sqlite3.connect(fx.profile / "sessions/sessions.db")) as db:
            db.execute("VACUUM INTO ?", [str(folder / "editor.db")])
