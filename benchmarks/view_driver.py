"""What the shell's views cost in long replies and long sessions. Prints a line of JSON.

python view_driver.py delta|resume
"""

import asyncio
import json
import os
import select
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import libfx
from fx.terminal.views.conversation import Conversation
from fx.terminal.views.theme import Theme
from model_server import ModelServer

LINES, TURNS = (5, 5_000), (10, 1_000)
MEASURED_LINES, DELTA_CHARS, QUEUED_TURNS = 60, 8, 50
BLOCKS = {  # What opens the block, and about one row of it.
    "paragraph": ("", "Some **plain** words, and `code`, that go on and on without any line break. "),
    "list": ("", "- An item with **plain** words and `code`\n"),
    "code": ("```python\n", "total = sum(price * 2 for price in prices)  # A comment.\n"),
    "table": ("| File | Lines | Note |\n|---|--:|---|\n", "| `src/main.py` | 120 | Some **plain** words |\n"),
}
AT = 1, 1, "turn"


def delta():
    """CPU microseconds to take a delta and draw the live rows, over the 60 lines that follow a line."""
    return {f"{block}_us_{line}": _delta_us(*BLOCKS[block], line) for block in BLOCKS for line in LINES}


def _delta_us(opening, row, line):
    view = Conversation(Theme(), 80, 24)
    view.add(libfx.TurnStart(*AT, "session", "Go."), 0)
    for text in [opening, *[row] * (line - 1)]:
        view.add(libfx.TextDelta(*AT, text), 0)
    text = row * MEASURED_LINES
    deltas = [libfx.TextDelta(*AT, text[at : at + DELTA_CHARS]) for at in range(0, len(text), DELTA_CHARS)]
    began = time.process_time()
    for event in deltas:
        view.add(event, 0)
        view.live(0, 12)
    return (time.process_time() - began) / len(deltas) * 1e6


def resume():
    """From starting `fx --resume` on a pseudo-terminal until the last reply is on it."""
    figures = {}
    for turns in TURNS:
        with tempfile.TemporaryDirectory() as home, ModelServer([]) as server:
            asyncio.run(_converse(Path(home), turns))
            _resume(home, turns, server.url)  # It warms the caches.
            figures[f"resume_ms_{turns}"], figures[f"resume_cpu_ms_{turns}"] = _resume(home, turns, server.url)
    return figures


async def _converse(home, turns):
    @libfx.tool(effect="read")
    async def read_file(path: str) -> str:
        """Read a file."""
        return BLOCKS["code"][1] * 20

    def respond(request):
        model.requests.clear()
        if request.messages[-1].role == "user":
            return [libfx.ScriptedModel.call("read_file", path="main.py")]
        return f"{BLOCKS['paragraph'][1] * 3}\n\n{BLOCKS['list'][1] * 3}\nEnd-of-turn-{next(numbers)}."

    model, numbers = libfx.ScriptedModel(respond), iter(range(1, turns + 1))
    durability = libfx.local(home / "sessions")
    async with libfx.create_agent(name="fx", model=model, tools=[read_file], durability=durability) as agent:
        for first in range(0, turns, QUEUED_TURNS):  # Turns that are queued together load the history once.
            batch = [agent.session("long").prompt("Look at main.py.") for _ in range(min(QUEUED_TURNS, turns - first))]
            for turn in batch:
                await turn.result


def _resume(home, turns, url):
    env = os.environ | {"FX_HOME": home, "FX_BASE_URL": f"{url}/v1", "FX_MODEL": "unused"}
    screen, terminal = os.openpty()
    command, shown, began = [sys.executable, "-P", "-m", "fx", "--resume", "long"], b"", time.perf_counter()
    process = subprocess.Popen(command, env=env, stdin=terminal, stdout=terminal, stderr=terminal)
    try:
        while f"End-of-turn-{turns}.".encode() not in shown:
            if not select.select([screen], [], [], 30)[0]:
                sys.exit(f"the last reply never came: {shown[-400:]!r}")
            shown += os.read(screen, 65536)
        seconds = time.perf_counter() - began
    finally:
        process.kill()
        usage = os.wait4(process.pid, 0)[2]
        os.close(screen)
        os.close(terminal)
    return seconds * 1e3, (usage.ru_utime + usage.ru_stime) * 1e3


if __name__ == "__main__":
    print(json.dumps({"delta": delta, "resume": resume}[sys.argv[1]]()))
