"""Writes fail in the kernel: past a limit on file size, or on a small file system that is really full."""

import itertools
import json
import shutil
import subprocess
import sys

import pytest

from support.waiting import PATIENCE

PROGRAM = """
import asyncio, contextlib, itertools, json, os, resource, sys, libfx, libfx.engine.tending
folder, how, moment = sys.argv[1:]
libfx.engine.tending.RETRY_SECONDS = libfx.engine.journal.ROOM_SECONDS = 0.001
report = {"refunds": 0}

def fill():
    if how == "limit":
        return resource.setrlimit(resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    with open(f"{folder}/filler", "wb", buffering=0) as filler, contextlib.suppress(OSError):
        while True:
            filler.write(bytes(4096))
    if how == "nearly":  # Small writes still fit.
        os.truncate(f"{folder}/filler", os.path.getsize(f"{folder}/filler") - 200_000)

def free():
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    if how != "limit":
        os.remove(f"{folder}/filler")

@libfx.tool(idempotent=False)
async def refund():
    report["refunds"] += 1
    if moment in ("tool", "spell"):
        fill()
    return "refunded " * 100_000

def respond(request):
    return "done" if request.messages[1:] else libfx.ScriptedModel.call("refund")

async def main():
    durability = libfx.local(folder, lease=0.1 if moment == "tool" and how != "limit" else 3600)
    options = {"tools": [refund], "durability": durability, "max_tool_result_bytes": 1 << 20}
    async with libfx.create_agent(model=libfx.ScriptedModel(respond), **options) as agent:
        if moment == "prompt":
            await agent.session("other").steer("Go.")
            await agent.session("other").resume().result
            report["refunds"] = 0
        if moment in ("start", "prompt"):
            fill()
        if moment == "spell":  # There is room again once a few writes have failed.
            explain, failures = libfx.stores.sqlite.schema.explain, itertools.count(1)
            libfx.stores.sqlite.schema.explain = lambda *why: (next(failures) == 5 and free()) or explain(*why)
        try:
            await agent.session("s").prompt("Go.", message_id="m1").result
        except libfx.FxStoreError as error:
            report["error"] = str(error)
        if moment == "spell":
            report["results"] = [each.status for each in (await agent.open_session("s")).history if each.role == "tool"]
        else:
            free()
        report["again"] = (await agent.session("s").prompt("Go.", message_id="m1").result).stop_reason
        report["next"] = (await agent.session("s").prompt("Next.").result).text
        report["damage"] = await agent._link.runtime.store.check()
    print(json.dumps(report))

asyncio.run(main())
"""


def on_a_small_disk(folder, *command):
    return ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=8m small "$0" && exec "$@"', folder, *command]


@pytest.mark.parametrize(
    ("how", "moment"),
    [*itertools.product(("limit", "full"), ("start", "prompt", "tool")), ("nearly", "tool"), ("full", "spell")],
)
def test_a_full_disk_leaves_the_session_usable(tmp_path, how, moment):
    command = [sys.executable, "-c", PROGRAM, tmp_path, how, moment]
    if how != "limit":
        if (
            not shutil.which("unshare")
            or subprocess.run(on_a_small_disk(tmp_path, "true"), capture_output=True).returncode
        ):
            pytest.skip("this machine lets no user mount a file system")
        command = on_a_small_disk(tmp_path, *command)
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.stderr == ""
    report = json.loads(done.stdout)
    if moment == "spell":
        assert (report.pop("results"), report.get("error")) == (["succeeded"], None)
    else:
        assert how == "nearly" or "Check that its disk has space" in report["error"]
    assert report | {"error": ""} == {"refunds": 1, "error": "", "again": "end_turn", "next": "done", "damage": []}
