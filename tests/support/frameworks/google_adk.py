from google.adk.agents import LlmAgent
from google.adk.integrations.openai import OpenAILlm
from google.adk.tools import ToolContext
from openai import AsyncOpenAI, DefaultAsyncHttpxClient

import libfx
from support.frameworks import INSTRUCTIONS


def model(url):
    client = AsyncOpenAI(base_url=f"{url}/v1", api_key="key", max_retries=0, http_client=DefaultAsyncHttpxClient())
    return OpenAILlm(model="mock-model", client=client)


def tools(desk):
    async def lookup(order: str, tool_context: ToolContext) -> str:
        """Say where an order is."""
        return await desk.lookup(order, tool_context.state["customer"])

    async def refund(order: str, tool_context: ToolContext) -> dict:
        """Refund an order."""
        return {"report": await desk.refund(order, tool_context.state["customer"])}

    return [lookup, refund]


def adapter(url, desk, output=None):
    agent = LlmAgent(name="clerk", model=model(url), instruction=INSTRUCTIONS, tools=tools(desk), output_schema=output)
    return libfx.adapters.google_adk(agent)
