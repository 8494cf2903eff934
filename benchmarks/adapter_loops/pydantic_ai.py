from pydantic_ai import Agent, DeferredToolRequests, Tool, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import libfx
from sdk_driver import INSTRUCTIONS, MODEL, PROMPT, lookup


def _agent(url, *, stops=False):
    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=url, api_key="fake"))
    output = [str, DeferredToolRequests] if stops else str
    return Agent(model, instructions=INSTRUCTIONS, tools=[Tool(lookup, requires_approval=stops)], output_type=output)


async def _drain(_, events):
    async for _ in events:
        pass


def adapter(url):
    return libfx.adapters.pydantic_ai(_agent(url))


def resumed(url):
    agent = _agent(url, stops=True)

    async def run():
        result = await agent.run(PROMPT, event_stream_handler=_drain)
        while isinstance(asked := result.output, DeferredToolRequests):
            answers, history = asked.build_results(approve_all=True), result.all_messages()
            result = await agent.run(
                message_history=history, deferred_tool_results=answers, event_stream_handler=_drain
            )
        return result.output

    return run


def uninterrupted(url):
    agent = _agent(url)

    async def run():
        limits = UsageLimits(request_limit=None)
        return (await agent.run(PROMPT, usage_limits=limits, event_stream_handler=_drain)).output

    return run
