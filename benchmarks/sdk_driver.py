"""Runs sessions on one SDK, with that SDK's Python, and prints what they cost as a line of JSON.

    python sdk_driver.py SDK BASE_URL STATE_FOLDER SESSIONS [PROTOCOL]

Each is async, speaks Chat Completions, has one trivial tool, and stores its sessions in SQLite. Only libfx
streams, which costs it more than a whole response would, and only libfx takes another PROTOCOL.
"""

import asyncio
import json
import os
import sys
import time
from typing import Annotated, TypedDict

MODEL, INSTRUCTIONS, PROMPT = "mock-model", "You are a test agent.", "Go."
MAX_STEPS = 10_000


async def lookup(n: int) -> str:
    """Look up a record."""
    return f"result-{n:05d} " + "x" * 200


def libfx_agent(url, durability, protocol="openai-chat-completions"):
    import libfx

    return libfx.create_agent(
        model=MODEL,
        provider=libfx.Provider("mock", base_url=url, protocol=protocol),
        instructions=INSTRUCTIONS,
        tools=[libfx.tool(idempotent=True)(lookup)],
        durability=durability,
        max_steps=MAX_STEPS,
    )


async def with_libfx(url, state, *protocol):
    import libfx

    agent = libfx_agent(url, libfx.local(state), *protocol)

    async def run(session):
        return (await agent.session(session).prompt(PROMPT).result).text

    return run


async def with_pydantic_ai(url, state, queue=None):
    from dbos import DBOS
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.durable_exec.dbos import DBOSDurability
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    quiet = {"run_admin_server": False, "enable_otlp": False, "log_level": "ERROR"}
    database = state if state.startswith("postgresql://") else f"sqlite:///{state}/sessions.db"
    DBOS(config={"name": "bench", "system_database_url": database, **quiet})
    agent = Agent(
        OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=url, api_key="fake")),
        name="bench",
        instructions=INSTRUCTIONS,
        tools=[DBOS.step()(lookup)],
        capabilities=[DBOSDurability()],
    )

    @DBOS.workflow(name="run")
    async def run(session):
        return (await agent.run(PROMPT, usage_limits=UsageLimits(request_limit=None))).output

    if queue:
        DBOS.listen_queues([queue])
    DBOS.launch()
    return run


async def with_openai_agents(url, state):
    import agents
    from openai import AsyncOpenAI

    agents.set_tracing_disabled(True)
    model = agents.OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=url, api_key="fake"))
    agent = agents.Agent(name="bench", instructions=INSTRUCTIONS, model=model, tools=[agents.function_tool(lookup)])

    async def run(session):
        store = agents.SQLiteSession(session, f"{state}/sessions.db")
        return (await agents.Runner.run(agent, PROMPT, max_turns=MAX_STEPS, session=store)).final_output

    return run


async def with_langgraph(url, state):
    """Tuned: a delta channel stores changes instead of whole histories, and v1 stores no state per tool call."""
    import aiosqlite
    from langchain_openai import ChatOpenAI
    from langgraph.channels import DeltaChannel
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
    from langgraph.graph.message import _messages_delta_reducer
    from langgraph.managed import RemainingSteps
    from langgraph.prebuilt import create_react_agent

    class State(TypedDict):
        messages: Annotated[list, DeltaChannel(_messages_delta_reducer)]
        remaining_steps: RemainingSteps

    graph = create_react_agent(
        ChatOpenAI(model=MODEL, base_url=url, api_key="fake"),
        [lookup],
        prompt=INSTRUCTIONS,
        checkpointer=AsyncSqliteSaver(await aiosqlite.connect(f"{state}/sessions.db")),
        state_schema=State,
        version="v1",
    )

    async def run(session):
        config = {"recursion_limit": MAX_STEPS, "configurable": {"thread_id": session}}
        return (await graph.ainvoke({"messages": [("user", PROMPT)]}, config, durability="sync"))["messages"][
            -1
        ].content

    return run


SDKS = {
    "libfx": with_libfx,
    "pydantic-ai": with_pydantic_ai,
    "openai-agents": with_openai_agents,
    "langgraph": with_langgraph,
}


async def timed(turns):
    """The costs of an awaitable that gives the turns' answers."""
    wall, cpu = time.perf_counter(), time.process_time()
    answers = await turns
    seconds = time.perf_counter() - wall
    await asyncio.sleep(0.5)  # libfx releases a session after it gives the result, and that CPU counts too.
    failures = [repr(answer)[:200] for answer in answers if answer != "done"]
    return {"seconds": seconds, "cpu_seconds": time.process_time() - cpu, "failures": failures}


async def at_once(run, sessions):
    return await asyncio.gather(*(run(f"s{number}") for number in range(int(sessions))), return_exceptions=True)


def finish(figures):
    print(json.dumps(figures), flush=True)
    os._exit(0)  # Shutting down is not measured, and some SDKs take long over it.


async def main(sdk, url, state, sessions, *protocol):
    finish(await timed(at_once(await SDKS[sdk](url, state, *protocol), sessions)))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
