"""Checks a choice of model with one real request."""

import contextlib

import libfx
from fx.agent.launch import AGENT, keep_charges
from fx.config.choice import Choice
from libfx.host import one_line


@libfx.tool(effect="read")
def ready() -> str:
    """Say that you are ready."""
    return "Noted."


async def try_model(choice: Choice) -> bool:
    """Returns whether the model called the tool that it was offered. Raises ModelError."""
    unsaved, called = libfx.memory(), False
    agent = libfx.create_agent(
        name=AGENT,
        model=choice.model,
        provider=choice.provider,
        tools=[ready],
        durability=unsaved,
        max_steps=1,
        run_model_limit=libfx.ModelLimit(attempts=1),
    )
    async with agent:
        turn = agent.session().prompt("This is a test of the connection. Call the tool `ready`, and write nothing.")
        with contextlib.suppress(libfx.FxError):  # The result reports it.
            async for event in turn:
                called = called or isinstance(event, libfx.ToolStart)
        result = await turn.result
        await keep_charges(unsaved)
    if result.error:
        raise libfx.ModelError(one_line(result.error.message, 1000), code=result.error.code)
    return called
