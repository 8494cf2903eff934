"""A Claude Agent SDK agent whose refund waits for an approval, with no process running meanwhile.

    python examples/adapters/with_claude_sdk.py Refund order 17
    python examples/adapters/with_claude_sdk.py approve      # or: deny

It needs the claude-sdk extra, and ANTHROPIC_API_KEY. Its session is kept in ./shop.
"""

import asyncio
import sys

from claude_agent_sdk import ClaudeAgentOptions, create_sdk_mcp_server, tool

import libfx


@tool("lookup", "Say where an order is.", {"order": str})
async def lookup(input: dict) -> dict:
    return {"content": [{"type": "text", "text": f"Order {input['order']} was lost in the post."}]}


@tool("refund", "Refund an order in full.", {"order": str})
async def refund(input: dict) -> dict:
    print(f"Refunding order {input['order']}.")
    return {"content": [{"type": "text", "text": "Refunded."}]}


# The agent, as it was before libfx. `refund` is not among its allowed tools, so it needs an approval.
clerk = ClaudeAgentOptions(
    system_prompt="Look an order up before you refund it.",
    tools=[],
    mcp_servers={"shop": create_sdk_mcp_server("shop", tools=[lookup, refund])},
    allowed_tools=["mcp__shop__lookup"],
    setting_sources=[],
)

# After a crash, `lookup` may be run again. `refund` never is.
durable = libfx.create_agent(
    adapter=libfx.adapters.claude_sdk(clerk),
    tool_policies={"lookup": libfx.ToolPolicy(effect="read")},
    durability=libfx.local("shop"),
)


async def main(words: str) -> None:
    async with durable:
        session = durable.session("ada")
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
