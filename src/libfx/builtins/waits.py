"""Tools with which a model waits: for a person, or for a time. Neither holds a worker."""

from typing import Annotated

from msgspec import Meta

from libfx.tools.function import tool
from libfx.tools.outcomes import DAY, Pause, ToolInputRequested
from libfx.tools.tool import ToolContext


@tool(effect="idempotent_write", requires_approval=False)
async def ask_user(
    ctx: ToolContext,
    question: str,
    choices: Annotated[tuple[str, ...], "Answers that the user can pick from"] = (),
    allows_free_text: Annotated[bool, "If false, the user must pick one of the choices"] = True,
) -> str | ToolInputRequested:
    """Ask the user a question, and get the answer. Use it only when you cannot go on without one."""
    if ctx.answer is None:
        return ToolInputRequested(question, choices, allows_free_text)
    return ctx.answer or "The user's answer was empty."


@tool(effect="idempotent_write", requires_approval=False)
async def durable_wait(
    duration_seconds: Annotated[float, Meta(ge=1, le=365 * DAY)],
    reason: Annotated[str, "What you are waiting for. The user sees it"] = "",
) -> Pause:
    """Wait, for up to a year, and then go on with this turn. A new message from the user ends the wait early."""
    return Pause(duration_seconds, reason)
