"""One shop's agent, written for each framework as its team would have written it.

Each module has `adapter(url, desk, output=None)`, for a model `mock-model` at the server `url`. The agent has
`INSTRUCTIONS`, and the tools `lookup(order)` and `refund(order)`, which await the desk's methods of those names
with the `customer` of their deps. A module may also have `wire_name(tool)`, and `PROTOCOL` for a plain agent.
"""

import asyncio

from msgspec import Struct

INSTRUCTIONS = "You are the clerk of a small shop."


class Desk(Struct, dict=True):
    """Notes each run in a file, so that the runs of a process which was killed are known too."""

    path: object
    stuck: str = ""
    """The tool that never returns."""

    @property
    def runs(self):
        return self.path.read_text().splitlines() if self.path.exists() else []

    async def lookup(self, order, customer):
        await self._run("lookup", order)
        return f"Order {order} of {customer} has shipped."

    async def refund(self, order, customer):
        await self._run("refund", order)
        return f"Order {order} of {customer} is refunded."

    async def _run(self, tool, order):
        with self.path.open("a") as file:
            file.write(f"{tool} {order}\n")
        if tool == self.stuck:
            await asyncio.Event().wait()
