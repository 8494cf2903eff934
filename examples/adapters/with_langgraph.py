"""A LangGraph agent whose refund waits for an approval, with no process running meanwhile.

    python examples/adapters/with_langgraph.py Refund order 17
    python examples/adapters/with_langgraph.py approve      # or: deny

It needs the langgraph extra, and OPENAI_API_KEY. Its session is kept in ./shop.
"""

import asyncio
import sys

from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime, tool

import libfx


@tool
def lookup(order: str, runtime: ToolRuntime[dict]) -> str:
    """Say where an order is."""
    return f"Order {order} of {runtime.context['customer']} was lost in the post."


@tool
def refund(order: str) -> str:
    """Refund an order in full."""
    print(f"Refunding order {order}.")
    return "Refunded."


# These were the arguments of LangChain's create_agent.
clerk = libfx.adapters.langgraph(
    "openai:gpt-5.2",
    tools=[lookup, refund],
    system_prompt="Look an order up before you refund it.",
    middleware=[HumanInTheLoopMiddleware({"refund": True})],
)

# After a crash, `lookup` may be run again. `refund` never is.
durable = libfx.create_agent(
    adapter=clerk,
    tool_policies={"lookup": libfx.ToolPolicy(effect="read")},
    durability=libfx.local("shop"),
)


async def main(words: str) -> None:
    async with durable:
        session = durable.session("ada", context={"customer": "Ada"})
        if words in ("approve", "deny"):
            waiting = (await session.snapshot()).interrupts
            if not (waiting and await session.resolve_interrupt(waiting[0].id, words == "approve")):
                sys.exit("Nothing is waiting.")
            turn = session.resume()
        else:
            turn = session.prompt(words)
        async for event in turn:
            if isinstance(event, libfx.InterruptRaised):
                print(f"Approve or deny: {event.call.name} {event.call.input}")
                return
        result = await turn.result
        print(result.error.message if result.error else result.text)


if __name__ == "__main__":
    try:
        asyncio.run(main(" ".join(sys.argv[1:]) or sys.exit(__doc__)))
    except libfx.FxError as error:
        sys.exit(str(error))
