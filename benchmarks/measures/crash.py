"""What an agent has lost, and what it does twice, after SIGKILL during a command."""

import json
import time
from pathlib import Path

from figures import Figures
from peers import Peer
from sandbox import Sandbox
from turns import marker, marker_command, serve


def resume(peer: Peer, box: Sandbox) -> Figures:
    return _kill_and_resume(peer, box, recovery=None)


def recover(peer: Peer, box: Sandbox) -> Figures:
    return _kill_and_resume(peer, box, recovery=peer.recover)


def _kill_and_resume(peer: Peer, box: Sandbox, recovery: tuple[str, ...] | None) -> Figures:
    effects = box.workspace / "effects.txt"
    _kill_during_command(peer, box, effects)
    orphan_ran_on = "ended" in effects.read_text()
    with serve(["done"] * 3) as traffic:
        if recovery:
            box.run(*recovery)
        box.run(*peer.resume, "SECOND-PROMPT")
    if not traffic.requests or b"SECOND-PROMPT" not in traffic.requests[-1].body:
        raise box.failure("the new prompt never reached the model")
    last = traffic.requests[-1]
    traces = {
        "prompt": "FIRST-PROMPT",
        "earlier_result": marker(1),
        "narration": "NARRATION",
        "cut_call": "echo began",
        "partial_output": marker(2),
    }
    history = last.json.get("messages") or last.json["input"]
    return {
        "orphan_ran_on": orphan_ran_on,
        "reran": effects.read_text().count("began") > 1,
        "finished_cut_turn": b"SECOND-PROMPT" not in traffic.requests[0].body,
        **{f"kept_{name}": text.encode() in last.body for name, text in traces.items()},
        "_told": [json.dumps(message)[:700] for message in history[-7:]],
    }


def _kill_during_command(peer: Peer, box: Sandbox, effects: Path) -> None:
    """Send SIGKILL to the agent in its second command, then wait until that command would have ended."""
    seconds = 4
    effects.unlink(missing_ok=True)
    slow = f"{marker_command(2)}; echo began >> {effects.name}; sleep {seconds}; echo ended >> {effects.name}"
    steps = [peer.shell.step(marker_command(1)), {"text": "NARRATION", **peer.shell.step(slow)}]
    with serve([*steps, "done"]), box.start(*peer.ask, "FIRST-PROMPT") as process:
        deadline = time.monotonic() + 90
        while not effects.exists():
            if process.poll() is not None or time.monotonic() > deadline:
                raise box.failure("the command never began")
            time.sleep(0.02)
        time.sleep(1.5)  # Time for the agent to store what the command has printed.
        if process.poll() is not None or "ended" in effects.read_text():
            raise box.failure("the agent or its command ended before the kill")
    time.sleep(seconds)
