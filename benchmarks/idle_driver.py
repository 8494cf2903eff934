"""What libfx's sessions cost while nothing runs. Prints a line of JSON.

python idle_driver.py idle|open STATE_FOLDER
"""

import asyncio
import gc
import json
import sys
import time
from pathlib import Path

import libfx

SESSIONS = 10_000
BATCH = 200
RECORDS = (1_000, 10_000)


@libfx.tool(idempotent=False, requires_approval=True)
async def refund() -> str:
    """Refund the order."""
    return "refunded"


@libfx.tool(effect="read")
async def look() -> str:
    """Look the order up."""
    return "found"


def agent_on(state):
    def respond(request):
        model.requests.clear()  # Or the model itself would keep every conversation.
        calls = {"Refund.": [libfx.ScriptedModel.call("refund")], "Look.": [libfx.ScriptedModel.call("look")] * 30}
        return calls.get(request.messages[-1].text, "done")

    model = libfx.ScriptedModel(respond)
    return libfx.create_agent(model=model, tools=[refund, look], durability=libfx.local(state))


async def settle(session, prompt):
    """Run a turn until it ends or waits."""
    async for event in session.prompt(prompt):
        if event.type == "interrupt_raised":
            break


async def held():
    """The tasks, the objects and the resident megabytes that are left once the work in hand has ended."""
    await asyncio.sleep(0.5)
    gc.collect()
    resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
    return len(asyncio.all_tasks()) - 1, len(gc.get_objects()), resident_pages * 4096 / 1e6


async def idle(state):
    """Half of the sessions end their turn, and half wait for an approval."""
    async with agent_on(state) as agent:
        for first in range(0, SESSIONS, BATCH):
            batch = range(first, first + BATCH)
            await asyncio.gather(*(settle(agent.session(f"s{n}"), "Refund." if n % 2 else "Hello.") for n in batch))
            if first + BATCH == SESSIONS // 10:
                _, few_objects, few_mb = await held()
        tasks, objects, mb = await held()
        waiting = await agent.list_sessions(waiting_on="approval", limit=SESSIONS)
    return {
        "sessions": SESSIONS,
        "waiting": len(waiting),
        "tasks": tasks,
        "objects_added_by_last_9000": objects - few_objects,
        "mb_at_1000": few_mb,
        "mb_at_10000": mb,
    }


async def opening(state):
    """The time that a new agent takes to open a stored session, with its latest 200 messages."""
    figures = {}
    for records in RECORDS:
        async with agent_on(state) as agent:
            session = agent.session(f"s{records}")
            while max([line.cursor async for line in session.prompt("Look.").lines()]) < records:
                pass
        async with agent_on(state) as agent:
            await agent.list_sessions()  # Connecting is not what is measured.
            began = time.perf_counter()
            await agent.open_session(session.id)
            figures[f"open_ms_{records}"] = (time.perf_counter() - began) * 1e3
    return figures


if __name__ == "__main__":
    measure, folder = sys.argv[1:]
    print(json.dumps(asyncio.run({"idle": idle, "open": opening}[measure](folder))))
