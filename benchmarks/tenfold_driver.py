"""Runs turns on libfx, and prints what they cost as a line of JSON.

python tenfold_driver.py PORT STATE_FOLDER SESSIONS AT_ONCE TURNS_EACH
"""

import asyncio
import gc
import json
import re
import resource
import sys
import time
from pathlib import Path

import libfx
from sdk_driver import PROMPT, libfx_agent


def megabytes(kind):
    return int(re.search(rf"{kind}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


async def main(port, state, sessions, at_once, turns):
    async def talk(session, turns):
        for _ in range(turns):
            if (result := await agent.session(session).prompt(PROMPT).result).text != "done":
                sys.exit(f"a turn ended with {result}")
            while turns > 1 and len(asyncio.all_tasks()) > 1 + at_once:  # A person's next prompt finds it released.
                await asyncio.sleep(0.002)

    async with libfx_agent(f"http://127.0.0.1:{port}/v1", libfx.local(state)) as agent:
        await talk("warming", 1)
        collecting = []  # The CPU time at the start and at the end of each garbage collection.
        gc.callbacks.append(lambda *_: collecting.append(time.thread_time()))
        began, resident = time.process_time(), megabytes("VmRSS")
        for first in range(0, sessions, at_once):
            await asyncio.gather(*(talk(f"s{number}", turns) for number in range(first, first + at_once)))
        await asyncio.sleep(0.5)  # The last sessions are still to be released.
        costs = {"cpu_seconds": time.process_time() - began, "added_mb": megabytes("VmHWM") - resident}
        print(json.dumps(costs | {"collector_seconds": sum(collecting[1::2]) - sum(collecting[::2])}))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    asyncio.run(main(int(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:])))
