import agents
from openai import AsyncOpenAI

import libfx
from sdk_driver import INSTRUCTIONS, MAX_STEPS, MODEL, PROMPT, lookup

agents.set_tracing_disabled(True)


def _agent(url, *, stops=False):
    model = agents.OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=url, api_key="fake"))
    tool = agents.function_tool(lookup, needs_approval=stops)
    return agents.Agent("bench", instructions=INSTRUCTIONS, model=model, tools=[tool])


async def _turn(agent):
    input = PROMPT
    while True:
        result = agents.Runner.run_streamed(agent, input, max_turns=MAX_STEPS)
        async for _ in result.stream_events():
            pass
        if not result.interruptions:
            return result.final_output
        input = result.to_state()
        for asked in result.interruptions:
            input.approve(asked)


def adapter(url):
    return libfx.adapters.openai_sdk(_agent(url))


def resumed(url):
    agent = _agent(url, stops=True)
    return lambda: _turn(agent)


def uninterrupted(url):
    agent = _agent(url)
    return lambda: _turn(agent)
