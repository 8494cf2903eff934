from agents import Agent, OpenAIChatCompletionsModel, RunConfig, RunContextWrapper, function_tool
from openai import AsyncOpenAI, DefaultAsyncHttpxClient

import libfx
from support.frameworks import INSTRUCTIONS


def model(url):
    return OpenAIChatCompletionsModel(
        "mock-model",
        AsyncOpenAI(base_url=f"{url}/v1", api_key="key", max_retries=0, http_client=DefaultAsyncHttpxClient()),
    )


def durable(agent):
    config = RunConfig(tracing_disabled=True)
    return libfx.adapters.openai_sdk(agent, deps=lambda context: context["customer"], run_config=config)


def tools(desk):
    @function_tool
    async def lookup(ctx: RunContextWrapper[str], order: str) -> str:
        """Say where an order is."""
        return await desk.lookup(order, ctx.context)

    @function_tool
    async def refund(ctx: RunContextWrapper[str], order: str) -> str:
        """Refund an order."""
        return await desk.refund(order, ctx.context)

    return [lookup, refund]


def adapter(url, desk, output=None):
    return durable(Agent("clerk", instructions=INSTRUCTIONS, model=model(url), tools=tools(desk), output_type=output))
