"""Runs one long turn in a small window, and prints what its early and late steps cost as a line of JSON.

python compaction_driver.py BASE_URL STATE_FOLDER WINDOW_TOKENS PROMPT
"""

import asyncio
import json
import sys
import time
from pathlib import Path

import libfx

SPAN = 500
"""Steps in a stretch. Each holds several compactions, whose cost is in its figure."""
marks = []


async def lookup(n: int) -> str:
    """Look up a record."""
    if n % SPAN == 0:
        marks.append((time.process_time(), int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6))
    return f"result-{n:05d} " + "x" * 1000


async def main(url, state, window, prompt):
    provider = libfx.Provider("mock", base_url=url, default_context_window=int(window))
    async with libfx.create_agent(
        model="mock-model",
        provider=provider,
        tools=[libfx.tool(idempotent=True)(lookup)],
        built_in_tools=["read_tool_result"],
        durability=libfx.local(state),
        compaction=libfx.CompactionPolicy(),
        max_steps=None,
    ) as agent:
        result = await agent.session("s").prompt(prompt).result
    if result.text != "done":
        sys.exit(f"the turn ended with {result}")
    (start, _), (early, early_mb), *_, (late, _), (end, late_mb) = marks
    times = {"early_step_cpu_ms": (early - start) / SPAN * 1e3, "late_step_cpu_ms": (end - late) / SPAN * 1e3}
    print(json.dumps(times | {"early_mb": early_mb, "late_mb": late_mb}))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
