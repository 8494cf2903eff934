"""The same work at its usual size and at ten times that, with what each unit of it costs."""

import contextlib
import re
import resource
import socket
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from figures import Figures, Rows, folded_size
from index_tree import FILES
from loopback_http import Listener, Request, head
from measures import index
from measures.sdk import SESSIONS, SHORT_STEPS
from model_wires import WIRES, Reply
from peers import LIBFX, MODEL, PORT
from sandbox import RunFailed, Sandbox, Site
from turns import LONG_STEPS, lookup_step

USUAL, TENFOLD = "usual", "tenfold"
_SECONDS = 1800


class Scale(NamedTuple):
    usual: int
    run: Callable[[Site, int], Figures]
    flat: tuple[str, ...]
    """The columns that must not grow."""


def rows(scale: Scale, site: Site) -> Rows:
    return {USUAL: partial(scale.run, site, scale.usual), TENFOLD: partial(scale.run, site, 10 * scale.usual)}


def _files(site: Site, count: int) -> Figures:
    figures = index.fx(site, count)  # No snapshots, which are refused past 250,000 files.
    return {name.replace("_ms", "_us").replace("_mb", "_kb"): value * 1e3 / count for name, value in figures.items()}


def _turns(site: Site, *, sessions: int = 1, at_once: int = 1, turns: int = 1, steps: int = 1) -> Figures:
    """Its figures are for one request."""
    sizes: list[int] = []
    with contextlib.closing(_Model(steps, sizes)):
        box = Sandbox.for_peer(site, LIBFX)
        box.seconds, state = _SECONDS, box.new_folder()
        costs = box.drive("tenfold_driver.py", PORT, state, sessions, at_once, turns)
        if (count := len(sizes := sizes[1:])) != (wanted := sessions * turns * (steps + 1)):
            raise RunFailed(f"{count} requests, not {wanted}")
        send_ms = _bare_send_ms(sizes)
    cpu_ms = costs["cpu_seconds"] * 1e3 / count
    return {
        "request_kb": sum(sizes) / count / 1e3,
        "cpu_ms": cpu_ms,
        "send_ms": send_ms,
        "rest_ms": cpu_ms - send_ms,
        "collector_ms": costs["collector_seconds"] * 1e3 / count,
        "memory_kb": costs["added_mb"] * 1e3 / count,
        "stored_kb": folded_size(state) / 1e3 / count,
    }


class _Model(Listener):
    """Unlike ModelServer it neither parses nor keeps a request, since these add up to gigabytes."""

    def __init__(self, steps: int, sizes: list[int]) -> None:
        resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
        self._steps, self._sizes = steps, sizes
        super().__init__(self._reply, PORT)

    def _reply(self, request: Request, client: socket.socket) -> bool:
        if request.path == "/bare":
            client.sendall(b".")
            return True
        last = re.search(rb"result-(\d+)", request.body[request.body.rfind(b'{"role"') :])
        done = int(last[1]) + 1 if last else 0
        calls = done < self._steps and bool(self._sizes)  # The first turn only warms the driver up.
        step = lookup_step(done) if calls else {"text": "done"}
        self._sizes.append(len(request.body))
        reply = WIRES["completions"](Reply.from_step(step, MODEL, len(request.body)))
        events = b"".join([*reply.content, *reply.ending])
        client.sendall(head(200, {"content-type": "text/event-stream", "content-length": len(events)}) + events)
        return True


def _bare_send_ms(sizes: list[int]) -> float:
    """The CPU time that it takes only to put together requests of these sizes, and to write them to a socket."""
    sample, history = sizes[:: max(len(sizes) // 200, 1)], memoryview(b"x" * max(sizes))
    with socket.create_connection(("127.0.0.1", PORT)) as server:
        began = time.thread_time()
        for size in sample:
            server.sendall(b"".join([b"POST /bare HTTP/1.1\r\ncontent-length: %d\r\n\r\n" % size, history[:size]]))
            server.recv(1)
        return (time.thread_time() - began) * 1e3 / len(sample)


_SDK = "cpu_ms", "rest_ms", "memory_kb", "stored_kb"
SCALES = {
    "x10-files": Scale(FILES, _files, ("cold_us", "saved_us", "warm_us", "grep_us", "count_common_us", "peak_kb")),
    "x10-steps": Scale(LONG_STEPS, lambda site, count: _turns(site, steps=count), _SDK),
    "x10-chat": Scale(200, lambda site, count: _turns(site, turns=count), _SDK),
    "x10-sessions": Scale(1000, lambda site, count: _turns(site, sessions=count, at_once=SESSIONS), _SDK),
    "x10-turns": Scale(SESSIONS, lambda site, n: _turns(site, sessions=n, at_once=n, steps=SHORT_STEPS), _SDK),
}
