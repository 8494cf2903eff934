"""A refund that waits for a person's approval, with no process running meanwhile.

    python examples/refund.py request 17
    python examples/refund.py list
    python examples/refund.py approve 17      # or: deny 17

Sessions and the ledger are kept in ./refunds. The model is scripted, so it needs no key. For a real one,
pass a model's id in its place.
"""

import asyncio
import sys
from pathlib import Path

import libfx

FOLDER = Path("refunds")


@libfx.tool(idempotent=False, requires_approval=True)
def refund(order_id: str) -> str:
    """Refund an order in full."""
    with open(FOLDER / "ledger.txt", "a") as ledger:
        ledger.write(f"refunded {order_id}\n")
    return f"Order {order_id} is refunded."


def respond(request: libfx.ModelRequest) -> str | libfx.ToolCall:
    last = request.messages[-1]
    if isinstance(last, libfx.ToolMessage):
        return last.text if last.status == "succeeded" else "The refund was not made."
    return libfx.ScriptedModel.call("refund", order_id=last.text.split()[-1])


async def request(agent: libfx.Agent, order: str) -> None:
    # With the same message id, a second request adds nothing and follows the first.
    turn = agent.session(f"order-{order}").prompt(f"Refund order {order}", message_id="refund")
    await turn.accepted
    async for event in turn:
        if isinstance(event, libfx.InterruptRaised):
            print(f"Requested: {event.call.name} {event.call.input}")
            return


async def list_waiting(agent: libfx.Agent) -> None:
    for info in await agent.list_sessions(waiting_on="approval"):
        print(f"{info.id}: {info.title}")


async def decide(agent: libfx.Agent, order: str, *, approved: bool) -> None:
    session = agent.session(f"order-{order}")
    snapshot = await session.snapshot()
    if not (snapshot.interrupts and await session.resolve_interrupt(snapshot.interrupts[0].id, approved)):
        print("Nothing is waiting.")
        return
    async for event in session.stream(snapshot.cursor):
        if isinstance(event, libfx.TextDelta):
            print(event.delta)
        elif isinstance(event, libfx.TurnEnd):
            return


async def main(arguments: list[str]) -> None:
    model = libfx.ScriptedModel(respond)
    async with libfx.create_agent(model=model, tools=[refund], durability=libfx.local(FOLDER)) as agent:
        match arguments:
            case ["request", order]:
                await request(agent, order)
            case ["list"]:
                await list_waiting(agent)
            case ["approve" | "deny" as verdict, order]:
                await decide(agent, order, approved=verdict == "approve")
            case _:
                print(__doc__)


if __name__ == "__main__":
    try:
        asyncio.run(main(sys.argv[1:]))
    except libfx.FxError as error:
        sys.exit(str(error))
