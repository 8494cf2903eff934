"""A user who tries each command that prints JSON. That shows their fields, and leaves a profile that has been used."""

import json
import re
import shlex

from support.fx import call, together
from support.oauth import CLIENT, OAuthServer
from support.tool_calls import plant

KEY = "the-key-of-the-tour"
_ORIGINAL = {"kind": "session_started", "timestamp_ms": 1700000000000, "payload": {}}
_FILES = {
    "notes.txt": "old\n",
    ".mcp.json": json.dumps({"mcpServers": {"docs": {"command": "docs-server", "args": ["é"]}}}),
    "pack/release/SKILL.md": "---\ndescription: Cut a release.\n---\nTag it.\n",
    "session.cast": '{"version": 2, "width": 10, "height": 3, "timestamp": 1700000000}\n[0.5, "o", "Hi"]\n',
    "original/events.jsonl": json.dumps(_ORIGINAL) + "\n",
    "original/session.json": "{}",
    "../library/notes.txt": "",
}
_QUESTION = {"question": "Which?", "options": [{"label": "This"}, {"label": "That"}]}
_STEPS = [
    {"status": 429, "headers": {"retry-after": "0"}},
    together(call("read_file", path="notes.txt"), call("ask_user_question", questions=[_QUESTION])),
    call("subagent", action="message", agent="helper", message="Remember 17."),
    "I will.",
    call("edit_file", path="notes.txt", old_string="old", new_string="new"),
    together(call("shell", command="echo ran"), call("shell", command="sleep 600", yield_time_ms=1)),
]

_MAKING = """
teams acme
credits
setup work --base-url URL --model m --key-stdin --no-check --context-window 100000
config set sandbox none
config set --workspace max_agent_steps 30
config set permission '{"bash": {"rm *": "deny"}}'
workspace add ../library
skills install pack
mcp add --transport http tracker https://mcp.example.com/mcp
mcp trust approve docs
connectors init wiki --base-url https://wiki.example.com --workspace
connectors approve wiki
ask --yolo --max-tokens 900000 Go.
"""
READING = """
config get max_agent_steps
permissions
workspace
skills
mcp list
connectors
sessions --all
session ID
background
"""
"""These change nothing, and give the same answer on any day and machine."""
REST = """
status
doctor
usage
models
provider
config list
background last
session last
session export last --format jsonl
rewind last --yes
session recover last
sessions --limit 1
session delete last
session migrate ./original
skills create mine
skills show mine
skills remove mine
skills path
mcp show docs
connectors show wiki
replay session.cast
logout work
session nobody
ask Go.
"""


class Tour:
    def __init__(self, fx, forks, session=None):
        self._fx, self._forks, self.session = fx, forks, session

    def begin(self):
        """Fill the profile. Returns what `play` does."""
        fx, steps = self._fx, iter(_STEPS)
        plant(fx.work, _FILES)
        fx.model(lambda _: next(steps, "Done."))
        del fx.env["FX_BASE_URL"], fx.env["FX_MODEL"]
        with OAuthServer() as vendor:
            fx.env |= {"FX_VERCEL_ISSUER": vendor.url, "FX_GATEWAY_BASE_URL": vendor.url}
            login = fx.start("login", "--client-id", CLIENT, "--json")
            vendor.enter(re.search(r"CODE-\d+", login.stderr.readline())[0])
            return {"login": json.loads(fx.finish(login).stdout)} | self.play(_MAKING)

    def play(self, commands):
        """Each command's JSON, by its line."""
        answers = {}
        for line in commands.strip().splitlines():
            filled = {"ID": self.session, "URL": f"{self._fx.server.url}/v1"}
            words = [filled.get(word, word) for word in shlex.split(line)]
            answers[line] = self._forks.json(*words, input=KEY * ("--key-stdin" in words))
            self.session = self.session or answers[line].get("session_id")
        return answers
