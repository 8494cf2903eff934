"""A scripted model server on loopback, for tests and benchmarks.

    script = [
        {"tools": [{"name": "read_file", "arguments": {"path": "a.txt"}}]},
        {"status": 429, "headers": {"retry-after": "1"}},
        "All done.",
    ]
    with ModelServer(script) as server:
        run_the_agent(base_url=server.url + "/v1")
    server.requests[0].json["messages"]
    server.requests[1].arrived - server.requests[0].done  # The agent's own time.

A POST to .../chat/completions, .../responses, .../messages or .../language-model, streaming or not, consumes
one step; past the last, the answer is HTTP 400. The script may instead be a function from Request to step,
which is called on the connection's thread. Gemini's ...:streamGenerateContent takes only `raw` and `status` steps.

A step is a string, short for {"text": ...}, or a dict. These keys say what to send:

    text         a string, or a list of strings sent as one delta each
    tools        [{"name", "arguments", optional "id"}]; string arguments go verbatim, so may be malformed
    reasoning    a string, sent first and signed
    signature    its signature, or its encrypted form; the default is made up
    finish       the finish reason as Chat Completions has it, such as "length"; the default is "stop" or "tool_calls"
    usage        [input tokens, output tokens]; the default is bytes / 4
    raw          the bytes of an event stream, sent in small pieces that each count as an event
    status       answer with this HTTP status and an error object whose message is `text`
    body         bytes, or a JSON value, to send in place of that error object
    headers      response headers to add or replace

These say when:

    delay        seconds before the response starts
    event_delay  seconds between events
    cut          N: send N events, then drop the connection
    stall        N: send N events, then stay silent until the client leaves or the server closes
    hold         (N, threading.Event): send N events, wait for the Event, then send the rest

However large N is, the break comes before the finish event; a response that is not a stream breaks halfway
through its body. A Chat Completions stream has one event for the role, then one per delta and two per tool.
"""

import json
import socket
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from http.client import responses as REASONS
from typing import Any, Self

from loopback_http import LAST_CHUNK, Listener, Request, chunk, head
from model_wires import WIRES, Json, Reply

__all__ = ["ModelServer", "Request", "Step"]

Step = str | Json

_CONTENT_KEYS = {"text", "tools", "reasoning", "signature", "finish", "usage", "raw", "status", "body", "headers"}
_BREAK_KEYS = {"cut", "stall", "hold"}
_STEP_KEYS = _CONTENT_KEYS | _BREAK_KEYS | {"delay", "event_delay"}
_RAW_PIECE = 61  # An odd size, so that pieces split lines and characters.


@dataclass(frozen=True)
class _Response:
    """A response's bytes, split where a step may pause or break it."""

    head: bytes
    events: list[bytes]
    ending: bytes
    streamed: bool


