"""Runs inside the network namespace, so that the model is there too. Arguments: the client's name, and Node."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
sys.path[:0] = [str(HERE.parents[2]), str(HERE.parents[3] / "benchmarks")]

from model_server import ModelServer  # noqa: E402
from support.fx import COMMAND, call, is_running  # noqa: E402
from support.waiting import PATIENCE, wait_until  # noqa: E402

AGENT = [*COMMAND, "acp", "--ask"]
SCRIPT = [
    call("edit_file", path="a.txt", old_string="hello", new_string="goodbye"),
    "Edited.",
    {"text": ["Slow", "ly"], "stall": 2},
    "Reloaded.",
]


def sdk(node, server):
    subprocess.run([node, HERE / "client.mjs", *AGENT], check=True, timeout=PATIENCE * 2)
    assert b"And be brief." in server.requests[1].body


def acpx(node, server):
    """It has no way to steer: a second prompt waits in its queue until the first has ended."""

    def start(*words):
        options = "--agent", shlex.join(AGENT), "--approve-all", "--format", "json", "--ttl", "120"
        return subprocess.Popen(
            [node, HERE / "node_modules/acpx/dist/cli.js", *options, *words], stdout=subprocess.PIPE
        )

    def finish(process):
        output = process.communicate(timeout=PATIENCE)[0].decode()
        assert process.returncode == 0, output
        return output

    finish(start("sessions", "new"))
    try:
        edited = finish(start("Edit it."))
        assert all(part in edited for part in ("session/request_permission", "fs/write_text_file", '"diff"', "Edited."))
        assert Path("a.txt").read_text() == "goodbye\n"
        slow = start("Take your time.")
        server.wait(3, PATIENCE)
        finish(start("cancel"))
        assert '"stopReason":"cancelled"' in finish(slow)
        owner = json.loads(finish(start("status")))["pid"]
        os.kill(owner, 15)
        wait_until(lambda: not is_running(owner))
        reloaded = finish(start("Still there?"))
        assert "Reloaded." in reloaded and "session/resume" in reloaded, reloaded
    finally:
        finish(start("sessions", "close"))


Path("a.txt").write_text("hello\n")
with ModelServer(SCRIPT) as server:
    os.environ |= {"FX_BASE_URL": f"{server.url}/v1", "FX_MODEL": "mock"}
    {"sdk": sdk, "acpx": acpx}[sys.argv[1]](sys.argv[2], server)
    assert len(server.requests) == 4 and all(it in server.requests[3].body for it in (b"Edited.", b"Take your time."))
