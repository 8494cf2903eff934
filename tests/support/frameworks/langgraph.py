from langchain.tools import ToolRuntime, tool
from langchain_openai import ChatOpenAI
from openai import DefaultAsyncHttpxClient

import libfx
from support.frameworks import INSTRUCTIONS


def model(url):
    """LangChain's shared client would keep connections of an event loop that has closed."""
    client = {"api_key": "key", "max_retries": 0, "http_async_client": DefaultAsyncHttpxClient()}
    return ChatOpenAI(model="mock-model", base_url=f"{url}/v1", **client)


def tools(desk):
    @tool
    async def lookup(order: str, runtime: ToolRuntime[dict]) -> str:
        """Say where an order is."""
        return await desk.lookup(order, runtime.context["customer"])

    @tool
    async def refund(order: str, runtime: ToolRuntime[dict]) -> str:
        """Refund an order."""
        return await desk.refund(order, runtime.context["customer"])

    return [lookup, refund]


def adapter(url, desk, output=None):
    return libfx.adapters.langgraph(model(url), tools=tools(desk), system_prompt=INSTRUCTIONS, response_format=output)
