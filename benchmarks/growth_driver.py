"""Fills a store with sessions of one turn. It runs on fx's interpreter: growth_driver.py FOLDER WORKSPACE COUNT"""

import asyncio
import sys

import libfx

AT_ONCE = 200


async def fill(folder, workspace, count):
    model = libfx.ScriptedModel(lambda _: "Done.")
    async with libfx.create_agent(name="fx", model=model, durability=libfx.local(folder)) as agent:
        for first in range(0, count, AT_ONCE):
            numbers = range(first, min(first + AT_ONCE, count))
            for turn in [agent.session(f"s{n}", scope=workspace).prompt(f"Do task {n}.") for n in numbers]:
                await turn.result
            model.requests.clear()


if __name__ == "__main__":
    asyncio.run(fill(sys.argv[1], sys.argv[2], int(sys.argv[3])))
    print("{}")  # It has no figures of its own.
