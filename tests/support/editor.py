"""An editor, written from the protocol's specification, that runs the real `fx acp`.

Each line that fx prints must be a message that the official schema accepts. One process serves many sessions, and the
model tells them apart by their folders.
"""

import itertools
import json
import re
import subprocess
import threading
from concurrent.futures import Future
from pathlib import Path

from support.waiting import PATIENCE, wait_until

_MODELS = {
    "initialize": "InitializeResponse",
    "session/new": "NewSessionResponse",
    "session/load": "LoadSessionResponse",
    "session/resume": "ResumeSessionResponse",
    "session/list": "ListSessionsResponse",
    "session/prompt": "PromptResponse",
    "session/set_config_option": "SetSessionConfigOptionResponse",
    "session/update": "SessionNotification",
    "session/request_permission": "RequestPermissionRequest",
    "fs/read_text_file": "ReadTextFileRequest",
    "fs/write_text_file": "WriteTextFileRequest",
    "mcp/message": "MessageMcpRequest",
    "elicitation/create": "CreateFormSessionElicitationRequest",
}


class Refused(Exception):
    """A JSON-RPC error, from either end."""

    def __init__(self, code, message):
        super().__init__(f"{code} {message}")
        self.code, self.message = code, message


def text(words):
    return {"type": "text", "text": words}


def meta(**fx):
    return {"_meta": {"fx": fx}}


def pick(option):
    return lambda _: {"outcome": {"outcome": "selected", "optionId": option}}


def _read(params):
    if not (path := Path(params["path"])).exists():
        raise Refused(-32002, "Not found")
    return {"content": path.read_text()}


def _write(params):
    Path(params["path"]).write_text(params["content"])
    return {}


class Scripts:
    """A model with a script for each workspace."""

    def __init__(self):
        self.steps, self.requests = {}, {}

    def __call__(self, request):
        folder = re.search(r"The workspace is (\S+), on", request.json["messages"][0]["content"])
        folder = folder and folder[1]
        self.requests.setdefault(folder, []).append(request)
        step = self.steps[folder].pop(0) if self.steps.get(folder) else {"status": 400, "text": "the script has ended"}
        return step(request) if callable(step) else step


class Editor:
    def __init__(self, fx, *flags, scripts=None):
        self.fx, self.scripts = fx, scripts
        self.process = fx.start("acp", *flags, stdin=subprocess.PIPE, encoding=None)
        self.messages, self.threads = [], {}
        self._ids, self._waiting, self._methods = itertools.count(1), {}, {}
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def initialize(self, can=None, **more):
        return self.call("initialize", protocolVersion=1, clientCapabilities=can or {}, **more)

    def write(self, message):
        line = message if isinstance(message, bytes) else json.dumps({"jsonrpc": "2.0"} | message).encode()
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def start(self, method, **params):
        future = self._waiting[id := next(self._ids)] = Future()
        future.id, self._methods[id] = id, method
        self.write({"id": id, "method": method, "params": params})
        return future

    def call(self, method, **params):
        return self.start(method, **params).result(PATIENCE)

    def open(self, folder, *steps, method="session/new", **params):
        if self.scripts:
            self.scripts.steps[str(folder)] = list(steps)
        since = len(self.messages)
        reply = self.call(method, **{"cwd": str(folder), "mcpServers": []} | params)
        thread = Thread(self, reply.get("sessionId") or params["sessionId"], folder, reply, since)
        self.threads[thread.id] = thread
        return thread

    def leave(self):
        """Close its input, check all that it said, and return its exit code."""
        from acp import schema

        self.process.stdin.close()
        code, errors = self.process.wait(PATIENCE), self.process.stderr.read().decode()
        self._reader.join(PATIENCE)
        assert "Traceback" not in errors and "never" not in errors, errors
        for message in self.messages:
            assert message["jsonrpc"] == "2.0"
            if "error" not in message and (model := _MODELS.get(message.get("method") or self._methods[message["id"]])):
                getattr(schema, model).model_validate(message.get("params") or message["result"])
        return code

    def _read(self):
        for line in self.process.stdout:
            try:
                [message] = map(json.loads, line.decode().splitlines())
            except ValueError:
                message = {"jsonrpc": line}
            self.messages.append(message)
            if "method" in message and "id" in message:
                self._answer(message)
            elif future := self._waiting.pop(message.get("id"), None):
                error = message.get("error")
                future.set_exception(Refused(error["code"], error["message"])) if error else future.set_result(
                    message["result"]
                )
        for future in self._waiting.values():
            future.set_exception(EOFError("fx has ended"))

    def _answer(self, request):
        """A handler that returns None leaves the request open."""
        try:
            if not (handler := self.threads[request["params"]["sessionId"]].handlers.get(request["method"])):
                raise Refused(-32601, "No such method")
            if (result := handler(request["params"])) is not None:
                self.write({"id": request["id"], "result": result})
        except Refused as error:
            self.write({"id": request["id"], "error": {"code": error.code, "message": error.message}})


class Thread:
    """A session, from when it was opened."""

    def __init__(self, editor, id, folder, reply, since):
        self.editor, self.id, self.folder, self.reply, self.since = editor, id, folder, reply, since
        self.handlers = {"fs/read_text_file": _read, "fs/write_text_file": _write}

    @property
    def requests(self):
        """Those that the model got."""
        return self.editor.scripts.requests.get(str(self.folder), [])

    def call(self, method, **params):
        return self.editor.call(method, sessionId=self.id, **params)

    def start(self, *blocks, **fx):
        prompt = [text(block) if isinstance(block, str) else block for block in blocks]
        return self.editor.start("session/prompt", sessionId=self.id, prompt=prompt, **meta(**fx))

    def prompt(self, *blocks, **fx):
        return self.start(*blocks, **fx).result(PATIENCE)["stopReason"]

    def answer(self, *blocks, **fx):
        """What the agent says to this prompt."""
        before = len(self.said())
        assert self.prompt(*blocks, **fx) == "end_turn"
        return self.said()[before:].strip()

    def cancel(self):
        self.editor.write({"method": "session/cancel", "params": {"sessionId": self.id}})

    def sent(self, method):
        messages = self.editor.messages[self.since :]
        return [it for it in messages if it.get("method") == method and it["params"].get("sessionId") == self.id]

    def updates(self, *kinds):
        updates = [message["params"]["update"] for message in self.sent("session/update")]
        return [update for update in updates if not kinds or update["sessionUpdate"] in kinds]

    def said(self, kind="agent_message_chunk"):
        return "".join(update["content"].get("text", "") for update in self.updates(kind))

    def calls(self):
        """Each as the editor would now show it."""
        calls = {}
        for update in self.updates("tool_call", "tool_call_update"):
            assert (update["toolCallId"] in calls) == (update["sessionUpdate"] == "tool_call_update")
            calls[update["toolCallId"]] = calls.get(update["toolCallId"], {}) | update
        return list(calls.values())

    def until_given_up(self, request):
        cancel = {"jsonrpc": "2.0", "method": "$/cancel_request", "params": {"requestId": request["id"]}}
        wait_until(lambda: cancel in self.editor.messages)
