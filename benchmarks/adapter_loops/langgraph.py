from uuid import uuid4

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

import libfx
from sdk_driver import INSTRUCTIONS, MODEL, PROMPT, lookup


def _arguments(url):
    model = ChatOpenAI(model=MODEL, base_url=url, api_key="fake")
    return {"model": model, "tools": [lookup], "system_prompt": INSTRUCTIONS}


async def _drain(graph, input, **options):
    async for mode, item in graph.astream(input, stream_mode=["values", "messages"], **options):
        if mode == "values" and "messages" in item:
            last = item["messages"][-1]
    return last


def adapter(url):
    return libfx.adapters.langgraph(**_arguments(url))


def resumed(url):
    """LangGraph resumes only from a checkpointer. This one is in memory, and is written once a step."""
    graph = create_agent(**_arguments(url), checkpointer=InMemorySaver(), interrupt_before=["tools"])

    async def run():
        options = {"config": {"configurable": {"thread_id": uuid4().hex}}, "durability": "exit"}
        last = await _drain(graph, {"messages": PROMPT}, **options)
        while last.tool_calls:
            last = await _drain(graph, None, **options)
        return last.text

    return run


def uninterrupted(url):
    graph = create_agent(**_arguments(url))

    async def run():
        return (await _drain(graph, {"messages": PROMPT})).text

    return run