class ModelServer:
    """Serves `script` on 127.0.0.1 from construction until close().

    `pages` maps GET paths to their JSON answers, and any other GET of .../models lists `models`.
    `requests` holds the model requests in order of arrival, and `others` everything else.
    """

    def __init__(
        self,
        script: Iterable[Step] | Callable[[Request], Step],
        port: int = 0,
        models: Iterable[str] = ("mock-model",),
        pages: Mapping[str, Any] | None = None,
    ) -> None:
        self.requests: list[Request] = []
        self.others: list[Request] = []
        self.models = list(models)
        self.pages = dict(pages or {})
        self._script = script if callable(script) else _in_order(script)
        self._arrival = threading.Condition()
        self._closing = threading.Event()
        self._listener = Listener(self._answer, port)
        self.url = f"http://127.0.0.1:{self._listener.port}"

    def wait(self, count: int, timeout: float = 30) -> Request:
        """Return the count-th model request, counting from 1, once it has arrived."""
        with self._arrival:
            if not self._arrival.wait_for(lambda: len(self.requests) >= count, timeout):
                raise TimeoutError(f"got {len(self.requests)} of {count} requests")
        return self.requests[count - 1]

    def close(self) -> None:
        self._closing.set()
        self._listener.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _answer(self, request: Request, client: socket.socket) -> bool:
        path = request.path.partition("?")[0]
        leaf = path.rstrip("/").rpartition("/")[2]
        if request.method == "POST" and (leaf in WIRES or leaf.endswith(":streamGenerateContent")):
            with self._arrival:
                self.requests.append(request)
                self._arrival.notify_all()
            step, response = self._model_response(request, leaf)
        else:
            self.others.append(request)
            step = self._page(path, leaf) if request.method == "GET" else {"status": 404}
            response = _plain(step)
        return self._send(request, client, step, response)

    def _page(self, path: str, leaf: str) -> Json:
        if path in self.pages:
            return {"body": self.pages[path]}
        if leaf == "models":
            return {"body": {"object": "list", "data": [_model_entry(name) for name in self.models]}}
        return {"status": 404}

    def _model_response(self, request: Request, wire: str) -> tuple[Json, _Response]:
        try:
            options = json.loads(request.body)  # Not request.json, which would keep every parsed history.
            model, stream = options.get("model", "mock-model"), options.get("stream")
        except (ValueError, AttributeError):
            return {}, _plain({"status": 400, "text": "the body is not a JSON object"})
        stream = stream or request.headers.get("ai-language-model-streaming") == "true"
        step = _checked(self._script(request))
        if "status" in step or "body" in step:
            return step, _plain(step)
        if "raw" in step:
            raw = step["raw"]
            return step, _stream(step, [raw[at : at + _RAW_PIECE] for at in range(0, len(raw), _RAW_PIECE)], [])
        encoded = WIRES[wire](Reply.from_step(step, model, len(request.body)))
        if stream:
            return step, _stream(step, encoded.content, encoded.ending)
        return step, _plain({**step, "body": encoded.whole})

    def _send(self, request: Request, client: socket.socket, step: Json, response: _Response) -> bool:
        """Send the response at the step's pace, and return whether the connection is still usable."""
        if self._closing.wait(step.get("delay", 0)):
            return False
        count, release = step.get("hold") or (step.get("cut", step.get("stall")), None)
        if count is None:
            self._write(client, step, [response.head, *response.events, response.ending], finishes=request)
            return True
        count = count if response.streamed else 1
        first = [response.head, *response.events[:count]]
        if release is None:
            self._write(client, step, first, finishes=request)
            while "stall" in step and client.recv(65536):
                pass
            return False
        self._write(client, step, first)
        while not release.wait(0.01):  # A thread cannot wait on two Events at once.
            if self._closing.is_set():
                return False
        self._write(client, step, [*response.events[count:], response.ending], finishes=request)
        return True

    def _write(self, client: socket.socket, step: Json, pieces: list[bytes], finishes: Request | None = None) -> None:
        if not step.get("event_delay") and "raw" not in step:
            pieces = [b"".join(pieces)]  # One write, so that the server's pace is no part of a measurement.
        for piece in pieces[:-1]:
            client.sendall(piece)
            if self._closing.wait(step.get("event_delay", 0)):
                raise ConnectionAbortedError("the server is closing")
        if finishes:
            finishes.done = time.monotonic()
        client.sendall(pieces[-1])


def _in_order(script: Iterable[Step]) -> Callable[[Request], Step]:
    steps = iter([_checked(step) for step in script])
    return lambda _: next(steps, {"status": 400, "text": "script exhausted"})


def _checked(step: Step) -> Json:
    if isinstance(step, str):
        return {"text": step}
    if unknown := step.keys() - _STEP_KEYS:
        raise ValueError(f"unknown step keys: {sorted(unknown)}")
    if len(breaks := step.keys() & _BREAK_KEYS) > 1:
        raise ValueError(f"a step can have only one of {sorted(breaks)}")
    return step


def _model_entry(name: str) -> Json:
    return {"id": name, "object": "model", "created": 0, "owned_by": "mock", "context_window": 1_000_000}


def _plain(step: Json) -> _Response:
    message = step.get("text") or REASONS.get(step.get("status", 200), "error")
    body = step.get("body", {"error": {"message": message, "type": "scripted_error"}})
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    start = _head(step, {"content-type": "application/json", "content-length": len(data)})
    half = len(data) // 2
    return _Response(start, [data[:half]], data[half:], streamed=False)


def _stream(step: Json, content: list[bytes], ending: list[bytes]) -> _Response:
    start = _head(step, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
    end = b"".join(map(chunk, ending)) + LAST_CHUNK
    return _Response(start, [chunk(event) for event in content], end, streamed=True)


def _head(step: Json, defaults: dict[str, object]) -> bytes:
    extra = {name.lower(): value for name, value in step.get("headers", {}).items()}
    return head(step.get("status", 200), defaults | extra)
