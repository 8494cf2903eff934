"""Checks a choice of model with one real request."""

import asyncio
from collections.abc import Callable
from math import inf

import libfx
from fx.agent.store import AGENT, keep_charges
from fx.config.choice import Choice

_PROMPT = "This is a test of the connection. Call the tool `ready`, and write nothing."


@libfx.tool(effect="read")
def ready() -> str:
    """Say that you are ready."""
    return "Noted."


async def try_model(choice: Choice, notify: Callable[[str], None]) -> bool:
    """Returns whether the model called the tool that it was offered. Raises ModelError."""
    unsaved = libfx.memory()
    called = False
    agent = libfx.create_agent(
        name=AGENT,
        model=choice.model,
        provider=choice.provider,
        tools=[ready],
        durability=unsaved,
        max_steps=1,
        run_model_limit=libfx.ModelLimit(attempts=1, timeout=inf, total_timeout=inf),  # A model may have to load.
    )
    async with agent:
        stop = asyncio.Event()
        turn = agent.session().prompt(_PROMPT, signal=stop)
        try:
            async for event in turn.lines():
                called = called or isinstance(event, libfx.ToolStart)
                if isinstance(event, libfx.Notice):
                    notify(event.text)
            result = await turn.result
        finally:
            stop.set()  # Closing waits for the turn, and a person who interrupted will not.
        await keep_charges(unsaved)
    if result.error:
        raise libfx.ModelError(result.error.message, code=result.error.code)
    return called
