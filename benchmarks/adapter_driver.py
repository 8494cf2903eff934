"""Runs one turn in each of `adapter_loops`' three ways, and prints their CPU seconds as a line of JSON.

    python adapter_driver.py FRAMEWORK BASE_URL STATE_FOLDER

Each first runs a short turn, which is not counted, so that none pays for another's imports.
"""

import asyncio
import gc
import importlib
import os
import sys

import libfx
from sdk_driver import MAX_STEPS, PROMPT, finish

WARM = "/warm"
"""In a request's path, asks the server for a short turn."""


def durable(adapter, state):
    async def run():
        policies = {"lookup": libfx.ToolPolicy(effect="read")}
        options = {"tool_policies": policies, "durability": libfx.local(state), "max_steps": MAX_STEPS}
        async with libfx.create_agent(adapter=adapter, **options) as agent:
            result = await agent.session().prompt(PROMPT).result
        return result.error or result.text

    return run


def cpu_seconds():
    """With those of the programs that have ended."""
    return sum(os.times()[:4])


async def main(framework, url, state):
    loops = importlib.import_module(f"adapter_loops.{framework.replace('-', '_')}")
    ways = {
        "adapter": lambda url: durable(loops.adapter(url), state),
        "resumed": loops.resumed,
        "uninterrupted": loops.uninterrupted,
    }
    costs = {}
    for name, way in ways.items():
        await way(f"{url}{WARM}/v1")()
        run = way(f"{url}/v1")
        gc.collect()
        began = cpu_seconds()
        if (answer := await run()) != "done":
            sys.exit(f"{name} ended with {answer!r:.300}")
        costs[name] = cpu_seconds() - began
    finish(costs)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
