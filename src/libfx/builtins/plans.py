"""The tool with which a model keeps a plan."""

from typing import Annotated

from msgspec import Meta

from libfx.core.plans import PlanTask
from libfx.tools.function import tool
from libfx.tools.outcomes import PlanWritten


@tool(effect="idempotent_write", requires_approval=False)
async def write_todos(todos: Annotated[list[PlanTask], Meta(max_length=200)]) -> PlanWritten:
    """Replace the plan with this list of tasks. Send the whole list each time, with each task's status.

    An empty list clears the plan.
    """
    return PlanWritten(todos)
