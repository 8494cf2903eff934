"""Runs inside the network namespace, so that the model is there too. Arguments: the client's name, and Node."""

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
EDIT = call("edit_file", path="a.txt", old_string="hello", new_string="goodbye")
SLOW = {"text": ["Slow", "ly"], "stall": 2}


def sdk(node, server):
    subprocess.run([node, HERE / "client.mjs", *AGENT], check=True, timeout=PATIENCE * 2)
    assert b"And be brief." in server.requests[1].body


def acpx(node, server):
    """It has no way to steer: a second prompt waits in its queue until the first has ended."""
    agent = shlex.join(["sh", "-c", 'echo $$ $PPID >> ../pids; exec "$@"', "sh", *AGENT])
    options = "--agent", agent, "--approve-all", "--format", "json", "--ttl", "1"

    def start(*words):
        command = node, HERE / "node_modules/acpx/dist/cli.js", *options, *words
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def finish(process):
        output = process.communicate(timeout=PATIENCE * 2)[0]
        assert process.returncode == 0, output
        return output

    def until_idle():
        """acpx keeps the agent in a background process, which ends a second after its last prompt."""
        wait_until(lambda: not any(is_running(int(pid)) for pid in Path("../pids").read_text().split()))

    finish(start("sessions", "new"))
    turn = start("Edit it.")
    server.wait(2, PATIENCE * 2)
    finish(start("cancel"))
    output = finish(turn)
    for part in ("session/request_permission", "fs/write_text_file", '"diff"', '"stopReason":"cancelled"'):
        assert part in output, output
    assert Path("a.txt").read_text() == "goodbye\n"
    until_idle()
    output = finish(start("Still there?"))
    assert "Reloaded." in output and "session/resume" in output, output
    until_idle()


client, script = {
    "sdk": (sdk, [EDIT, "Edited.", SLOW, "Reloaded."]),
    "acpx": (acpx, [EDIT, SLOW, "Reloaded."]),
}[sys.argv[1]]
Path("a.txt").write_text("hello\n")
with ModelServer(script) as server:
    os.environ |= {"FX_BASE_URL": f"{server.url}/v1", "FX_MODEL": "mock"}
    client(sys.argv[2], server)
    assert len(server.requests) == len(script) and b"Edited a.txt" in server.requests[-1].body
