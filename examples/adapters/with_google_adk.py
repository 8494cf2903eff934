"""A Google ADK agent whose refund waits for an approval, with no process running meanwhile.

    python examples/adapters/with_google_adk.py Refund order 17
    python examples/adapters/with_google_adk.py approve      # or: deny

It needs the google-adk extra, and OPENAI_API_KEY. Its session is kept in ./shop.
"""

import asyncio
import sys

from google.adk.agents import LlmAgent
from google.adk.integrations.openai import OpenAILlm
from google.adk.tools import FunctionTool, ToolContext

import libfx


def lookup(order: str, tool_context: ToolContext) -> str:
    """Say where an order is."""
    return f"Order {order} of {tool_context.state['customer']} was lost in the post."


def refund(order: str) -> str:
    """Refund an order in full."""
    print(f"Refunding order {order}.")
    return "Refunded."


# The agent, as it was before libfx. A Gemini model's name would do as well.
clerk = LlmAgent(
    name="clerk",
    model=OpenAILlm(model="gpt-5.2"),
    instruction="Look an order up before you refund it.",
    tools=[lookup, FunctionTool(refund, require_confirmation=True)],
)

# After a crash, `lookup` may be run again. `refund` never is.
durable = libfx.create_agent(
    adapter=libfx.adapters.google_adk(clerk),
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
