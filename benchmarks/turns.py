"""Scripted turns, and the check that an agent really took every step of one."""

import contextlib
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from model_server import ModelServer, Request, Step
from peers import PORT, Peer, Tool
from processes import Usage, descendants_usage
from sandbox import Finished, RunFailed, Sandbox

STEPS, LONG_STEPS = 50, 500


@dataclass
class Traffic:
    """What the model server saw."""

    requests: list[Request] = field(default_factory=list)  # Those of the agent's loop.
    side_requests: list[Request] = field(default_factory=list)  # Those without tools, as for a title.
    usage: list[Usage] = field(default_factory=list)  # At the script's first step and at its last.

    @property
    def gaps_ms(self) -> list[float]:
        """The agent's own time for each step: from the end of one response to the next request."""
        pairs = itertools.pairwise(self.requests)
        return [(after.arrived - before.done) * 1e3 for before, after in pairs if before.done is not None]


def marker(number: int) -> str:
    """Text that reaches the model only as a tool's result."""
    return f"result-{number:05d}"


def marker_command(number: int) -> str:
    """A shell builtin that prints the marker without containing it, and expands nothing."""
    return f"printf 'result-%05d\\n' {number}"


def read_steps(read: Tool, box: Sandbox, count: int) -> list[Step]:
    """Write `count` small files, and return a step that reads each."""
    paths = [box.workspace / f"f{number:03d}.txt" for number in range(count)]
    for number, path in enumerate(paths):
        if not path.exists():
            path.write_text(f"{marker(number)}\n" + "a line of a small file\n" * 9)
    return [read.step(str(path)) for path in paths]


def command_steps(shell: Tool, count: int) -> list[Step]:
    return [shell.step(marker_command(number)) for number in range(count)]


def lookup_step(number: int, tool: str = "lookup") -> Step:
    """A call to the drivers' one tool, which yields marker(number)."""
    return {"tools": [{"name": tool, "arguments": {"n": number}}]}


def lookups(steps: int) -> Callable[[Request], Step]:
    """A script for any number of sessions at once, each one turn of so many lookups."""
    return lambda request: lookup_step(done) if (done := request.body.count(b"result-")) < steps else "done"


def check_lookups(requests: Sequence[Request], steps: int, turns: int, failures: Sequence[str] = ()) -> None:
    whole = sum(marker(steps - 1).encode() in request.body for request in requests)
    if failures or whole != turns:
        raise RunFailed(f"{whole} of {turns} turns sent their last result; failures: {failures[:1]}")


@contextlib.contextmanager
def serve(steps: Sequence[Step]) -> Iterator[Traffic]:
    traffic = Traffic()

    def script(request: Request) -> Step:
        if not json.loads(request.body).get("tools"):
            traffic.side_requests.append(request)
            return "A title"
        index = len(traffic.requests)
        traffic.requests.append(request)
        if index in (0, len(steps) - 1):
            traffic.usage.append(descendants_usage())
        return steps[index] if index < len(steps) else {"status": 400, "text": "script exhausted"}

    with ModelServer(script, PORT):
        yield traffic


def run_turn(peer: Peer, box: Sandbox, steps: Sequence[Step]) -> tuple[Finished, Traffic]:
    """Run a headless turn of these tool steps, of which the nth yields marker(n), and a last reply."""
    with serve([*steps, "done"]) as traffic:
        finished = box.run(*peer.ask, "Go.")
    if len(traffic.requests) != len(steps) + 1:
        raise box.failure(f"{len(traffic.requests)} requests, not {len(steps) + 1}")
    last = traffic.requests[-1].body
    if missing := sum(marker(number).encode() not in last for number in range(len(steps))):
        raise box.failure(f"the last request lacks {missing} of {len(steps)} results")
    return finished, traffic
