from openai import AsyncOpenAI, DefaultAsyncHttpxClient
from pydantic_ai import Agent, RunContext
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import libfx
from support.frameworks import INSTRUCTIONS


def model(url):
    client = AsyncOpenAI(base_url=f"{url}/v1", api_key="key", max_retries=0, http_client=DefaultAsyncHttpxClient())
    return OpenAIChatModel("mock-model", provider=OpenAIProvider(openai_client=client))


def adapter(url, desk, output=None):
    agent = Agent(model(url), instructions=INSTRUCTIONS, deps_type=str, output_type=output or str)

    @agent.tool
    async def lookup(ctx: RunContext[str], order: str) -> str:
        """Say where an order is."""
        return await desk.lookup(order, ctx.deps)

    @agent.tool
    async def refund(ctx: RunContext[str], order: str) -> str:
        """Refund an order."""
        return await desk.refund(order, ctx.deps)

    return libfx.adapters.pydantic_ai(agent, deps=lambda context: context["customer"])
